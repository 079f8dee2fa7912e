"""Counts, validated once into one labelled type that is read in sparse row chunks."""

from .row_sources import CHUNK_SIZE, DaskSource, cut_rows, read_rows
from .table import Counts
from .validation import CountsLike, as_counts, check_shape, is_anndata

__all__ = [
    "CHUNK_SIZE",
    "Counts",
    "CountsLike",
    "DaskSource",
    "as_counts",
    "check_shape",
    "cut_rows",
    "is_anndata",
    "read_rows",
]
