"""Starting topics, by k-means++ in Hellinger distance."""

import numpy as np

from ..._jit import kernel
from ..count_blocks import HeldTable
from ..kernels.em import Rows
from ..kernels.simd import item
from ..optimiser import State

MOST_CANDIDATES = 2000


@kernel
def _draw_centres(
    rows: Rows,
    depths: np.ndarray,
    candidates: np.ndarray,
    draws: np.ndarray,
    distances: np.ndarray,
    roots: np.ndarray,
) -> None:
    """Fill each row of ``roots`` with the square roots of the proportions of a sample far from those before it."""
    indptr, indices, values = rows
    for c in range(len(roots)):
        centre, remaining, chosen = roots[c], 0.0, 0
        for t in range(len(candidates)):
            remaining += draws[c] * distances[t] * depths[candidates[t]]
        for t in range(len(candidates)):
            chosen = candidates[t]
            remaining -= distances[t] * depths[chosen]
            if remaining <= 0:
                break
        for j in range(indptr[chosen], indptr[chosen + 1]):
            centre[indices[j]] += np.sqrt(values[j] / depths[chosen])
        for t in range(len(candidates)):
            i, overlap = candidates[t], np.float32(0)
            for j in range(indptr[i], indptr[i + 1]):
                overlap += np.sqrt(item(values, j)) * item(centre, item(indices, j))
            distances[t] = min(distances[t], max(1 - overlap / np.sqrt(depths[i] + 1e-30), 1e-9))


def seed(table: HeldTable, k: int, rng: np.random.Generator) -> State:
    """Each topic starts halfway between one sample and the overall frequencies."""
    n, n_features = len(table.depths), len(table.totals)
    candidates = np.sort(rng.choice(n, min(n, MOST_CANDIDATES), replace=False))
    roots = np.zeros((k, n_features), np.float32)
    _draw_centres(table.packed, table.depths, candidates, rng.random(k), np.ones(len(candidates)), roots)
    # The noise separates topics that drew the same sample.
    background = (rng.random(roots.shape, np.float32) + 0.5) * (table.totals / table.total).astype(np.float32)
    return State(np.ones((n, k), np.float32), (roots**2 + background).T * np.float32(table.total / k / 2))
