"""A smaller table with nearly the same optima, on which the search is cheap."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ...counts import cut_rows
from ..count_blocks import SMALLEST_BLOCK, HeldTable, hold_packed
from ..feature_weights import excess_variation
from ..kernels.packing import Packed, pack
from .prior import Withheld

# The commonest features are the first 2,000, or as many more or fewer as hold 85% to 99.5% of the counts.
USUAL_FEATURES, LEAST_SHARE, MOST_SHARE = 2000, 0.85, 0.995
KEPT_SIGNAL, MOST_LOST = 0.7, 0.06  # the share that is enough, unless it loses more than so many nats a count
COLUMN_COST, LEAST_COST = 8, 400_000  # in non-zeros: of a column, and of a sketch too small to be worth cutting
FEWEST_SAMPLES = 600  # in fewer, features would be picked for their noise
FEWEST_HOLDERS = 3  # samples; what fewer hold is their own, and tells little of the topics
THINNED_SHARE = 0.03  # of the counts
WORTH_THINNING = 0.8  # of the non-zeros


@dataclass(frozen=True, eq=False)
class Pilot:
    """A table in memory, and its sketch, whose last column pools the features that say least."""

    table: HeldTable
    sketch: HeldTable
    kept: np.ndarray  # the table's columns that the sketch has, in rising order
    withheld: dict[tuple[str, ...], Withheld]  # by the names of the priors that are learnt on it

    @classmethod
    def of(cls, table: HeldTable, rng: np.random.Generator, withheld: dict[tuple[str, ...], Withheld]) -> "Pilot":
        kept = _kept_columns(table)
        places = np.full(len(table.totals), len(kept), np.int32)
        places[kept] = np.arange(len(kept))
        spans = cut_rows(np.diff(table.packed.indptr), SMALLEST_BLOCK)
        matrix = thin(sparse.vstack([_pool(table.packed, span, places) for span in spans], format="csr"), rng)
        pooled = np.bincount(places, table.pooled)
        return cls(table, hold_packed(pack(matrix), pooled, table.sample_weights, table.background), kept, withheld)

    def lower(self, topics: np.ndarray) -> np.ndarray:
        """Topics from the table, over the sketch's columns."""
        return np.vstack([topics[self.kept], np.delete(topics, self.kept, axis=0).sum(axis=0)])

    def lift(self, topics: np.ndarray) -> np.ndarray:
        """Topics from the sketch, with the last column shared out again."""
        rest = self.table.totals + 1
        rest[self.kept] = 0
        lifted = np.outer((rest / rest.sum()).astype(np.float32), topics[-1])
        lifted[self.kept] = topics[:-1]
        return lifted


def _kept_columns(table: HeldTable) -> np.ndarray:
    """The commonest or, where those cost much, as many of the most informative as are enough and cost no more."""
    fewest, most = np.searchsorted(np.cumsum(table.totals) / table.total, [LEAST_SHARE, MOST_SHARE]) + 1
    n_common = min(int(np.clip(USUAL_FEATURES, fewest, most)), len(table.totals) - 1)
    cost = np.bincount(table.packed.indices, minlength=len(table.totals)) + COLUMN_COST
    if (budget := cost[:n_common].sum()) <= LEAST_COST or len(table.depths) < FEWEST_SAMPLES:
        return np.arange(n_common)
    signal = _signal(table)
    order = np.argsort(-signal / cost, kind="stable")
    wanted = max(KEPT_SIGNAL * signal.sum(), signal.sum() - MOST_LOST * table.total)
    least, affordable = np.searchsorted(np.cumsum(cost[order]), [LEAST_COST, budget])
    return np.sort(order[: np.clip(np.searchsorted(np.cumsum(signal[order]), wanted) + 1, least, affordable)])


def _signal(table: HeldTable) -> np.ndarray:
    """About the likelihood that topics could gain on each column."""
    matrix, n, totals = table.matrix, len(table.depths), np.maximum(table.totals, 1e-30)
    inverse_depths = 1 / np.maximum(table.depths, 1e-30)
    noise = (inverse_depths * table.sample_weights) @ matrix * table.pooled
    variation = excess_variation(matrix, inverse_depths, noise)
    gains = np.log1p(np.maximum(variation - 2 * np.sqrt(n) * table.pooled / totals, 0))  # less about 1.4 errors
    gains *= np.clip(1 - FEWEST_HOLDERS * (1 + variation) / n, 0, 1)  # N / (1 + variation) samples hold a feature
    # A weak topic shows only in many features together, so every count gets a part of the mean gain.
    return totals * (gains + (FEWEST_SAMPLES / n) ** 2 * np.average(gains, weights=totals) + 1e-9)


def _pool(packed: Packed, span: slice, places: np.ndarray) -> sparse.csr_array:
    indptr, n_kept = packed.indptr[span.start : span.stop + 1], places.max()
    stored = slice(indptr[0], indptr[-1])
    indptr, indices, values = indptr - indptr[0], places[packed.indices[stored]], packed.values[stored]
    common = np.flatnonzero((indices < n_kept) & (values > 0))
    starts = np.searchsorted(common, indptr).astype(np.int32)
    kept = sparse.csr_array((values[common], indices[common], starts), (len(starts) - 1, n_kept))
    rest = np.add.reduceat(np.where(indices < n_kept, 0, values), indptr[:-1])
    return sparse.hstack([kept, sparse.csr_array(rest[:, None])], format="csr")


def thin(matrix: sparse.csr_array, rng: np.random.Generator) -> sparse.csr_array:
    """Round the smallest values at random, where that saves many non-zeros.

    Deep samples hold most of their counts in a few of their non-zeros, and shallow ones do not.
    """
    depths = matrix.sum(axis=1)
    places = np.sort(rng.integers(matrix.nnz, size=min(matrix.nnz, 20_000)))
    shares = np.sort(matrix.data[places] / depths[np.searchsorted(matrix.indptr, places, side="right") - 1])
    threshold = shares[np.searchsorted(np.cumsum(shares), THINNED_SHARE * shares.sum())]
    if np.minimum(shares / threshold, 1).mean() >= WORTH_THINNING:
        return matrix
    return _round_at_random(matrix, threshold * depths, rng)


def _round_at_random(matrix: sparse.csr_array, thresholds: np.ndarray, rng: np.random.Generator) -> sparse.csr_array:
    """Round the values below each row's threshold to it or to zero, at random, keeping their expectations."""
    floors = np.repeat(thresholds.astype(np.float32), np.diff(matrix.indptr))
    # Systematic sampling keeps every sample's depth to within one threshold.
    chance = np.cumsum(np.minimum(matrix.data / floors, 1), dtype=np.float64) + rng.random()
    kept = np.flatnonzero((np.diff(np.floor(chance), prepend=0) > 0) | (matrix.data >= floors))
    values = np.maximum(matrix.data[kept], floors[kept])
    return sparse.csr_array((values, matrix.indices[kept], np.searchsorted(kept, matrix.indptr)), matrix.shape)
