"""The kernel that measures how sharply a sample's counts fix its memberships."""

import numpy as np
from scipy import sparse

from .._jit import kernel
from ..fitting.kernels.packing import plain_indices
from ..fitting.kernels.simd import item

BATCH = 256  # non-zeros gathered at a time, so that the long loop runs over them and is vectorised


def sandwich_sums(
    matrix: sparse.csr_array, memberships: np.ndarray, weights: np.ndarray, depths: np.ndarray
) -> np.ndarray:
    """For each row, Σ x β βᵀ / p² and Σ (x² − 2 x n p) β βᵀ / p² over its non-zeros, as 2 × rows × K × K.

    β is a row of ``weights``, which is features × K; p is β · memberships, and n the row's depth.
    """
    n, k = memberships.shape
    data, memberships, weights, depths = (
        np.require(each, np.float64, ["C", "W"]) for each in (matrix.data, memberships, weights, depths)
    )
    lower, scratch = np.zeros((2, n, k, k)), np.empty((k + 2, BATCH))
    _fill_lower_triangles(*plain_indices(matrix), data, memberships, weights, depths, scratch, lower)
    return lower + np.tril(lower, -1).mT


@kernel
def _fill_lower_triangles(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    memberships: np.ndarray,
    weights: np.ndarray,
    depths: np.ndarray,
    scratch: np.ndarray,
    sums: np.ndarray,
) -> None:
    k = weights.shape[1]
    for i in range(len(memberships)):
        for start in range(indptr[i], indptr[i + 1], BATCH):
            size = min(BATCH, indptr[i + 1] - start)
            for j in range(size):
                scratch[k, j] = 0
            for a in range(k):
                for j in range(size):
                    scratch[a, j] = item(weights, item(indices, start + j) * k + a)
                share = memberships[i, a]
                for j in range(size):
                    scratch[k, j] += share * scratch[a, j]
            for j in range(size):
                count, probability = item(data, start + j), scratch[k, j]
                scratch[k, j] = count / (probability * probability)
                scratch[k + 1, j] = scratch[k, j] * (count - 2 * depths[i] * probability)
            for a in range(k):
                for b in range(a + 1):
                    first = second = 0.0
                    for j in range(size):
                        product = scratch[a, j] * scratch[b, j]
                        first += scratch[k, j] * product
                        second += scratch[k + 1, j] * product
                    sums[0, i, a, b] += first
                    sums[1, i, a, b] += second
