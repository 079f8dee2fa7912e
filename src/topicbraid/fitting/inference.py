"""Memberships and probabilities for a matrix of counts, with the topics held fixed."""

import numpy as np
from scipy import sparse

from ..model import TopicModel
from .backends.local import Block
from .kernels.em import row_probabilities
from .kernels.packing import aligned_zeros, normalised, pack, padded, plain_indices

SMALLEST_WEIGHT = 1e-18  # a feature that no topic holds then counts equally for all
TOLERANCE = 1e-5


def _weights(topics: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    k = len(topics)
    weights, scale = aligned_zeros(topics.shape[1], padded(k)), aligned_zeros(padded(k))
    weights[:, :k], scale[:k] = np.maximum(topics.T, SMALLEST_WEIGHT), 1
    return weights, scale


def infer_memberships(matrix: sparse.csr_array, topics: np.ndarray, alpha: float) -> np.ndarray:
    """Each row's most probable memberships, found on its own. ``topics`` is K × features."""
    block = Block(pack(matrix), np.ones((matrix.shape[0], len(topics))), alpha)
    block.settle(*_weights(topics), TOLERANCE)
    return normalised(block.memberships())


def probabilities(matrix: sparse.csr_array, memberships: np.ndarray, topics: np.ndarray) -> np.ndarray:
    """The model's probability at each stored value of the matrix, in float64."""
    dense = (np.require(array, np.float64, ["C", "W"]) for array in (memberships, topics.T))
    return row_probabilities(*plain_indices(matrix), *dense)


def model_probabilities(
    model: TopicModel, matrix: sparse.csr_array, rows: slice | np.ndarray = slice(None)
) -> np.ndarray:
    """The same for a matrix that holds the model's samples at these positions, with batch factors included."""
    found = np.empty(matrix.nnz)
    for mixture in model.mixtures(rows):
        if len(mixture.places) == matrix.shape[0]:
            return probabilities(matrix, mixture.memberships, mixture.topics)
        # Selecting rows of a matrix of positions tells where each of their values is stored.
        stored = sparse.csr_array((np.arange(matrix.nnz), matrix.indices, matrix.indptr), matrix.shape)[mixture.places]
        found[stored.data] = probabilities(stored, mixture.memberships, mixture.topics)
    return found
