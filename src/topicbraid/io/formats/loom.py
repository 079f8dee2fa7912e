"""Loom: a dense matrix in HDF5, genes in rows."""

from pathlib import Path
from typing import Any

import pandas as pd

from ...counts import check_shape
from ...features.taxonomy import column_key
from ..arrays import check_declared, dense_rows, texts
from ..choosing import choose_layer
from ..parsed import Parsed, Request, labelled, numbered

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
    name = choose_layer(matrices, path, request)
    stored = matrices[name]
    check_shape(*stored.shape[::-1])
    check_declared(stored, path)
    samples = _axis(root["col_attrs"], stored.shape[1], _SAMPLE_IDS, "sample", path)
    features = _axis(root["row_attrs"], stored.shape[0], _FEATURE_IDS, "feature", path)
    features = features.rename(columns={"Gene": "symbol"}) if "symbol" not in features else features
    return Parsed(
        "loom", dense_rows(stored).T.tocsr(), samples, features, "columns", layer=None if name == "X" else name
    )


def _axis(attributes: Any, size: int, id_keys: tuple[str, ...], kind: str, path: Path) -> pd.DataFrame:
    plain = {name: array for name, array in attributes.items() if array.shape == (size,) and not array.dtype.names}
    names = {column_key(name): name for name in plain}
    key = next((names[key] for key in id_keys if key in names), None)
    labels = numbered(kind, size) if key is None else texts(plain.pop(key), path)
    columns = {name: array[:] if array.dtype.kind in "biuf" else texts(array, path) for name, array in plain.items()}
    return labelled(labels, columns)
