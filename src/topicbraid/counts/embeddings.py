"""Find an AnnData's UMAP, t-SNE and spatial coordinates."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

USUAL_BASES = ("umap", "spatial", "tsne")


def basis_keys(keys: Iterable[str], basis: str | None = None) -> list[str]:
    """The keys that mean this basis, with or without "X_" and in any case. By default, those for the usual bases."""
    by_name = {key.lower().removeprefix("x_"): key for key in keys}
    wanted = USUAL_BASES if basis is None else [str(basis).lower().removeprefix("x_")]
    return [by_name[name] for name in wanted if name in by_name]


def embeddings(obsm: Mapping[str, Any], samples: pd.Index, basis: str | None = None) -> dict[str, pd.DataFrame]:
    """The first two coordinates of each sample, for each matrix of ``obsm`` that `basis_keys` finds."""
    arrays = {key: np.asarray(obsm[key]) for key in basis_keys(obsm, basis)}
    return {
        key: pd.DataFrame(array[:, :2], samples, copy=True).infer_objects()
        for key, array in arrays.items()
        if array.ndim == 2
    }
