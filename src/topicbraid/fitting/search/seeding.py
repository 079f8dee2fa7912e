"""Starting topics, by k-means++ in Hellinger distance."""

import numpy as np

from ..count_blocks import HeldTable
from ..optimiser import State

MOST_CANDIDATES = 2000


def seed(table: HeldTable, k: int, rng: np.random.Generator) -> State:
    """Each topic starts halfway between one sample, far from those drawn before it, and the overall frequencies."""
    n, n_features = len(table.depths), len(table.totals)
    candidates = np.sort(rng.choice(n, min(n, MOST_CANDIDATES), replace=False))
    matrix = table.matrix[candidates]
    np.sqrt(matrix.data, out=matrix.data)
    depths, distances = table.depths[candidates] + 1e-30, np.ones(len(candidates))
    roots = np.zeros((k, n_features), np.float32)
    for centre, draw in zip(roots, rng.random(k), strict=True):
        chances = np.cumsum(distances * depths)
        chosen = np.searchsorted(chances, draw * chances[-1])
        stored = slice(*matrix.indptr[chosen : chosen + 2])
        np.add.at(centre, matrix.indices[stored], matrix.data[stored] / np.float32(np.sqrt(depths[chosen])))
        distances = np.minimum(distances, np.maximum(1 - matrix @ centre / np.sqrt(depths), 1e-9))
    # The noise separates topics that drew the same sample.
    background = (rng.random(roots.shape, np.float32) + 0.5) * (table.totals / table.total).astype(np.float32)
    return State(np.ones((n, k), np.float32), (roots**2 + background).T * np.float32(table.total / k / 2))
