"""How topicbraid fitted a model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .correction import Correction


@dataclass(frozen=True, eq=False)
class Run:
    """One restart of a fit."""

    restart: int
    topics: pd.DataFrame  # topics × features
    objective: float  # log posterior per count
    passes: int
    converged: bool  # False for a start that hit its cap
    best: bool  # whether the model is this run


@dataclass(frozen=True, eq=False)
class FitRecord:
    """The settings and restarts of a fit, and what it saw of the counts. Older files lack what has a default."""

    alpha: float
    eta: float
    rng: int
    layer: str | None
    estimated: bool  # whether the counts held fractional values
    runs: tuple[Run, ...]
    dropped_samples: tuple[str, ...]
    frequencies: np.ndarray | None = None  # each feature's share of the counts
    support: np.ndarray | None = None  # this and the next two are as in Counts
    depths: np.ndarray | None = None
    checksums: np.ndarray | None = None
    depth_cap: float | None = None
    balance: bool = False
    feature_weights: np.ndarray | None = None  # None where all are 1
    correction: Correction | None = None

    @property
    def best(self) -> Run:
        return next(run for run in self.runs if run.best)
