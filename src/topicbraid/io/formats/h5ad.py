"""AnnData in HDF5 or Zarr. Only the matrix that holds the counts is read."""

import warnings
from pathlib import Path
from typing import Any

import anndata
import h5py
import numpy as np
import pandas as pd

from ..._errors import InputError, examples
from ...counts import check_shape
from ...counts.record import Record
from ...limits import STREAM_ABOVE_BYTES
from ..arrays import check_declared, compressed_rows, dense_rows, texts
from ..choosing import choose_layer
from ..parsed import Parsed, Request, labelled


def read_zarr(path: Path, request: Request) -> Parsed:
    import zarr

    root = zarr.open_group(path, mode="r")
    if "obs" not in root or "var" not in root:
        raise InputError(f"{path.name} is a Zarr store, but not an AnnData. Name the folder that holds obs and var.")
    return read_anndata(root, path, request)


def read_anndata(root: Any, path: Path, request: Request) -> Parsed:
    layers = root.get("layers", {})
    matrices = {"X": root.get("X"), "raw": _raw(root)} | {name: layers[name] for name in layers}
    matrices = {name: matrix for name, matrix in matrices.items() if _shape(matrix)}
    if not matrices:
        raise InputError(f"{path.name} holds no matrix: X, its layers and raw are all absent.")
    name = choose_layer(matrices, path, request)
    is_raw = name == "raw" and name not in layers
    stored, shape = matrices[name], _shape(matrices[name])
    check_shape(*shape)
    stream = _stays_on_disk(stored, path, request)
    matrix = _matrix(stored, path, stream)
    with warnings.catch_warnings(action="ignore"):  # about old layouts and repeated labels
        extras = _extras(root, is_raw, stream)
        samples, features = _annotations(root, path, is_raw)
    if shape != (len(samples), len(features)):
        raise InputError(f"{path.name} is damaged: its matrix does not fit its obs and var. Export it again.")
    request.record.aside += Record.of(extras.get("uns", {})).aside
    return Parsed(
        "AnnData in Zarr" if path.is_dir() else "h5ad",
        matrix,
        samples,
        features,
        "rows",
        layer=None if name == "X" else name,
        remedy=f"If another layer holds counts, name it with layer= (found: {examples(matrices, 20)}).",
        extras=extras,
    )


def _raw(root: Any) -> Any:
    return root["raw"].get("X") if hasattr(root.get("raw"), "keys") else root.get("raw.X")


def _shape(matrix: Any) -> tuple[int, ...]:
    if matrix is None:
        return ()
    shape = matrix.attrs.get("shape", matrix.attrs.get("h5sparse_shape")) if _is_sparse(matrix) else matrix.shape
    return () if shape is None else tuple(map(int, shape))


def _is_sparse(matrix: Any) -> bool:
    return hasattr(matrix, "keys")


def _by_column(stored: Any) -> bool:
    layout = stored.attrs.get("encoding-type", stored.attrs.get("h5sparse_format"))
    return _is_sparse(stored) and "csr" not in str(layout)


def _stays_on_disk(stored: Any, path: Path, request: Request) -> bool:
    if request.backed is True and _by_column(stored):
        raise InputError(
            f"{path.name} stores its matrix by column (CSC), so samples cannot be streamed. Read it without backed=, "
            "or save it again after adata.X = adata.X.tocsr()."
        )
    if request.backed != "auto":
        return request.backed
    values = stored["data"] if _is_sparse(stored) else stored
    n_bytes = values.size * (values.dtype.itemsize + 4 * _is_sparse(stored))
    return n_bytes > STREAM_ABOVE_BYTES and not _by_column(stored)


def _matrix(stored: Any, path: Path, stream: bool) -> Any:
    n_samples, n_features = _shape(stored)
    if _by_column(stored):
        return compressed_rows(stored, (n_features, n_samples), path).to_memory().T
    if stream and path.is_file():
        # A second handle outlives this call. It lacks open_hdf5's guard against hanging, so it must read no text.
        stored = h5py.File(path, "r")[stored.name]
    if not _is_sparse(stored):
        check_declared(stored, path)
        return stored if stream else dense_rows(stored)
    rows = compressed_rows(stored, (n_samples, n_features), path)
    return rows if stream else rows.to_memory()


def _extras(root: Any, is_raw: bool, on_disk: bool) -> dict[str, Any]:
    kept = ["uns", "obsm", "varm"][: 1 if on_disk else 2 if is_raw else 3]
    extras = {key: anndata.io.read_elem(root[key]) for key in kept if hasattr(root.get(key), "keys")}
    if on_disk and hasattr(root.get("obsm"), "keys"):
        # Embeddings of counts too large for memory are large too, so take only those that can be drawn.
        drawable = [key for key in root["obsm"] if getattr(root["obsm"][key], "shape", ())[1:] in ((2,), (3,))]
        extras["obsm"] = {key: root["obsm"][key][:] for key in drawable}
    return extras


def _annotations(root: Any, path: Path, is_raw: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    if not hasattr(root["obs"], "keys"):
        return _records(root, "obs", path), _records(root, "raw.var" if is_raw else "var", path)
    return anndata.io.read_elem(root["obs"]), anndata.io.read_elem(root["raw/var" if is_raw else "var"])


def _records(root: Any, name: str, path: Path) -> pd.DataFrame:
    """Before anndata 0.7 a table was a record array, labels first, with the names of its categories in uns."""
    check_declared(root[name], path)
    records, uns = root[name][:], root.get("uns", {})
    columns: dict[str, Any] = {}
    for key in records.dtype.names:
        values = records[key]
        columns[key] = texts(values, path) if values.dtype.kind in "SOU" else values
        if values.dtype.kind == "i" and f"{key}_categories" in uns:
            levels = np.atleast_1d(anndata.io.read_elem(uns[f"{key}_categories"]))
            if values.max() < len(levels):  # else they are those of a column of this name in the other table
                columns[key] = pd.Categorical.from_codes(values, levels)
    first = records.dtype.names[0]
    return labelled(columns.pop(first), columns).rename_axis(None if first == "index" else first)
