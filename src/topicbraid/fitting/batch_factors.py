"""Each batch's factor for each feature: its observed count over the count that it should have, shrunk towards 1."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse, special

from .._level_sums import indicator

TINY = 1e-12
WELL_MEASURED = 20  # counts, divided by the feature's dispersion
CLEAR_SHIFT = 5  # standard errors
FEWEST_SAMPLES = 5  # that must share a feature's excess, for it to be clearly the batch's
WIDEST_VARIANCE = 2.0  # of the factors' prior
SCALING_STEPS = 8


def members(codes: np.ndarray, n_groups: int) -> sparse.csr_array:
    """Groups × samples, stored by row so that a product with the counts does not convert them."""
    return indicator(codes, n_groups).tocsr()


@dataclass(frozen=True, eq=False)
class Observed:
    """The sums of the counts, and of their squares, as batches × features."""

    totals: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(cls, matrix: sparse.csr_array, batches: np.ndarray, n_batches: int) -> Self:
        in_batch = members(batches, n_batches)
        return cls((in_batch @ matrix).toarray(), (in_batch @ matrix.power(2)).toarray())


def dispersions(matrix: sparse.csr_array, loads: np.ndarray, profiles: np.ndarray) -> np.ndarray:
    """The variance of each feature's total about ``loads @ profiles``, over that of a Poisson count, and at least 1."""
    explained = (profiles * (2 * (loads.T @ matrix) - loads.T @ loads @ profiles)).sum(axis=0)
    n, ones = len(loads), np.ones(len(loads))
    variances = (ones @ matrix.power(2) - explained) * n / max(n - loads.shape[1], n / 2)
    return np.maximum(variances / (ones @ matrix + TINY), 1)


@dataclass(frozen=True, eq=False)
class Shrinkage:
    """A gamma prior on the factors, with mean 1. Its variances are divided by the features' dispersions."""

    observed: np.ndarray
    usual: np.ndarray  # by feature
    own: np.ndarray  # batches × features; wider where a shift is beyond doubt

    @classmethod
    def learn(
        cls, observed: Observed, expected: np.ndarray, dispersions: np.ndarray, independent: np.ndarray | float = 1.0
    ) -> Self:
        """By the method of moments. The variance is 0 where the batches differ about as much as random ones would.

        ``independent`` is the share of each expected count that comes from other batches' counts.
        """
        information, gaps = (expected + TINY) / dispersions, (observed.totals - expected) ** 2
        scores, weights = gaps / (information * dispersions**2), (information / (information + WELL_MEASURED)) ** 2
        by_feature = (weights * independent).sum(axis=0)
        by_chance, error = by_feature.sum() + TINY, np.sqrt(2 * (by_feature**2).sum() / max(len(gaps) - 1, 1))
        variance = 0.0
        # Features vary together, so chance gives more than the error of independent ones suggests.
        if (weights * scores).sum() > 1.5 * by_chance + 3 * error:
            excess = (weights / information * (scores - independent)).sum()
            variance = float(np.clip(excess / by_chance, 0, WIDEST_VARIANCE))
        widespread = (observed.totals < expected) | (observed.totals**2 > FEWEST_SAMPLES * observed.squares)
        deviances = 2 * special.kl_div(observed.totals, expected + TINY) / dispersions
        clear = widespread & (deviances > CLEAR_SHIFT**2 * np.maximum(independent, 0.25))
        return cls(observed.totals, variance / dispersions, np.where(clear, WIDEST_VARIANCE, variance) / dispersions)

    def factors(self, expected: np.ndarray) -> np.ndarray:
        """The posterior means. Counts give only proportions, so each batch is first scaled to a mean factor of 1."""
        trust = self.usual / (1 + self.usual * expected)
        scale = ((trust * self.observed).sum(axis=1) + 1) / ((trust * expected).sum(axis=1) + 1)
        return (1 + self.own * self.observed) / (1 + self.own * expected * scale[:, None])


def factors_within_strata(
    matrix: sparse.csr_array, observed: Observed, batches: np.ndarray, strata: np.ndarray
) -> np.ndarray:
    """Fit count(batch, stratum, feature) = scale(batch, stratum) × profile(stratum, feature) × factor(batch, feature).

    This is iterative proportional fitting, from factors of 1. A stratum that only one batch has says nothing of them.
    """
    in_stratum = members(strata, strata.max() + 1)
    by_stratum, loads = (in_stratum @ matrix).toarray(), in_stratum.toarray().T * matrix.sum(axis=1)[:, None]
    depths = members(batches, len(observed.totals)) @ loads
    profiles = by_stratum / (depths.sum(axis=0)[:, None] + TINY)
    expected = depths @ profiles
    independent = (depths * (1 - depths / (depths.sum(axis=0) + TINY))) @ profiles / (expected + TINY)
    shrinkage = Shrinkage.learn(observed, expected, dispersions(matrix, loads, profiles), independent)
    for _ in range(SCALING_STEPS):
        scales, profiles = _scaling_step(depths, by_stratum, profiles, shrinkage.factors(expected))
        expected = scales @ profiles
    return shrinkage.factors(expected)


def _scaling_step(
    depths: np.ndarray, by_stratum: np.ndarray, profiles: np.ndarray, factors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    scales = depths / (factors @ profiles.T + TINY)
    return scales, by_stratum / (scales.T @ factors + TINY)


def interactions(matrix: sparse.csr_array, batches: np.ndarray, strata: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """How far each feature's batch effect differs between strata, as a squared relative difference beyond chance."""
    in_stratum = members(strata, strata.max() + 1)
    by_stratum, depths = (in_stratum @ matrix).toarray(), matrix.sum(axis=1)
    sizes = (members(batches, len(factors)) @ in_stratum.multiply(depths).T).toarray()
    profiles = by_stratum / (sizes.sum(axis=0)[:, None] + TINY)
    squares = (in_stratum.multiply(1 / (depths + TINY)).tocsr() @ matrix.power(2)).toarray()
    pearson = (squares / (profiles + TINY) - by_stratum) / np.maximum(in_stratum.sum(axis=1) - 1, 1)[:, None]
    for _ in range(SCALING_STEPS):
        scales, profiles = _scaling_step(sizes, by_stratum, profiles, factors)
    excess = np.zeros(matrix.shape[1])
    for batch, (scale, factor) in enumerate(zip(scales, factors, strict=True)):
        own = (in_stratum[:, batches == batch] @ matrix[batches == batch]).toarray()
        expected = scale[:, None] * profiles * factor
        by_chance = np.maximum(pearson, 1) * expected * (1 - expected / (by_stratum + TINY))
        excess += (((own - expected) ** 2 - by_chance) / (expected + 1)).sum(axis=0)
    return np.maximum(excess, 0) / (by_stratum.sum(axis=0) + WELL_MEASURED)
