"""R's matrices and data frames as SciPy's and pandas', with factors' levels and times."""

import zoneinfo
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._errors import InputError, examples
from ..columns.parsing import packed
from ..counts import check_shape
from ..counts.record import Record
from ..labels import made_unique
from .arrays import checked_coo, checked_csr, checked_pointers, dense_rows
from .files import Damaged, reading
from .r_values import RValue, read_r


@dataclass
class RMatrix:
    values: Any  # a NumPy or SciPy array
    row_names: list[str]  # empty where it has none
    column_names: list[str]

    @property
    def T(self) -> "RMatrix":
        return RMatrix(self.values.T, self.column_names, self.row_names)

    def sparse_rows(self) -> sparse.csr_array:
        check_shape(*self.values.shape)
        return self.values.tocsr() if sparse.issparse(self.values) else dense_rows(self.values)

    def frame(self) -> pd.DataFrame:
        values = self.values.toarray() if sparse.issparse(self.values) else self.values
        return pd.DataFrame(values, self.row_names or None, self.column_names or None)


def read_frame(path: Path) -> pd.DataFrame:
    """The data frame or dense matrix of a file. Automatic row names give a RangeIndex."""
    with reading(path):
        value = read_r(path)
        if value.type == "LIST" and len(value.items()) == 1:
            (value,) = value.items().values()
        return whole_frame(value, path)


def whole_frame(value: RValue, path: Path) -> pd.DataFrame:
    if is_dense(value):
        return as_matrix(value, path).frame()
    if not is_frame(value):
        raise InputError(
            f"{path.name} holds an R {value.kind}, not a data frame or a dense matrix. In R, saveRDS() the table alone."
        )
    table, nested = _frame(value)
    if nested:
        raise InputError(f"{path.name} has columns that hold lists or tables: {examples(nested)}. Drop them in R.")
    if not table.columns.is_unique:
        repeated = table.columns[table.columns.duplicated()]
        raise InputError(f"{path.name} has duplicate column labels: {examples(repeated)}.")
    return table


def annotation_frame(value: RValue, path: Path, record: Record) -> pd.DataFrame:
    """The columns of an object's metadata or taxonomy that hold one value a row."""
    table, nested = (as_matrix(value, path).frame(), []) if is_dense(value) else _frame(value)
    if nested:
        record.note(f"Columns of {path.name} that hold lists or tables were left out: {examples(nested, 10)}.")
    table.columns = made_unique(pd.Index([str(name) or "unnamed" for name in table.columns], dtype=object))
    return table.apply(lambda column: packed(column) if column.dtype == object else column) if table.size else table


def rows_for(table: pd.DataFrame, labels: list[str]) -> pd.DataFrame:
    """A table's rows for these labels. R keeps an object's parts matched by name, not by position."""
    table = table.set_axis(table.index.map(str))
    return table[~table.index.duplicated()].reindex(pd.Index(labels, dtype=object))


def plain_frame(value: RValue, path: Path) -> pd.DataFrame:
    """A dense matrix, or a data frame without its nested columns. Empty for anything else."""
    if is_dense(value):
        return as_matrix(value, path).frame()
    return _frame(value)[0] if is_frame(value) else pd.DataFrame()


def embeddings(tables: dict[str, pd.DataFrame], samples: pd.Index) -> dict[str, np.ndarray]:
    """Those that place every sample, under scanpy's names. One with no row names is in the samples' order."""
    found = {}
    for name, table in tables.items():
        if not isinstance(table.index, pd.RangeIndex):
            table = rows_for(table, samples.tolist()).dropna()
        if len(table) == len(samples) and (values := table.to_numpy()).dtype.kind in "iuf":
            found[name if name == "spatial" else f"X_{name.lower().removeprefix('x_')}"] = values
    return found


def is_frame(value: RValue) -> bool:
    return value.inherits("data.frame") or bool(value["listData"] and value["nrows"])  # or Bioconductor's


def is_dense(value: RValue) -> bool:
    return len(value["dim"].array()) == 2 and isinstance(value.content, np.ndarray)


def is_matrix(value: RValue) -> bool:
    """Dense, or of the Matrix package with every value stored: a symmetric or triangular one omits some."""
    return is_dense(value) or bool(value["Dim"] and value["x"] and not value["uplo"] and not value["diag"])


def matrix_shape(value: RValue) -> tuple[int, ...]:
    return tuple(map(int, np.nan_to_num((value["Dim"] or value["dim"]).array(), nan=-1)))


def as_counts_matrix(value: RValue, path: Path) -> RMatrix:
    """The counts inside a Seurat or Bioconductor object, in whichever form they are stored."""
    if is_frame(value):
        table = whole_frame(value, path)
        matrix = RMatrix(table.to_numpy(), [], [])
    else:
        matrix = as_matrix(value["seed"] if is_matrix(value["seed"]) else value, path)  # a DelayedMatrix in memory
    if matrix.values.dtype.kind not in "biuf":
        raise InputError(f"The counts in {path.name} hold text. In R, make them a matrix of numbers.")
    return matrix


def as_matrix(value: RValue, path: Path) -> RMatrix:
    if not is_matrix(value):
        raise InputError(
            f"The counts in {path.name} are an R {value.kind}, whose values lie in other files or in a form that only "
            "R reads. In R, replace them with as(counts, 'dgCMatrix'), and save the object again."
        )
    shape = matrix_shape(value)
    if len(shape) != 2 or min(shape) < 0:
        raise Damaged("a matrix has no valid dimensions")
    names = [part.texts() for part in (value["Dimnames"] or value["dimnames"]).elements()] or [[], []]
    if len(names) != 2 or any(len(labels) not in (0, size) for labels, size in zip(names, shape, strict=True)):
        raise Damaged("a matrix does not fit its names")
    values = (value if is_dense(value) else value["x"]).array()
    if value["i"] or value["j"]:
        check_shape(max(shape), min(shape))
        return RMatrix(_sparse(value, values, (shape[0], shape[1])), *names)
    if values.size != shape[0] * shape[1]:
        raise Damaged("a matrix does not fit its dimensions")
    return RMatrix(values.reshape(shape, order="F"), *names)


def _sparse(value: RValue, data: np.ndarray, shape: tuple[int, int]) -> Any:
    """Compressed columns (dgCMatrix), compressed rows (dgRMatrix) or triplets (dgTMatrix)."""
    rows, columns, pointers = (value[slot].array() for slot in "ijp")
    if not value["p"]:
        return checked_coo(data, rows, columns, shape)
    indices, (n_runs, width) = (rows, shape[::-1]) if value["i"] else (columns, shape)
    matrix = checked_csr(data, indices, checked_pointers(pointers, n_runs, data, indices), width)
    return matrix.T if value["i"] else matrix


def _frame(value: RValue) -> tuple[pd.DataFrame, list[str]]:
    """The columns that hold one value a row, and the names of the others."""
    parts = value["listData"] or value
    labels = value["rownames"] or value["row.names"]
    numbers = labels.array()
    if numbers.dtype == object:
        index = pd.Index(labels.texts(), dtype=object)
    elif len(numbers) == 2 and np.isnan(numbers[0]):  # R stores automatic row names as NA and their number
        index = pd.RangeIndex(1, int(abs(np.nan_to_num(numbers[1]))) + 1)
    else:
        index = pd.Index(numbers) if labels else pd.RangeIndex(1, int(np.nansum(value["nrows"].array())) + 1)
    names, columns = parts["names"].texts(), [as_column(part, len(index)) for part in parts.elements()]
    if len(names) != len(columns):
        raise Damaged("a data frame does not fit its names")
    kept = {at: column for at, column in enumerate(columns) if column is not None}
    table = pd.DataFrame(kept, index).set_axis(pd.Index([names[at] for at in kept], dtype=object), axis=1)
    return table, [name for at, name in enumerate(names) if at not in kept]


def as_column(value: RValue, length: int) -> Any:
    """None unless it holds one value a row."""
    if value.kind == "Rle":  # Bioconductor's runs of equal values
        lengths = value["lengths"].array()
        runs = as_column(value["values"], len(lengths))
        return None if runs is None or lengths.sum() != length or (lengths < 0).any() else runs.repeat(lengths)
    values = value.array()
    if not isinstance(value.content, np.ndarray) or len(values) != length:
        return None
    if value.inherits("factor"):
        levels = pd.Series(value["levels"].array(), dtype=object)
        return pd.Categorical(levels.reindex(values - 1), levels.dropna().unique(), value.inherits("ordered"))
    if value.inherits("integer64") and values.dtype == float:  # 64-bit integers in the bits of doubles
        values = values.view(np.int64)
        return np.where(absent, np.nan, values) if (absent := values == np.iinfo(np.int64).min).any() else values
    if values.dtype == float:
        values = np.where(np.isnan(values), np.nan, values)  # R's NA is a signalling NaN, on which NumPy warns
    if (value.inherits("Date") or value.inherits("POSIXct")) and values.dtype != object:
        return _times(value, values.astype(float))
    if value.content.dtype == bool and values.dtype != bool:  # with NA
        return pd.Series(values).map({0: "False", 1: "True"}).to_numpy(object)
    return values


def _times(value: RValue, numbers: np.ndarray) -> Any:
    """Times are those on the clock of their own zone, or else of this computer's, as R prints them."""
    seconds = numbers * 86_400 if value.inherits("Date") else numbers
    times = pd.to_datetime(np.where(abs(seconds) < 9e9, seconds, np.nan), unit="s").round("us")  # pandas' range
    if value.inherits("Date"):
        return times.to_numpy()
    zone = next(iter(value["tzone"].texts()), "") or "tzlocal()"
    if zone != "tzlocal()" and zone not in zoneinfo.available_timezones():
        zone = "UTC"  # as R takes a zone that it does not know
    return times.tz_localize("UTC").tz_convert(zone).tz_localize(None).to_numpy()
