"""Choose among the several matrices or kinds of feature that one file holds."""

from pathlib import Path
from typing import Any

import pandas as pd

from ..counts.layers import find_counts
from .parsed import Request

GENES = "Gene Expression"


def choose_layer(matrices: dict[str, Any], path: Path, request: Request) -> str:
    if request.layer is not None:
        return request.choose(matrices, None, "layer", path)
    name = find_counts(matrices, request.estimated)
    if name != "X" and "X" in matrices:
        request.record.note(f"X does not hold counts, so they were taken from {name!r}.")
    return request.choose(matrices, name, "layer", path)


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
