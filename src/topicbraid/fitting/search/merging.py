"""Reduce the number of topics by merging those that the counts can least tell apart.

Let Z be which of two topics a count came from. Merging them loses about I(Z; sample) × I(Z; feature) / H(Z) of
likelihood, where I is mutual information and H entropy.
"""

import math
from dataclasses import replace

import numpy as np

from ..._jit import inlined, kernel
from ..kernels.em import log2
from ..kernels.packing import aligned_zeros, padded
from ..kernels.simd import LANES, item, load, splat, store, widen
from ..optimiser import State

SOFTENING = 0.01


@inlined
def _pool(counts: np.ndarray, topic: int, first: int, pooled: np.ndarray) -> None:
    """Σ z log2 z, where z is one topic's column added to each other column, from the vector that holds ``first``."""
    n, width = counts.shape
    for c in range(first - first % LANES, width, LANES):
        summed = widen(splat(0))
        for i in range(n):
            both = load(counts, i * width + c) + splat(item(counts, i * width + topic) + np.float32(1e-9))
            summed = summed + widen(both * log2(both))
        store(pooled, topic * width + c, summed)
    for other in range(first, width):
        pooled[other, topic] = pooled[topic, other]


@inlined
def _information(pooled: np.ndarray, sizes: np.ndarray, a: int, b: int) -> tuple[float, float]:
    """I(Z; row) and H(Z) for two topics, in bits times counts."""
    both = sizes[a] + sizes[b]
    entropy = sizes[a] * math.log2(both / sizes[a]) + sizes[b] * math.log2(both / sizes[b])
    return max(entropy + (pooled[a, a] + pooled[b, b]) / 2 - both - pooled[a, b], 0.0), entropy


@kernel
def _merge(
    work: tuple[np.ndarray, np.ndarray], pooled: np.ndarray, sizes: np.ndarray, alive: np.ndarray, k: int
) -> None:
    """Merge columns in place. ``work``, ``pooled`` and ``sizes`` each hold the samples' side and the features'."""
    k_given, zero = len(alive), np.int64(0).item()  # for a literal 0, Numba would compile _pool again
    for side in range(2):
        for topic in range(k_given):
            _pool(work[side], topic, topic, pooled[side])
    for _ in range(k_given - k):
        lowest, kept, gone = np.inf, zero, zero
        for a in range(k_given):
            for b in range(a + 1, k_given if alive[a] else 0):
                if alive[b]:
                    by_feature, entropy = _information(pooled[1], sizes[1], a, b)
                    cost = _information(pooled[0], sizes[0], a, b)[0] * by_feature / entropy
                    if cost < lowest or gone == 0:
                        lowest, kept, gone = cost, a, b
        alive[gone] = False
        for side in range(2):
            counts = work[side]
            for i in range(len(counts)):
                counts[i, kept] += counts[i, gone]
            sizes[side, kept] += sizes[side, gone]
            _pool(counts, kept, zero, pooled[side])


def merge_down(state: State, k: int) -> State:
    """Merge the cheapest pair until ``k`` topics are left."""
    width, alive, given = padded(state.k), np.ones(state.k, bool), (state.memberships, state.topics)
    work = aligned_zeros(len(given[0]), width), aligned_zeros(len(given[1]), width)
    for copy, counts in zip(work, given, strict=True):
        copy[:, : state.k] = counts
    sizes = np.array([np.einsum("ij->j", copy, dtype=np.float64) for copy in work])
    _merge(work, np.zeros((2, width, width)), sizes, alive, k)
    # EM multiplies, so it is slow to revive a value near zero. Lift them all a little.
    kept = (copy.take(np.flatnonzero(alive), axis=1) for copy in work)
    memberships, topics = (side + np.float32(SOFTENING / k) * np.einsum("ij->i", side)[:, None] for side in kept)
    return replace(state, memberships=memberships, topics=topics)
