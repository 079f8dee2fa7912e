"""How much each count weighs in the fit.

The optimiser fits plain LDA to the weighted counts v_i w_g x_ig / s_bg. Here v caps a sample's depth, w lowers the loud
features, and s is the factor of the sample's batch. `find_weights.weigh` finds all three once, for every K.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from ..model import Correction, TopicModel
from .kernels.packing import Weights, normalised

BACKGROUND = 0.06


@dataclass(frozen=True, eq=False)
class Weighting:
    sample_weights: np.ndarray
    feature_weights: np.ndarray
    correction: Correction | None = None
    balance: bool = False

    @classmethod
    def of(cls, model: TopicModel) -> Self:
        """As the model weighed its samples."""
        return cls(
            model.sample_weights, model.feature_weights, model.correction, bool(model.record and model.record.balance)
        )

    @property
    def is_plain(self) -> bool:
        return bool((self.sample_weights == 1).all() and (self._by_batch == 1).all())

    @property
    def background(self) -> float:
        """The share of all counts that is added to the topics as a prior, in equal parts.

        Correction lowers the weight of many markers. A cell type is then easily fitted as another type's topic plus a
        topic of markers alone, which no cell resembles. This prior keeps the common genes in every topic.
        """
        shifted = self.correction is not None and (self.correction.factors != 1).any()
        return BACKGROUND if self.balance and shifted else 0.0

    @cached_property
    def _by_batch(self) -> np.ndarray:
        factors = 1 if self.correction is None else self.correction.factors
        return np.atleast_2d(self.feature_weights / factors).astype(np.float32, order="C")

    def weights(self, rows: slice | np.ndarray = slice(None)) -> Weights:
        by_row = self.sample_weights[rows]
        codes = np.zeros(len(by_row), np.int64) if self.correction is None else self.correction.codes[rows]
        return Weights(by_row, codes, self._by_batch)

    def apply(self, matrix: sparse.csr_array, rows: slice | np.ndarray = slice(None)) -> sparse.csr_array:
        """Weigh a matrix that holds the samples at these positions. Its stored values keep their order."""
        by_row, batches, by_batch = self.weights(rows)
        return scale_columns(scale_rows(matrix, by_row), batches, by_batch)

    def select(self, rows: np.ndarray | slice, columns: np.ndarray | slice = slice(None)) -> "Weighting":
        own = self.correction
        correction = own and replace(own, codes=own.codes[rows], factors=own.factors[:, columns])
        return Weighting(self.sample_weights[rows], self.feature_weights[columns], correction, self.balance)

    def weighted_topics(self, topics: np.ndarray) -> np.ndarray:
        return normalised(topics * self.feature_weights)


def raw_memberships(memberships: np.ndarray, topics: np.ndarray, feature_weights: np.ndarray) -> np.ndarray:
    """Turn shares of the weighted counts into shares of the raw ones. ``topics`` are over raw counts."""
    return normalised(memberships / (topics * feature_weights).sum(axis=1))


def scale_rows(matrix: sparse.csr_array, weights: np.ndarray) -> sparse.csr_array:
    values = matrix.data * np.repeat(weights, np.diff(matrix.indptr))
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def scale_columns(matrix: sparse.csr_array, batches: np.ndarray, by_batch: np.ndarray) -> sparse.csr_array:
    """Multiply each row by its batch's row of ``by_batch``."""
    places = np.repeat(batches * by_batch.shape[1], np.diff(matrix.indptr)) + matrix.indices
    return sparse.csr_array((matrix.data * by_batch.take(places), matrix.indices, matrix.indptr), matrix.shape)
