"""The largest pattern in the residuals: features that stray from the fit together."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..counts import Counts
from ..model import TopicModel
from .sample_blocks import model_rows

N_FEATURES = 200
SAMPLES_PER_LEVEL = 3  # on average; with fewer, the levels' means would explain any pattern


@dataclass(frozen=True)
class ResidualPattern:
    scores: pd.Series  # how much of it each sample has
    excess: float  # its variance beyond that which chance gives the largest, where one feature's is 1
    overdispersion: float  # counts vary 1 + this × depth times as much as multinomial ones

    def explained_by(self, batches: pd.Series) -> float:
        """The fraction of its variance that lies between batches (adjusted R²)."""
        grouped = self.scores.groupby(batches.loc[self.scores.index], observed=True)
        within, n_levels = (self.scores - grouped.transform("mean")).dropna(), grouped.ngroups
        if n_levels < 2 or len(within) < SAMPLES_PER_LEVEL * n_levels:
            return 0
        total = max(self.scores[within.index].var(), 1e-300)
        return max(0, 1 - (within**2).sum() / (len(within) - n_levels) / total)


def residual_pattern(model: TopicModel, some: Counts) -> ResidualPattern:
    """The first principal component of the commonest features' Pearson residuals, in ``some`` of the samples."""
    common = np.argsort(-some.totals, kind="stable")[: min(N_FEATURES, max(np.count_nonzero(some.totals), 1))]
    expected = np.empty((some.shape[0], len(common)))
    for mixture in model.mixtures(model_rows(model, some)):
        expected[mixture.places] = some.depths[mixture.places, None] * mixture.memberships @ mixture.topics[:, common]
    residuals = (some.matrix[:, common].toarray() - expected) / np.sqrt(np.maximum(expected, 1))
    from_noise = np.minimum(expected, 1).sum(axis=1)
    overdispersion = ((residuals**2).sum() - from_noise.sum()) / max(from_noise @ some.depths, 1)
    residuals /= np.sqrt((residuals**2).mean(axis=1, keepdims=True)) + 1e-6  # so that no one sample makes the pattern
    variances, directions = np.linalg.eigh(residuals.T @ residuals / len(residuals))
    by_chance = (1 + np.sqrt(len(common) / len(residuals))) ** 2  # the edge of the Marchenko–Pastur distribution
    scores = pd.Series(residuals @ directions[:, -1], some.samples.index)
    return ResidualPattern(scores, max(float(variances[-1] - by_chance), 0), max(float(overdispersion), 0))
