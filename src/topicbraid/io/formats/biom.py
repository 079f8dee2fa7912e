"""BIOM 1 (JSON) and BIOM 2 (HDF5), also inside a QIIME 2 artifact."""

import io
import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from ..._errors import InputError
from ...counts import check_shape
from ...counts.record import Record
from ..arrays import checked_coo, compressed_rows, nonzeros, texts
from ..files import Damaged, read_artifact
from ..hdf5 import open_hdf5
from ..metadata import typed_table
from ..parsed import Parsed, Request, labelled
from ..table.sheet import cell_text
from ..text import read_text

_DATA = re.compile(r'"data"\s*:\s*\[\s*(?=\[\s*\d)')
_DATA_END = re.compile(r"\]\s*\]")


def read_qza(path: Path, request: Request) -> Parsed:
    table = read_artifact(path, "feature-table.biom", "a feature table")
    with open_hdf5(io.BytesIO(table), path) as root:
        return replace(read_biom_hdf5(root, path, request), format="QIIME 2 feature table")


def read_biom_hdf5(root: Any, path: Path, request: Request) -> Parsed:
    request.refuse_layer(path)
    check_shape(len(root["sample/ids"]), len(root["observation/ids"]))
    samples, features = (
        _hdf5_axis(root[axis], kind, path, request.record)
        for axis, kind in (("sample", "sample"), ("observation", "feature"))
    )
    matrix = compressed_rows(root["sample/matrix"], (len(samples), len(features)), path).to_memory()
    return Parsed("BIOM (HDF5)", matrix, samples, features, "columns")


def _hdf5_axis(group: Any, kind: str, path: Path, record: Record) -> pd.DataFrame:
    ids, metadata = texts(group["ids"], path), group.get("metadata", {})
    if isinstance(metadata, h5py.Dataset):  # BIOM 2.0 kept it as one JSON text
        return _axis(ids, json.loads(texts(metadata, path)[0]) or [None] * len(ids), kind, record)
    columns = {}
    for name in metadata:
        array = metadata[name]
        cells = np.array(texts(array, path), dtype=object)
        if array.shape[:1] != (len(ids),):
            raise Damaged(f"its {name!r} does not fit its {len(ids):,} labels")
        cells = cells.reshape(len(ids), -1).tolist()
        columns[name.replace("@@SLASH@@", "/")] = [_cell(parts) for parts in cells]
    return typed_table(labelled(ids, columns), ",", record, kind)


def read_biom_json(path: Path, request: Request) -> Parsed:
    request.refuse_layer(path)
    text, numbers = read_text(path), None
    # The numbers are most of the file. As Python lists they would take ten times the time and the memory.
    if (start := _DATA.search(text)) and (end := _DATA_END.search(text, start.end())):
        numbers = text[start.end() : end.end()].translate(str.maketrans("", "", "[] \t\n"))
        text = text[: start.end()] + text[end.end() - 1 :]
    table = json.loads(text)
    if not {"rows", "columns", "data"} <= set(table):
        raise InputError(f"{path.name} is JSON, but not a BIOM table: it lacks rows, columns or data.")
    axes = table["rows"], table["columns"]
    if not all(isinstance(axis, list) and all(isinstance(row, dict) and "id" in row for row in axis) for axis in axes):
        raise Damaged("a row or column has no id")
    try:
        values = np.array(table["data"], float).ravel() if numbers is None else np.fromstring(numbers, sep=",")
    except (TypeError, ValueError) as error:
        raise Damaged("its data are not all numbers") from error
    samples, features = (
        _axis([_cell(row["id"]) for row in rows], [row.get("metadata") for row in rows], kind, request.record)
        for rows, kind in ((table["columns"], "sample"), (table["rows"], "feature"))
    )
    shape = len(samples), len(features)
    check_shape(*shape)
    if table.get("shape") not in (None, list(shape[::-1])):
        raise InputError(
            f"{path.name} declares the shape {table['shape']}, which its labels do not fit. Export it again."
        )
    is_dense = "dense" in str(table.get("matrix_type"))
    if len(values) != shape[0] * shape[1] if is_dense else len(values) % 3:
        raise Damaged("some of its data are missing")
    if is_dense:
        matrix = nonzeros(values.reshape(shape[::-1])).T.tocsr()
    else:
        rows, columns, counts = values.reshape(-1, 3).T
        matrix = checked_coo(counts, columns, rows, shape)
    return Parsed("BIOM (JSON)", matrix, samples, features, "columns")


def _axis(ids: list[str], metadata: list[Any], kind: str, record: Record) -> pd.DataFrame:
    unnamed = "taxonomy" if kind == "feature" else "metadata"  # R's biomformat writes a bare list of values
    entries = [{unnamed: entry} if entry and not isinstance(entry, dict) else entry or {} for entry in metadata]
    names = dict.fromkeys(name for entry in entries for name in entry)
    columns = {name: [_cell(entry.get(name)) for entry in entries] for name in names}
    return typed_table(labelled(ids, columns), ",", record, kind)


def _cell(value: object) -> str:
    return "; ".join(map(cell_text, value)).rstrip("; ") if isinstance(value, list) else cell_text(value)
