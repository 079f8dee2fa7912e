"""Counts prepared once for every K: the whole table, and a pilot that fits in memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..counts import Counts, cut_rows
from .kernels.packing import Packed, pack

SMALLEST_BLOCK = 400_000  # non-zeros; also 30 for each feature, so that summing the blocks' statistics costs little
LARGE_BLOCK = 2_000_000
MOST_BLOCKS = 1024
# Packed blocks that stay in memory between passes: a share of a matrix in memory, or bytes of one on disk.
KEPT_SHARE, KEPT_BYTES = 0.2, 2**29


@dataclass(frozen=True, eq=False)
class Table:
    """Blocks of rows, over features that are sorted by falling total, which keeps the commonest in cache."""

    parts: Sequence[Packed | Callable[[], Packed]]  # in memory, or a function that reads the block
    spans: list[slice]
    depths: np.ndarray
    totals: np.ndarray
    pooled: np.ndarray  # how many features each column stands for

    @property
    def total(self) -> float:
        return float(self.totals.sum())


@dataclass(frozen=True, eq=False)
class HeldTable(Table):
    """A table in memory."""

    packed: Packed


def feature_order(counts: Counts) -> tuple[np.ndarray, np.ndarray]:
    """The features with counts by falling total, and each feature's place among them."""
    order = np.argsort(-counts.totals, kind="stable")
    return order[: np.count_nonzero(counts.totals)], np.argsort(order)


def _pilot_rows(n: int, per_row: float) -> int:
    """At least 8,000 samples and 4 million non-zeros, within 12 million non-zeros; all, if that is most of them."""
    rows = int(min(max(8000, n / 25, 4e6 / per_row), max(1000, 12e6 / per_row)))
    return rows if n > 1.5 * rows else n


def pilot_table(counts: Counts, rng: np.random.Generator) -> HeldTable:
    """Every sample or, from large data, a random few thousand."""
    some = counts.subsample(_pilot_rows(counts.shape[0], counts.nonzeros.mean()), rng)
    order, places = feature_order(counts)
    return hold(pack(some.matrix, places), some.depths, some.totals[order], np.ones(len(order)))


def make_table(counts: Counts, keep: bool) -> Table:
    """A large table, of which only as much is packed in advance as memory allows."""
    order, places = feature_order(counts)
    size = int(counts.nonzeros.sum())
    spans = cut_rows(counts.nonzeros, max(LARGE_BLOCK, 30 * len(order), size // MOST_BLOCKS))
    room = KEPT_SHARE * (counts.matrix.data.nbytes + counts.matrix.indices.nbytes) if counts.in_memory else KEPT_BYTES
    n_kept = int(len(spans) * room / (8 * size)) if keep else 0
    readers = [lambda span=span: pack(counts.rows(span), places) for span in spans]
    parts = [read() if j < n_kept else read for j, read in enumerate(readers)]
    return Table(parts, spans, counts.depths, counts.totals[order], np.ones(len(order)))


def hold(packed: Packed, depths: np.ndarray, totals: np.ndarray, pooled: np.ndarray) -> HeldTable:
    size = len(packed.values)
    # A power of two divides evenly among the usual numbers of cores.
    n_blocks = 2 ** max(0, int(np.log2(size / max(SMALLEST_BLOCK, 30 * len(totals)))))
    spans = cut_rows(np.diff(packed.indptr), size // n_blocks + 1)
    parts = [packed._replace(indptr=packed.indptr[span.start : span.stop + 1]) for span in spans]
    return HeldTable(parts, spans, depths, totals, pooled, packed)
