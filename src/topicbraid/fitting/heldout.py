"""Score a fit on counts that it has not seen."""

import numpy as np
from scipy import sparse

from ..counts import Counts, as_counts
from ..model import TopicModel
from .inference import model_probabilities

TRAINING_SHARE = 0.8
SMOOTHING = 1e-4  # of the overall frequencies, so that one impossible count does not decide the score


def split_counts(counts: Counts, rng: int | np.random.Generator) -> tuple[Counts, sparse.csr_array]:
    """Send each count to training or to test at random. Samples and features with no training count leave both."""
    matrix = counts.matrix.astype(np.float64)
    whole = np.floor(matrix.data)
    train = matrix.copy()
    train.data = np.random.default_rng(rng).binomial(whole.astype(np.int64), TRAINING_SHARE) + (matrix.data - whole)
    found = as_counts(train, estimated=True).labelled(counts.samples, counts.features)
    rows, columns = found.depths > 0, found.totals > 0
    return found.select(rows, columns), (matrix - train)[rows][:, columns]


def heldout_score(model: TopicModel, train: Counts, test: sparse.csr_array) -> float:
    """The mean log-probability of a test count, under a model fitted to ``train``."""
    p = model_probabilities(model, test)
    return float(test.data @ np.log((1 - SMOOTHING) * p + SMOOTHING * train.frequencies[test.indices]) / test.sum())
