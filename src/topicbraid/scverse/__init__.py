"""Keep a model in an AnnData, where scanpy can use it."""

from ._annotate import annotate, check_free, from_anndata
from .obsm import USUAL_BASES, basis_keys, embeddings

__all__ = ["USUAL_BASES", "annotate", "basis_keys", "check_free", "embeddings", "from_anndata"]
