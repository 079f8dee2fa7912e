"""Keep a model in an AnnData, where scanpy can use it."""

from ._annotate import annotate, check_free, from_anndata

__all__ = ["annotate", "check_free", "from_anndata"]
