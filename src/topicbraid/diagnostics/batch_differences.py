"""Whether a topic's mean membership differs between batches by more than chance in who fell into each."""

import numpy as np
from scipy.special import chdtri, rel_entr

from .._level_sums import indicator

FALSE_ALARMS = 1e-4  # for each topic, shared among the batches


def compare_batches(
    memberships: np.ndarray, codes: np.ndarray, subjects: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each batch's mean of each topic, and whether it is clearly apart from the other samples' mean.

    ``codes`` and ``subjects`` number each sample's batch and subject from 0. At least two batches have samples.
    """
    summing = indicator(codes, codes.max() + 1)
    sizes, sums, mean = summing.sum(axis=1)[:, None], summing @ memberships, memberships.mean(axis=0)
    rest = len(codes) - sizes
    means, others, scale = sums / sizes, (sums.sum(axis=0) - sums) / rest, 1 / sizes + 1 / rest
    variances = memberships.var(axis=0) * scale
    if subjects is not None:
        # Samples of one subject covary. That adds to the error as far as subjects stay within a batch.
        by_subject, residuals = indicator(subjects, subjects.max() + 1), memberships - means[codes]
        visits, inside = by_subject.sum(axis=1), summing @ by_subject.T
        products = ((by_subject @ residuals) ** 2).sum(axis=0) - (residuals**2).sum(axis=0)
        covariance = np.maximum(products, 0) / max(visits @ (visits - 1), 1)
        covariance *= len(visits) / max(len(visits) - len(sizes), 1)  # the batches' means took up some of it
        # The contrast weighs a batch's samples 1 / size and the others −1 / rest. Sum its products over such pairs.
        pairs = (
            scale**2 * inside.power(2).sum(axis=1)[:, None]
            - 2 * scale / rest * (inside @ visits)[:, None]
            + visits @ visits / rest**2
            - scale
        )
        variances = variances + np.maximum(pairs, 0) * covariance
    # The means of a rare topic are too skewed for a z-test, so use a quasi-binomial likelihood ratio.
    dispersions = variances / scale / np.maximum(mean * (1 - mean), 1e-300)
    deviances = 2 * (sizes * _divergence(means, mean) + rest * _divergence(others, mean))
    return means, deviances > chdtri(1, FALSE_ALARMS / len(sizes)) * dispersions


def _divergence(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    first, second = (np.clip(each, 1e-12, 1 - 1e-12) for each in (first, second))
    return rel_entr(first, second) + rel_entr(1 - first, 1 - second)
