"""Quick checks of long arrays, which cost little more than one pass over memory."""

from collections.abc import Callable

import numpy as np

from ..._parallel import map_threads
from ...limits import MAX_COUNT

VALUES_A_BLOCK = 2**18  # stays in cache from one NumPy call to the next
BLOCKS_A_TASK = 16


def are_counts(values: np.ndarray) -> bool:
    """True only for whole numbers from 0 to the limit, not all 0. False calls for the full validation."""

    def largest_whole(block: np.ndarray) -> float:
        return np.inf if block.dtype.kind == "f" and (block != np.rint(block)).any() else _largest(block)

    return values.dtype.kind in "iuf" and values.itemsize <= 8 and 0 < _scan(largest_whole, values) <= MAX_COUNT


def are_positions(indices: np.ndarray, size: int) -> bool:
    """Whether all lie from 0 to ``size - 1``."""
    return _scan(_largest, indices) < size


def are_distinct(labels: list[str]) -> bool:
    """True only if no label repeats. Quicker than an index's first ``is_unique``, but not remembered as that is."""
    hashes = np.sort(np.fromiter(map(hash, labels), np.int64, len(labels)))
    return not (hashes[1:] == hashes[:-1]).any()


def _largest(values: np.ndarray) -> float:
    """The largest value, or infinity if one is negative or NaN. Read as unsigned, their bits exceed all others."""
    bits = values.view(f"{values.dtype.byteorder}u{values.itemsize}").max()
    found = float(bits.view(values.dtype.newbyteorder("=")))
    return np.inf if np.signbit(found) or np.isnan(found) else found


def _scan(measure: Callable[[np.ndarray], float], values: np.ndarray) -> float:
    step = VALUES_A_BLOCK * BLOCKS_A_TASK

    def largest_from(first: int) -> float:
        starts = range(first, min(first + step, len(values)), VALUES_A_BLOCK)
        return max(measure(values[start : start + VALUES_A_BLOCK]) for start in starts)

    return max(map_threads(largest_from, range(0, len(values), step), None if len(values) > step else 1), default=-1)
