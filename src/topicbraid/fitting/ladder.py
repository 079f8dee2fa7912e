"""Rough fits of many Ks for the price of one: start with spare topics, and merge them away one at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from ..counts import Counts
from .backends.local import LocalBackend
from .count_blocks import hold
from .fit_options import FitOptions
from .kernels.packing import normalised, pack
from .optimiser import State
from .search.merging import merge_down
from .search.prior import Priors
from .search.seeding import seed
from .search.sketch import _thin, _threshold
from .search.starts import FIRST_PASSES, PASSES_BETWEEN_MERGES, Search

FEWEST_FEATURES, MOST_FEATURES, KEPT_SIGNAL = 300, 1000, 0.98
FIRST_LADDER, LADDER_LENGTH = range(2, 17), 8
PASSES_PER_STEP = 8


class RoughFit(NamedTuple):
    memberships: np.ndarray  # samples × K, as expected counts
    topics: np.ndarray  # K × the columns of a PooledCounts


def ladder_of(k: int) -> range:
    """The Ks that are fitted together with this one. They are fixed, so that a fit does not depend on the list."""
    if k in FIRST_LADDER:
        return FIRST_LADDER
    lowest = k - (k - FIRST_LADDER.stop) % LADDER_LENGTH
    return range(lowest, lowest + LADDER_LENGTH)


@dataclass(frozen=True, eq=False)
class PooledCounts:
    """Counts as the fit weighs them, with the features that say least about the topics summed into one column."""

    matrix: sparse.csr_array
    pooling: sparse.csr_array  # features × columns, as ones and zeros
    feature_weights: np.ndarray
    options: FitOptions

    @classmethod
    def of(cls, counts: Counts, options: FitOptions, rng: np.random.Generator) -> Self:
        weighted, feature_weights = counts.matrix.astype(np.float64), np.ones(counts.shape[1])
        seen = np.flatnonzero(counts.totals)
        signal = _signal(counts, weighted)[seen]
        order = np.lexsort([-counts.totals[seen], -signal])
        enough = np.searchsorted(np.cumsum(signal[order]), KEPT_SIGNAL * signal.sum())
        n_kept = min(len(seen) - 1, np.clip(enough, FEWEST_FEATURES, MOST_FEATURES))
        columns = np.minimum(np.arange(len(seen)), n_kept)
        pooling = sparse.csr_array((np.ones(len(seen)), (seen[order], columns)), (counts.shape[1], n_kept + 1))
        return cls(_thinned(weighted @ pooling, rng), pooling, feature_weights, options)

    def pool(self, topics: np.ndarray) -> np.ndarray:
        """A model's topics, weighted and pooled as these counts are."""
        return normalised(topics * self.feature_weights @ self.pooling + np.finfo(float).tiny)

    def descend(self, rows: np.ndarray, ks: range, rng: np.random.Generator, restarts: int = 1) -> dict[int, RoughFit]:
        """Fit these rows at each K. Of several descents, the best at each K is kept."""
        descents = [self._states(self.matrix[rows], ks, rng) for _ in range(restarts)]
        best = (max(states, key=lambda state: state.objective) for states in zip(*descents, strict=True))
        return {state.k: RoughFit(state.memberships, normalised(state.topics.T)) for state in best}

    def _states(self, matrix: sparse.csr_array, ks: range, rng: np.random.Generator) -> Iterator[State]:
        table = hold(pack(matrix), matrix.sum(axis=1), matrix.sum(axis=0), self.pooling.sum(axis=0))
        search = Search(ks[-1], self.options, Priors.given(self.options), LocalBackend(1))
        spare = min(ks[-1], LADDER_LENGTH)
        state = search.climb(table, seed(table, ks[-1] + spare, rng), FIRST_PASSES)
        state = search.climb(table, merge_down(state, ks[-1] + spare // 2), PASSES_BETWEEN_MERGES)
        for k in reversed(ks):
            state = search.climb(table, merge_down(state, k), PASSES_PER_STEP)
            yield state


def _signal(counts: Counts, weighted: sparse.csr_array) -> np.ndarray:
    """About how much likelihood topics could gain on each feature: its total × log(1 + CV²).

    CV² is the squared coefficient of variation of its proportion, beyond counting noise, less three standard errors.
    """
    raw, totals = counts.matrix, weighted.sum(axis=0)
    depths = np.repeat(weighted.sum(axis=1), np.diff(weighted.indptr))
    # x(x − 1), unlike x², is not raised by counting noise.
    pairs = weighted.data**2 * (1 - 1 / np.maximum(raw.data, 1)) / depths
    with np.errstate(divide="ignore", invalid="ignore"):  # features with no counts
        variation = np.bincount(weighted.indices, pairs, len(totals)) * totals.sum() / totals**2 - 1
        return totals * np.log1p(np.fmax(variation - 3 * np.sqrt(2 * counts.shape[0]) / counts.totals, 0))


def _thinned(matrix: sparse.csr_array, rng: np.random.Generator) -> sparse.csr_array:
    depths, n_columns = matrix.sum(axis=1), matrix.shape[1]
    threshold = _threshold(hold(pack(matrix), depths, matrix.sum(axis=0), np.ones(n_columns)), n_columns, rng)
    return _thin(matrix, threshold * depths, rng) if threshold else matrix
