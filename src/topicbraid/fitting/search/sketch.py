"""A smaller table with nearly the same optima, on which the search is cheap."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ...counts import cut_rows
from ..count_blocks import SMALLEST_BLOCK, HeldTable, hold_packed
from ..kernels.packing import Packed, pack
from .prior import Withheld

# The commonest 2,000 features keep their own columns, or as many more or fewer as hold 85% to 99.5% of the counts.
USUAL_FEATURES, LEAST_SHARE, MOST_SHARE = 2000, 0.85, 0.995
THINNED_SHARE = 0.03  # of the counts
WORTH_THINNING = 0.8  # of the non-zeros


@dataclass(frozen=True, eq=False)
class Pilot:
    """A table in memory, and its sketch, whose last column pools the rare features."""

    table: HeldTable
    sketch: HeldTable
    withheld: dict[tuple[str, ...], Withheld]  # by the names of the priors that are learnt on it

    @classmethod
    def of(cls, table: HeldTable, rng: np.random.Generator, withheld: dict[tuple[str, ...], Withheld]) -> "Pilot":
        fewest, most = np.searchsorted(np.cumsum(table.totals) / table.total, [LEAST_SHARE, MOST_SHARE]) + 1
        n_kept = min(int(np.clip(USUAL_FEATURES, fewest, most)), len(table.totals) - 1)
        spans = cut_rows(np.diff(table.packed.indptr), SMALLEST_BLOCK)
        matrix = thin(sparse.vstack([_pool(table.packed, span, n_kept) for span in spans], format="csr"), rng)
        pooled = np.append(table.pooled[:n_kept], table.pooled[n_kept:].sum())
        return cls(table, hold_packed(pack(matrix), pooled, table.sample_weights, table.background), withheld)

    def lower(self, topics: np.ndarray) -> np.ndarray:
        """Topics from the table, over the sketch's columns."""
        n_kept = len(self.sketch.totals) - 1
        return np.vstack([topics[:n_kept], topics[n_kept:].sum(axis=0)])

    def lift(self, topics: np.ndarray) -> np.ndarray:
        """Topics from the sketch, with the last column shared out again."""
        rare = self.table.totals[len(topics) - 1 :] + 1
        return np.vstack([topics[:-1], np.outer((rare / rare.sum()).astype(np.float32), topics[-1])])


def _pool(packed: Packed, span: slice, n_kept: int) -> sparse.csr_array:
    indptr = packed.indptr[span.start : span.stop + 1]
    stored = slice(indptr[0], indptr[-1])
    indptr, indices, values = indptr - indptr[0], packed.indices[stored], packed.values[stored]
    common = np.flatnonzero((indices < n_kept) & (values > 0))
    starts = np.searchsorted(common, indptr).astype(np.int32)
    kept = sparse.csr_array((values[common], indices[common].astype(np.int32), starts), (len(starts) - 1, n_kept))
    rare = np.add.reduceat(np.where(indices < n_kept, 0, values), indptr[:-1])
    return sparse.hstack([kept, sparse.csr_array(rare[:, None])], format="csr")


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
