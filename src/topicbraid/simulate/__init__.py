"""Counts drawn from known topic models."""

from ._demo_study import demo_study
from .scenarios import background, lda, strain_switching, truth

__all__ = ["background", "demo_study", "lda", "strain_switching", "truth"]
