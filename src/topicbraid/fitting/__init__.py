"""Fit topic models, and place new samples on them."""

from ._project import log_likelihood, project
from ._sweep import fit, sweep
from .fit_options import check_ks

__all__ = ["check_ks", "fit", "log_likelihood", "project", "sweep"]
