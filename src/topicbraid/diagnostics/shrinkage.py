"""Shrink noisy estimates towards 0, by as much as all of them together suggest (Stephens 2017)."""

import numpy as np

MOST_ESTIMATES = 10_000  # to learn the prior from
SCALES = np.append(0, 2.0 ** np.arange(-4, 4))  # standard deviations of the prior's parts
STEPS = 100
BLOCK = 2**14


def shrink(estimates: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Posterior means under a mixture of normal distributions centred on 0, whose proportions are fitted by EM."""
    every = -(-len(estimates) // MOST_ESTIMATES)
    likelihoods, proportions = _likelihoods(estimates[::every], errors[::every]), np.ones(len(SCALES))
    for _ in range(STEPS):
        # The added count keeps every part alive, for a large effect that the prior was not learnt from.
        proportions = 1 + proportions * ((1 / (likelihoods @ proportions)) @ likelihoods)
    shrunk = np.empty_like(estimates)
    for start in range(0, len(estimates), BLOCK):
        block = slice(start, start + BLOCK)
        posterior = _likelihoods(estimates[block], errors[block]) * proportions
        kept = SCALES**2 / (SCALES**2 + errors[block, None] ** 2)
        shrunk[block] = estimates[block] * (posterior * kept).sum(axis=1) / posterior.sum(axis=1)
    return shrunk


def _likelihoods(estimates: np.ndarray, errors: np.ndarray) -> np.ndarray:
    variances = SCALES**2 + errors[:, None] ** 2
    return np.exp(-(estimates[:, None] ** 2) / (2 * variances)) / np.sqrt(variances)
