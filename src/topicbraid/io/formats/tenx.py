"""Cell Ranger's .h5 files, and the feature table that they share with its folders."""

from pathlib import Path
from typing import Any

import pandas as pd

from ...counts import check_shape
from ..arrays import compressed_rows, texts
from ..parsed import Parsed, Request, labelled

GENES = "Gene Expression"


def genomes(root: Any) -> list[str]:
    """The groups that hold a matrix: "matrix" since Cell Ranger 3, and one for each genome before."""
    return [
        name for name, group in root.items() if hasattr(group, "keys") and "barcodes" in group and "indptr" in group
    ]


def read_tenx(root: Any, path: Path, request: Request) -> Parsed:
    names = genomes(root)
    group = root[names[0] if "features" in root[names[0]] else request.choose(names, None, "genome", path)]
    check_shape(*map(int, group["shape"][:][::-1]))
    if "features" in group:
        fields = {"symbol": "name", "feature_type": "feature_type", "genome": "genome"}
        given = group["features"]
        columns = {name: texts(given[key], path) for name, key in fields.items() if key in given}
        features = labelled(texts(given["id"], path), columns)
    else:
        features = labelled(texts(group["genes"], path), {"symbol": texts(group["gene_names"], path)})
    samples = labelled(texts(group["barcodes"], path))
    matrix = compressed_rows(group, (len(samples), len(features)), path).to_memory()
    if "feature_type" in features:
        matrix, features = one_feature_type(matrix, features, path, request)
    return Parsed("10x HDF5", matrix, samples, features, "columns")


def one_feature_type(matrix: Any, features: pd.DataFrame, path: Path, request: Request) -> tuple[Any, pd.DataFrame]:
    """Antibodies, guides and peaks are counted on other scales than genes, and would swamp them."""
    types = features["feature_type"]
    found = types.unique().tolist()
    chosen = request.choose(found, GENES if GENES in found else None, "feature type", path)
    for other in found:
        if other != chosen:
            request.record.set_aside("feature", features.index[types == other], f"of type {other}")
    kept = (types == chosen).to_numpy()
    return (matrix, features) if kept.all() else (matrix[:, kept], features[kept])
