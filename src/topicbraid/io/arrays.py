"""Labels and matrices from HDF5 and Zarr arrays, whose declared sizes and indices are not trusted."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from .._errors import InputError
from ..counts import CHUNK_SIZE
from ..counts.on_disk import StoredRows
from .files import check_unpacked, reading


def check_declared(array: Any, path: Path) -> None:
    """Refuse an array that declares far more than the file could hold."""
    declared = int(np.prod(array.shape, dtype=object)) * array.dtype.itemsize
    files = filter(Path.is_file, path.rglob("*")) if path.is_dir() else [path]
    check_unpacked(path.name, declared, sum(file.stat().st_size for file in files))


def texts(array: Any, path: Path) -> list[str]:
    check_declared(array, path)
    return list(map(bytes.decode if array.dtype.kind in "SO" else str, array[:].ravel().tolist()))


def compressed_rows(group: Any, shape: tuple[int, int], path: Path) -> StoredRows:
    """The rows that a group's ``data``, ``indices`` and ``indptr`` describe."""
    data, indices, pointers = group["data"], group["indices"], group["indptr"]
    for array in data, indices, pointers:
        check_declared(array, path)
    # Zarr does not store a chunk of zeros, which the indices of a matrix with few values could be.
    if not _has_every_chunk(data) or (data.size > max(shape) and not _has_every_chunk(indices)):
        raise InputError(f"{path.name} is damaged: parts of its matrix are missing. Copy it again.")
    indptr = pointers[:].astype(np.int64)

    def read(span: slice) -> sparse.csr_array:
        stored = slice(int(indptr[span.start]), int(indptr[span.stop]))
        with reading(path):
            row_starts = indptr[span.start : span.stop + 1] - stored.start
            return checked_csr(data[stored], indices[stored], row_starts, shape[1])

    if len(indptr) != shape[0] + 1 or indptr[0] or indptr[-1] > data.shape[0] or (np.diff(indptr) < 0).any():
        raise InputError(f"{path.name} is damaged: its matrix does not fit its {shape[0]:,} labels. Export it again.")
    return StoredRows(read, indptr, shape[1], data.dtype)


def _has_every_chunk(array: Any) -> bool:
    """h5py and Zarr both read a missing chunk as zeros."""
    if hasattr(array, "nchunks_initialized"):
        return array.nchunks_initialized >= array.nchunks
    return array.chunks is None or array.id.get_num_chunks() * array.chunks[0] >= array.size


def checked_csr(data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, n_columns: int) -> sparse.csr_array:
    """SciPy does not check indices, and one out of range would overwrite memory."""
    if len(indices) and not 0 <= indices.min() <= indices.max() < n_columns:
        raise ValueError("an index lies outside the matrix")
    index_type = np.int32 if max(len(data), n_columns) < 2**31 else np.int64
    values = data.astype(np.float32 if data.dtype == np.float16 else data.dtype.newbyteorder("="), copy=False)
    arrays = values, indices.astype(index_type, copy=False), indptr.astype(index_type)
    return sparse.csr_array(arrays, shape=(len(indptr) - 1, n_columns))


def dense_rows(array: Any) -> sparse.csr_array:
    """A dense array as sparse rows, read a block at a time."""
    stored = (getattr(array, "chunks", None) or [1])[0]
    step = max(1, CHUNK_SIZE // array.shape[1] // stored) * stored  # whole chunks, so that none is decompressed twice
    return sparse.vstack([nonzeros(array[row : row + step]) for row in range(0, array.shape[0], step)], format="csr")


def nonzeros(block: np.ndarray) -> sparse.csr_array:
    """Several times faster than ``csr_array(block)``."""
    values, width = block.ravel(), block.shape[1]
    at = np.flatnonzero(values != 0)
    return checked_csr(values[at], at % width, np.searchsorted(at, np.arange(len(block) + 1) * width), width)
