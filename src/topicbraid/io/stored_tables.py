"""An AnnData's annotations in HDF5 or Zarr, as any release of anndata or SeuratDisk stored them."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata.io import read_elem

from ..counts.record import Record
from .arrays import check_declared, described, texts
from .files import Damaged


def is_group(stored: Any) -> bool:
    return hasattr(stored, "keys")


def read_stored_table(root: Any, name: str, path: Path) -> pd.DataFrame:
    """``obs``, ``var`` or ``raw/var``."""
    stored = root[name] if name in root else root[name.replace("/", ".")]
    with warnings.catch_warnings(action="ignore"):  # about old layouts
        if not is_group(stored):
            return _from_records(stored, root.get("uns", {}), path)
        if stored.attrs.get("encoding-version") == "0.2.0" and "column-order" in stored.attrs:
            return read_elem(stored)
        return _from_columns(stored, path)


def _from_columns(group: Any, path: Path) -> pd.DataFrame:
    """anndata 0.7 and SeuratDisk keep the names of categories in a subgroup. SeuratDisk omits most attributes."""
    index, categories = str(np.ravel(group.attrs.get("_index", "_index"))[0]), group.get("__categories", {})
    listed = np.ravel(group.attrs.get("column-order", list(group))).astype(str).tolist()
    columns = {name: read_elem(group[name]) for name in listed if name not in (index, "__categories")}
    for name in columns.keys() & set(categories):
        levels = categories[name]
        columns[name] = _categorical(columns[name], read_elem(levels), bool(levels.attrs.get("ordered")))
    return described(texts(group[index], path), columns).rename_axis(None if index == "_index" else index)


def _from_records(array: Any, uns: Any, path: Path) -> pd.DataFrame:
    """Before anndata 0.7 a table was a record array, labels first, with the names of its categories in uns."""
    check_declared(array, path)
    if not array.dtype.names:
        raise Damaged(f"{array.name} is not a table")
    records = array[:]
    columns: dict[str, Any] = {}
    for key in records.dtype.names:
        values = records[key]
        columns[key] = texts(values, path) if values.dtype.kind in "SOU" else values
        if values.dtype.kind == "i" and f"{key}_categories" in uns:
            levels = np.atleast_1d(read_elem(uns[f"{key}_categories"]))
            if values.max() < len(levels):  # else they are those of a column of this name in the other table
                columns[key] = _categorical(values, levels)
    first = records.dtype.names[0]
    return described(columns.pop(first), columns).rename_axis(None if first == "index" else first)


def _categorical(codes: np.ndarray, levels: np.ndarray, ordered: bool = False) -> pd.Categorical:
    """Any code that names no level, such as R's NA, is missing."""
    return pd.Categorical(pd.Series(levels).reindex(codes), pd.unique(levels), ordered)


def read_entries(
    root: Any, name: str, labels: pd.Index | None, path: Path, record: Record, only_drawable: bool = False
) -> dict[str, Any]:
    """The entries of ``uns``, ``obsm`` or ``varm``. The counts need none, so one that cannot be decoded is left out."""
    entries = {}
    for key in root[name] if is_group(root.get(name)) else ():
        stored = root[name][key]
        if only_drawable and getattr(stored, "shape", ())[1:] not in ((2,), (3,)):
            continue
        try:
            with warnings.catch_warnings(action="ignore"):
                value = read_elem(stored)
        except (Damaged, MemoryError):
            raise
        except Exception as error:  # an encoding from a later anndata, or one that needs another package
            record.warn(f"{name}[{key!r}] of {path.name} cannot be decoded, and was left out ({str(error)[:120]}).")
            continue
        if labels is None or _fits(value, labels):
            entries[key] = value
        else:
            record.warn(f"{name}[{key!r}] of {path.name} does not fit its {len(labels):,} labels, and was left out.")
    return entries


def _fits(value: Any, labels: pd.Index) -> bool:
    if isinstance(value, pd.DataFrame):  # AnnData needs the same labels, and repeated ones will be numbered
        return labels.is_unique and value.index.equals(labels)
    return getattr(value, "shape", ())[:1] == (len(labels),)
