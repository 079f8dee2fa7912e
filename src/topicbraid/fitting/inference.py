"""Memberships and probabilities for a matrix of counts, with the topics held fixed."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from ..model import Mixture, TopicModel
from .backends.interface import Backend
from .backends.local import SERIAL
from .count_blocks import Table
from .kernels.em import row_probabilities
from .kernels.packing import Weights, aligned_zeros, normalised, pack, padded, plain_indices
from .weighting import Weighting, raw_memberships

SMALLEST_WEIGHT = 1e-18  # a feature that no topic holds then counts equally for all
TOLERANCE, ROUGH_TOLERANCE = 1e-5, 3e-2


def _weights(topics: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    k = len(topics)
    weights, scale = aligned_zeros(topics.shape[1], padded(k)), aligned_zeros(padded(k))
    weights[:, :k], scale[:k] = np.maximum(topics.T, SMALLEST_WEIGHT), 1
    return weights, scale


def infer_memberships(
    matrix: sparse.csr_array,
    topics: np.ndarray,
    alpha: float,
    *,
    weights: Weights | None = None,
    tolerance: float = TOLERANCE,
    backend: Backend = SERIAL,
) -> np.ndarray:
    """Each row's most probable memberships, found on its own. ``topics`` is K × features."""
    n, ones = matrix.shape[0], np.ones(matrix.shape[1])
    table = Table([pack(matrix, None, weights)], [slice(0, n)], np.ones(n), ones, ones, 0.0)
    rows = backend.rows(table, np.ones((n, len(topics))), alpha)
    rows.settle(*_weights(topics), tolerance)
    return normalised(rows.memberships())


def weighted_memberships(
    matrix: sparse.csr_array,
    topics: np.ndarray,
    alpha: float,
    weighting: Weighting,
    rows: slice | np.ndarray = slice(None),
    tolerance: float = TOLERANCE,
) -> np.ndarray:
    """The same under a fit's feature weights and batch factors, for the weighting's samples at these positions."""
    weights = weighting.weights(rows)._replace(by_row=np.ones(matrix.shape[0]))  # the cap does not move a sample's mode
    if (weights.by_batch == 1).all():
        return infer_memberships(matrix, topics, alpha, tolerance=tolerance)
    found = infer_memberships(matrix, weighting.weighted_topics(topics), alpha, weights=weights, tolerance=tolerance)
    found = raw_memberships(found, topics, weighting.feature_weights)
    found[matrix.sum(axis=1) == 0] = 1 / len(topics)
    return found


def model_memberships(
    model: TopicModel, matrix: sparse.csr_array, rows: slice | np.ndarray = slice(None)
) -> np.ndarray:
    """The memberships that the fit would give its samples at these positions, if they had these counts."""
    topics = model.require_topics("finding memberships").to_numpy()
    return weighted_memberships(matrix, topics, model.alpha, Weighting.of(model), rows)


def probabilities(matrix: sparse.csr_array, memberships: np.ndarray, topics: np.ndarray) -> np.ndarray:
    """The model's probability at each stored value of the matrix, in float64."""
    dense = (np.require(array, np.float64, ["C", "W"]) for array in (memberships, topics.T))
    return row_probabilities(*plain_indices(matrix), *dense)


def model_probabilities(
    model: TopicModel, matrix: sparse.csr_array, rows: slice | np.ndarray = slice(None)
) -> np.ndarray:
    """The same for a matrix that holds the model's samples at these positions, with batch factors included."""
    return mixture_probabilities(matrix, model.mixtures(rows))


def mixture_probabilities(matrix: sparse.csr_array, mixtures: Iterable[Mixture]) -> np.ndarray:
    found = np.empty(matrix.nnz)
    for mixture in mixtures:
        if len(mixture.places) == matrix.shape[0]:
            return probabilities(matrix, mixture.memberships, mixture.topics)
        # Selecting rows of a matrix of positions tells where each of their values is stored.
        stored = sparse.csr_array((np.arange(matrix.nnz), matrix.indices, matrix.indptr), matrix.shape)[mixture.places]
        found[stored.data] = probabilities(stored, mixture.memberships, mixture.topics)
    return found
