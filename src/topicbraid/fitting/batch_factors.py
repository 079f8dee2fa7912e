"""Each batch's factor for each feature: its observed count over the count that it should have, shrunk towards 1.

A batch is compared with the others within strata of similar samples, such as cell types, so that having more or fewer
of a type is not taken for a batch effect.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

TINY = 1e-12
WELL_MEASURED = 20  # counts, divided by the feature's dispersion
CLEAR_SHIFT = 5  # standard errors
WIDEST_VARIANCE = 2.0  # of the factors' prior
SCALING_STEPS = 8


@dataclass(frozen=True, eq=False)
class Sums:
    """All that the estimate needs from the counts x and their depths n. Those of separate samples add up."""

    by_batch: sparse.csr_array  # Σ x, batches × features
    squares_by_batch: sparse.csr_array  # Σ x²
    by_stratum: sparse.csr_array  # Σ x, strata × features
    products_by_stratum: sparse.csr_array  # Σ n x
    depths: np.ndarray  # Σ n, batches × strata
    squared_depths: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, matrix: sparse.csr_array, batches: np.ndarray, strata: np.ndarray, shape: tuple[int, int]) -> Self:
        """``shape`` holds the numbers of batches and of strata."""
        in_batch, in_stratum, depths = members(batches, shape[0]), members(strata, shape[1]), matrix.sum(axis=1)
        cells = np.ravel_multi_index((batches, strata), shape)
        by_cell = (np.bincount(cells, depths**power, shape[0] * shape[1]).reshape(shape) for power in (1, 2, 0))
        by_stratum = in_stratum @ matrix, in_stratum.multiply(depths).tocsr() @ matrix
        return cls(in_batch @ matrix, in_batch @ matrix.power(2), *by_stratum, *by_cell)

    def __add__(self, other: Self) -> Self:
        return type(self)(*(getattr(self, field.name) + getattr(other, field.name) for field in fields(self)))

    @cached_property
    def profiles(self) -> np.ndarray:
        """Each stratum's proportions."""
        return self.by_stratum.toarray() / (self.depths.sum(axis=0)[:, None] + TINY)

    @cached_property
    def dispersions(self) -> np.ndarray:
        """The variance of each feature's total within strata, over that of a Poisson count, and at least 1."""
        explained = 2 * self.products_by_stratum.multiply(self.profiles).sum(axis=0)
        explained -= self.squared_depths.sum(axis=0) @ self.profiles**2
        n, n_strata = self.sizes.sum(), np.count_nonzero(self.sizes.sum(axis=0))
        variances = (self.squares_by_batch.sum(axis=0) - explained) * n / max(n - n_strata, 1)
        return np.maximum(variances / (self.by_batch.sum(axis=0) + TINY), 1)


def members(codes: np.ndarray, n_groups: int) -> sparse.csr_array:
    """Groups × samples, as ones and zeros."""
    return sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))), (n_groups, len(codes)))


def factors_between_batches(sums: Sums) -> np.ndarray:
    """Fit count(batch, stratum, feature) = scale(batch, stratum) × profile(stratum, feature) × factor(batch, feature).

    This is iterative proportional fitting, from factors of 1. A stratum that only one batch has says nothing of them.
    """
    observed, by_stratum, depths = sums.by_batch.toarray(), sums.by_stratum.toarray(), sums.depths
    expected = depths @ sums.profiles + TINY
    # A batch's own counts are part of what it is compared with, which makes the difference vary less by chance.
    independent = (depths * (1 - depths / (depths.sum(axis=0) + TINY))) @ sums.profiles / expected
    prior, profiles = _Prior.learn(sums, observed, expected, independent), sums.profiles
    for _ in range(SCALING_STEPS):
        factors = prior.shrink(observed, expected)
        scales = depths / (factors @ profiles.T + TINY)
        profiles = by_stratum / (scales.T @ factors + TINY)
        expected = scales @ profiles + TINY
    return prior.shrink(observed, expected)


def factors_against(sums: Sums, expected: np.ndarray) -> np.ndarray:
    """For batches whose expected counts come from a model that was fitted to other samples."""
    observed, expected = sums.by_batch.toarray(), expected + TINY
    return _Prior.learn(sums, observed, expected, np.ones(expected.shape)).shrink(observed, expected)


@dataclass(frozen=True, eq=False)
class _Prior:
    """A gamma prior on the factors, with mean 1. Its variances are divided by the features' dispersions."""

    usual: np.ndarray  # by feature
    own: np.ndarray  # batches × features; wider where a shift is beyond doubt

    @classmethod
    def learn(cls, sums: Sums, observed: np.ndarray, expected: np.ndarray, independent: np.ndarray) -> Self:
        """By the method of moments. The variance is 0 where the batches differ about as much as random ones would."""
        information, gaps = expected / sums.dispersions, (observed - expected) ** 2
        squared_scores, weights = (
            gaps / (expected * sums.dispersions),
            (information / (information + WELL_MEASURED)) ** 2,
        )
        found, by_chance = np.vdot(weights, squared_scores), np.vdot(weights, independent) + TINY
        # Features vary together, so allow half as much again as independent ones would give, and three of their errors.
        noise = by_chance / 2 + 3 * np.sqrt(
            2 * ((weights * independent).sum(axis=0) ** 2).sum() / max(len(gaps) - 1, 1)
        )
        variance = 0.0
        if found > by_chance + noise:
            variance = np.vdot(weights / information, squared_scores - independent) / by_chance
            variance = float(np.clip(variance, 0, WIDEST_VARIANCE))
        # The sum of squares keeps a few samples from making a clear shift by themselves.
        clear = gaps > CLEAR_SHIFT**2 * np.maximum(expected * sums.dispersions, sums.squares_by_batch.toarray())
        return cls(variance / sums.dispersions, np.where(clear, WIDEST_VARIANCE, variance) / sums.dispersions)

    def shrink(self, observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """The posterior means. Counts give only proportions, so each batch is first scaled to a mean factor of 1."""
        trust = self.usual / (1 + self.usual * expected)
        scale = ((trust * observed).sum(axis=1) + 1) / ((trust * expected).sum(axis=1) + 1)
        return (1 + self.own * observed) / (1 + self.own * expected * scale[:, None])


def interactions(matrix: sparse.csr_array, batches: np.ndarray, strata: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """How far each feature's batch effect differs between strata, as a squared relative difference beyond chance."""
    shape = len(factors), strata.max() + 1
    cells, depths = members(np.ravel_multi_index((batches, strata), shape), shape[0] * shape[1]), matrix.sum(axis=1)
    observed = (cells @ matrix).toarray().reshape(*shape, -1)
    sizes, by_stratum = observed.sum(axis=2), observed.sum(axis=0)
    profiles = by_stratum / (sizes.sum(axis=0)[:, None] + TINY)
    in_stratum = members(strata, shape[1])
    squares = (in_stratum.multiply(1 / (depths + TINY)).tocsr() @ matrix.power(2)).toarray()
    pearson = (squares / (profiles + TINY) - by_stratum) / np.maximum(in_stratum.sum(axis=1) - 1, 1)[:, None]
    for _ in range(SCALING_STEPS):
        scales = sizes / (factors @ profiles.T + TINY)
        profiles = by_stratum / (scales.T @ factors + TINY)
    excess = np.zeros(matrix.shape[1])
    for own, scale, factor in zip(observed, scales, factors, strict=True):
        expected = scale[:, None] * profiles * factor
        by_chance = np.maximum(pearson, 1) * expected * (1 - expected / (by_stratum + TINY))
        excess += (((own - expected) ** 2 - by_chance) / (expected + 1)).sum(axis=0)
    return np.maximum(excess, 0) / (by_stratum.sum(axis=0) + WELL_MEASURED)
