"""Loom: a dense matrix in HDF5, genes in rows."""

import html
import re
from pathlib import Path
from typing import Any

import pandas as pd

from ...counts import check_shape
from ...labels import column_key
from ..arrays import check_declared, dense_rows, texts
from ..choosing import choose_layer
from ..files import Damaged
from ..parsed import Parsed, Request, labelled, numbered

_ENTITY = re.compile(r"&#?\w+;")
_SAMPLE_IDS = ("cellid", "obsnames", "cellname", "cellnames", "barcode", "colnames")
_FEATURE_IDS = (
    "accession",
    "ensemblid",
    "ensemblids",
    "geneid",
    "varnames",
    "gene",
    "genename",
    "genenames",
    "rownames",
)


def read_loom(root: Any, path: Path, request: Request) -> Parsed:
    matrices = {"X": root["matrix"], **root.get("layers", {})}
    if any(len(getattr(matrix, "shape", None) or ()) != 2 for matrix in matrices.values()):
        raise Damaged("its matrix or a layer does not have two dimensions")
    name = choose_layer(matrices, path, request)
    stored = matrices[name]
    check_shape(*stored.shape[::-1])
    check_declared(stored, path)
    samples = _axis(root["col_attrs"], stored.shape[1], _SAMPLE_IDS, "sample", path)
    features = _axis(root["row_attrs"], stored.shape[0], _FEATURE_IDS, "feature", path)
    features = features.rename(columns={"Gene": "symbol"}) if "symbol" not in features else features
    matrix = dense_rows(stored, request.threads).T.tocsr()
    return Parsed("loom", matrix, samples, features, "columns", layer=None if name == "X" else name)


def _axis(attributes: Any, size: int, id_keys: tuple[str, ...], kind: str, path: Path) -> pd.DataFrame:
    arrays = {name: attributes[name] for name in attributes}
    if any((getattr(array, "shape", None) or ())[:1] != (size,) for array in arrays.values()):
        raise Damaged(f"an attribute does not fit its {size:,} {kind}s")
    plain = {name: array for name, array in arrays.items() if array.ndim == 1 and not array.dtype.names}
    names = {column_key(name): name for name in plain}
    key = next((names[key] for key in id_keys if key in names), None)
    labels = numbered(kind, size) if key is None else _unescaped(plain.pop(key), path)
    columns = {
        name: array[:] if array.dtype.kind in "biuf" else _unescaped(array, path) for name, array in plain.items()
    }
    return labelled(labels, columns)


def _unescaped(array: Any, path: Path) -> list[str]:
    """Loom stores characters outside ASCII as XML entities."""
    return [_ENTITY.sub(lambda entity: html.unescape(entity[0]), text) for text in texts(array, path)]
