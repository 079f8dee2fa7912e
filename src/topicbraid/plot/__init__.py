"""Figures, on matplotlib. A plot of one panel takes ``ax`` and returns it; a plot of several returns its Figure."""

from ._alignment import alignment
from ._choice import choice
from ._embedding import embedding
from ._figure_bytes import figure_bytes
from ._memberships import memberships
from ._predictive_check import predictive_check
from ._standard_figures import standard_figures
from ._structure import structure
from ._timeseries import timeseries
from ._topics import topics
from .colours import path_colours

__all__ = [
    "alignment",
    "choice",
    "embedding",
    "figure_bytes",
    "memberships",
    "path_colours",
    "predictive_check",
    "standard_figures",
    "structure",
    "timeseries",
    "topics",
]
