"""How much each feature's counts weigh, under ``balance`` and ``correct``."""

import numpy as np
from scipy import sparse

from ..counts.row_sources import wrap_csr
from .batch_factors import TINY

MOST_FEATURES = 2000  # where the commonest or the most variable are enough
STEADY_PENALTY, STEADY_VARIATION = 1.5, 0.2
OUTLIER_PENALTY = 0.02
INTERACTION_PENALTY = 60
BATCH_PENALTY = 10


def largest(values: np.ndarray) -> np.ndarray:
    return np.sort(np.argsort(-values, kind="stable")[:MOST_FEATURES])


def excess_variation(matrix: sparse.csr_array, inverse_depths: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The squared coefficient of variation of each feature's proportion, beyond counting noise. It may be negative.

    ``noise`` is the part of Σ x² / depth that comes from counting.
    """
    totals = np.ones(matrix.shape[0]) @ matrix + TINY
    squares = wrap_csr(np.square(matrix.data), matrix.indices, matrix.indptr, matrix.shape[1])
    return (inverse_depths @ squares - noise) * totals.sum() / totals**2 - 1


def moments(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's mean count, and its `excess_variation`."""
    depths, totals = matrix.sum(axis=1), matrix.sum(axis=0) + TINY
    variation = excess_variation(matrix, 1 / depths, len(depths) * totals / depths.sum())
    return totals / len(depths), np.maximum(variation, 0)


def balance_weights(matrix: sparse.csr_array, interactions: np.ndarray | float = 0.0) -> np.ndarray:
    """The weights of a negative binomial, 1 / (1 + mean × dispersion), which leave rare features alone.

    The dispersion is largest for what is abundant in every sample (ribosomal genes), for what comes from a few samples
    (haemoglobin), and for what batches shift in some types of sample more than in others.
    """
    means, variation = moments(matrix)
    dispersions = STEADY_PENALTY / (variation + STEADY_VARIATION) + OUTLIER_PENALTY * variation
    return 1 / (1 + means * (dispersions + INTERACTION_PENALTY * interactions))


def batch_weights(factors: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """A feature that batches shift much is shifted unequally in different types of sample, which no factor undoes."""
    logs = np.log(factors)
    spread = np.average((logs - np.average(logs, axis=0, weights=sizes)) ** 2, axis=0, weights=sizes)
    return 1 / (1 + BATCH_PENALTY * spread)
