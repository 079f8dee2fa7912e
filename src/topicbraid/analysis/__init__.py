"""The whole job in order: sweep, choose K, align, diagnose; write and reopen its folder."""

from ._analyze import analyze
from ._analyze_models import analyze_models
from .analysis import Analysis

__all__ = ["Analysis", "analyze", "analyze_models"]
