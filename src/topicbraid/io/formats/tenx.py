"""Cell Ranger's .h5 files."""

from pathlib import Path
from typing import Any

from ...counts import check_shape
from ..arrays import compressed_rows, described, texts
from ..choosing import one_feature_type
from ..parsed import Parsed, Request, labelled


def genomes(root: Any) -> list[str]:
    """The groups that hold a matrix: "matrix" since Cell Ranger 3, and one for each genome before."""
    return [
        name for name, group in root.items() if hasattr(group, "keys") and "barcodes" in group and "indptr" in group
    ]


def read_tenx(root: Any, path: Path, request: Request) -> Parsed:
    names = genomes(root)
    group = root[names[0] if "features" in root[names[0]] else request.choose(names, None, "genome", path)]
    if "features" in group:
        fields = {"symbol": "name", "feature_type": "feature_type", "genome": "genome"}
        given = group["features"]
        columns = {name: texts(given[key], path) for name, key in fields.items() if key in given}
        features = described(texts(given["id"], path), columns)
    else:
        features = described(texts(group["genes"], path), {"symbol": texts(group["gene_names"], path)})
    samples = labelled(texts(group["barcodes"], path))
    check_shape(len(samples), len(features))
    matrix = compressed_rows(group, (len(samples), len(features)), path).to_memory()
    parsed = Parsed("10x HDF5", matrix, samples, features, "columns")
    return one_feature_type(parsed, features.get("feature_type"), path, request)
