"""Keep a model in an AnnData, where scanpy can use it."""

from typing import Any

from ..counts import embeddings as _found
from ..counts.embeddings import USUAL_BASES, basis_keys
from ._annotate import annotate, check_free, from_anndata

__all__ = ["USUAL_BASES", "annotate", "basis_keys", "check_free", "embeddings", "from_anndata"]


def embeddings(adata: Any, basis: str | None = None) -> Any:
    return _found.embeddings(adata.obsm, adata.obs_names, basis)
