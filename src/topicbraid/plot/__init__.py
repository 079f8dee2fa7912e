"""Figures, on matplotlib. A plot of one panel takes ``ax`` and returns it; a plot of several returns its Figure."""

from ._alignment import alignment
from ._check_distributions import check_distributions
from ._checks_by_k import checks_by_k
from ._choice import choice
from ._effects import effects
from ._embedding import embedding
from ._figure_bytes import figure_bytes
from ._groups import groups
from ._markers import markers
from ._memberships import memberships
from ._predictive_check import predictive_check
from ._prevalence_curve import prevalence_curve
from ._ranked_weights import ranked_weights
from ._standard_figures import standard_figures
from ._structure import structure
from ._timeseries import timeseries
from ._topics import topics
from ._transitions import transitions
from .colours import path_colours

__all__ = [
    "alignment",
    "check_distributions",
    "checks_by_k",
    "choice",
    "effects",
    "embedding",
    "figure_bytes",
    "groups",
    "markers",
    "memberships",
    "path_colours",
    "predictive_check",
    "prevalence_curve",
    "ranked_weights",
    "standard_figures",
    "structure",
    "timeseries",
    "topics",
    "transitions",
]
