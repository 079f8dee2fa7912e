"""Counts saved from R: a matrix such as DADA2's, a sparse dgCMatrix, or a data frame."""

from pathlib import Path

import numpy as np

from ...counts import check_shape
from ..arrays import checked_csr, nonzeros
from ..parsed import Parsed, Request, labelled, numbered
from ..rds import RMatrix, as_frame, read_rds
from ..table.orientation import orient
from ..table.sheet import frame_sheet
from .plain import read_sheet


def read_r_object(path: Path, request: Request) -> Parsed:
    request.refuse_layer(path)
    table = read_rds(path)
    if not isinstance(table, RMatrix) or getattr(table.values, "dtype", np.dtype(float)).kind not in "biuf":
        return read_sheet(frame_sheet(as_frame(table), path), path, request)
    values, rows, columns = table.values, table.row_names, table.column_names
    check_shape(*sorted(map(int, values.shape if isinstance(values, np.ndarray) else values.Dim), reverse=True))
    if isinstance(values, np.ndarray):
        matrix = nonzeros(np.ma.filled(values.astype(float), np.nan) if np.ma.isMaskedArray(values) else values)
    else:
        matrix = checked_csr(values.x, values.i, values.p, int(values.Dim[0]))
        matrix.check_format()
        matrix = matrix.T
    side = orient(rows, columns, "", path, request)
    matrix, samples, features = (matrix, rows, columns) if side == "rows" else (matrix.T, columns, rows)
    samples, features = samples or numbered("sample", matrix.shape[0]), features or numbered("feature", matrix.shape[1])
    return Parsed("R matrix", matrix.tocsr(), labelled(samples), labelled(features), side)
