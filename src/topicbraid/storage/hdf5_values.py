"""Arrays, JSON and tables in HDF5, exactly and under checksums. docs/output.md describes the layout."""

import json
from typing import Any

import h5py
import numpy as np
import pandas as pd

_CHUNK_BYTES = 2**20


def write_array(group: h5py.Group, name: str, array: np.ndarray, compress: bool = False) -> h5py.Dataset:
    if not array.size:
        return group.create_dataset(name, data=array)
    rows = int(np.clip(_CHUNK_BYTES // array[:1].nbytes, 1, len(array)))
    compression = 1 if compress else None
    return group.create_dataset(
        name, data=array, chunks=(rows, *array.shape[1:]), fletcher32=True, compression=compression
    )


def write_json(group: h5py.Group, name: str, value: object) -> h5py.Dataset:
    # As bytes, since HDF5 keeps no checksum of variable-length strings.
    text = json.dumps(value, default=_plain)
    return write_array(group, name, np.frombuffer(text.encode(), np.uint8), compress=True)


def read_json(group: h5py.Group, name: str) -> Any:
    return json.loads(group[name][()].tobytes())


def write_frame(parent: h5py.Group, name: str, frame: pd.DataFrame) -> None:
    # Columns go by position, since a name may hold a slash or appear twice.
    group = parent.create_group(name)
    write_values(group, "index", frame.index)
    write_values(group, "columns", frame.columns)
    for position, (_, column) in enumerate(frame.items()):
        write_values(group, str(position), column)


def read_frame(group: h5py.Group) -> pd.DataFrame:
    index, columns = read_index(group["index"]), read_index(group["columns"])
    values = {position: _read_values(group[str(position)]) for position in range(len(columns))}
    frame = pd.DataFrame(values, index=pd.RangeIndex(len(index)))
    frame.index, frame.columns = index, columns
    return frame


def write_values(group: h5py.Group, name: str, values: pd.Series | pd.Index) -> None:
    """One column or index."""
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        stored = group.create_group(name)
        write_array(stored, "codes", values.array.codes, compress=True)
        write_values(stored, "categories", dtype.categories)
        stored.attrs["ordered"] = int(dtype.ordered)
    elif isinstance(dtype, pd.IntervalDtype):
        stored = group.create_group(name)
        write_values(stored, "left", values.array.left)
        write_values(stored, "right", values.array.right)
    elif isinstance(dtype, np.dtype) and dtype.kind in "biufc":
        stored = write_array(group, name, values.to_numpy())
    else:
        stored = write_json(group, name, values.tolist())
    stored.attrs["dtype"] = np.bytes_(str(dtype))
    stored.attrs["name"] = np.bytes_(json.dumps(values.name, default=_plain))


def read_index(stored: h5py.Group | h5py.Dataset) -> pd.Index:
    values = _read_values(stored)
    return pd.Index(values, dtype=values.dtype, name=json.loads(stored.attrs["name"]))


def _read_values(stored: h5py.Group | h5py.Dataset) -> pd.Series:
    name = stored.attrs["dtype"].decode()
    if name == "category":
        categories = read_index(stored["categories"])
        return pd.Series(pd.Categorical.from_codes(stored["codes"][()], categories, bool(stored.attrs["ordered"])))
    dtype = pd.api.types.pandas_dtype(name)
    if isinstance(dtype, pd.IntervalDtype):
        ends = read_index(stored["left"]), read_index(stored["right"])
        return pd.Series(pd.arrays.IntervalArray.from_arrays(*ends, closed=dtype.closed))
    if isinstance(dtype, np.dtype) and dtype.kind in "biufc":
        return pd.Series(stored[()])
    return pd.Series(json.loads(stored[()].tobytes()), dtype=dtype)


def _plain(value: object) -> object:
    """What JSON holds in place of a value that it has no type for."""
    if value is pd.NA or value is pd.NaT:
        return None
    return value.item() if isinstance(value, np.generic) else str(value)
