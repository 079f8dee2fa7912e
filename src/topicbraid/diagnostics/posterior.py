"""How far a sample's counts fix its memberships, given the topics.

The posterior is Laplace's approximation in the square roots of the memberships, which lie on a sphere. On that scale
the noise has nearly the same size everywhere, and the likelihood of an absent topic, exp(−sγ), is exactly normal. A
root that falls below zero counts as zero, so an interval can reach 0 and 1.
"""

from dataclasses import replace

import numpy as np

from ..model import TopicModel
from .sample_blocks import Block
from .top_features import WEIGHT_FLOOR

SMALLEST_PSEUDO_COUNT = 0.01


class Posterior:
    """The posteriors of a block's samples, on the scale of its batch's topics.

    With ``weighted``, the features weigh as they did in the fit.
    """

    def __init__(self, model: TopicModel, block: Block, *, weighted: bool) -> None:
        from ..fitting.inference import infer_memberships

        self.alpha = max(model.alpha, SMALLEST_PSEUDO_COUNT)
        # The curvature is right only at the mode under a pseudo-count, which other tools' memberships are not.
        if model.record is None or model.alpha < SMALLEST_PSEUDO_COUNT:
            modes = infer_memberships(block.matrix, block.mixture.topics, self.alpha)
            block = Block(block.matrix, replace(block.mixture, memberships=modes, weights=None))
        self.block, self.feature_weights = block, block.mixture.weights if weighted else None
        self.modes = np.maximum(block.mixture.memberships, WEIGHT_FLOOR, order="C")
        self.weighted = self._weigh(block.matrix.data)
        self.precision = self._in_roots(self._information(self.weighted))

    def root_factors(self) -> np.ndarray:
        """For each sample, an F such that F Fᵀ is the covariance of its memberships' roots under counting noise."""
        return _along_sphere(np.linalg.inv(np.linalg.cholesky(self.precision)).mT, np.sqrt(self.modes))

    def angle_variances(self) -> tuple[np.ndarray, np.ndarray]:
        """The variances of arcsin √γ for the model's own memberships: from counting noise, and from the residuals.

        Both are sandwich estimates, which stay right where the features are weighted.
        """
        block, weights = self.block, self.feature_weights
        topics = block.mixture.topics if weights is None else block.mixture.topics * weights
        depths = block.sums(self.weighted) / (self.modes @ topics.sum(axis=1))
        expected = self._weigh(depths.repeat(np.diff(block.matrix.indptr)) * block.probabilities)
        # Σ (x − e)² β βᵀ / p² over all features. Its term in e² is n² β βᵀ, so the zeros need no visit.
        squares = self._information(self.weighted * (self.weighted - 2 * expected))
        residual = self._in_roots(squares + depths[:, None, None] ** 2 * (topics @ topics.T))
        counting = self.precision if weights is None else self._in_roots(self._information(self._weigh(self.weighted)))
        # A batch's factors multiply each membership, so a root's relative error is the same on either scale.
        memberships = block.mixture.corrected(self.modes)
        inverse = np.linalg.inv(self.precision) * np.sqrt(memberships / self.modes)[:, :, None]
        bread, to_angles = _along_sphere(inverse, np.sqrt(memberships)), np.maximum(1 - memberships, 1e-15)
        noise, spread = (np.maximum((bread @ meat * bread).sum(axis=2), 0) / to_angles for meat in (counting, residual))
        return noise, spread

    def _weigh(self, values: np.ndarray) -> np.ndarray:
        return values if self.feature_weights is None else values * self.feature_weights[self.block.matrix.indices]

    def _information(self, values: np.ndarray) -> np.ndarray:
        from ..fitting.kernels.packing import plain_indices
        from ._curvature import BATCH, fill_information

        n, k = self.modes.shape
        lower, scratch, topics = np.zeros((n, k, k)), np.empty((k + 1, BATCH)), self.block.mixture.topics
        fill_information(*plain_indices(self.block.matrix), values, self.modes, topics.T, scratch, lower)
        return lower + np.tril(lower, -1).mT

    def _in_roots(self, information: np.ndarray) -> np.ndarray:
        roots, diagonal = np.sqrt(self.modes), range(self.modes.shape[1])
        scaled = 4 * roots[:, :, None] * information * roots[:, None, :]
        # At the mode the likelihood's slope in γ is −α/γ. That slope and the prior each add 2α/γ to the curvature.
        scaled[:, diagonal, diagonal] += 4 * self.alpha / self.modes
        return scaled


def angles(memberships: np.ndarray | float) -> np.ndarray:
    """The scale on which a membership's posterior is close to normal."""
    return np.arcsin(np.sqrt(np.clip(memberships, 0, 1)))


def from_angles(values: np.ndarray) -> np.ndarray:
    return np.sin(np.clip(values, 0, np.pi / 2)) ** 2


def draw_memberships(memberships: np.ndarray, factors: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """``n`` posterior draws, as draws × samples × topics."""
    noise = factors @ rng.standard_normal((*memberships.shape, n))
    drawn = np.maximum(np.sqrt(memberships) + noise.transpose(2, 0, 1), 0) ** 2 + WEIGHT_FLOOR
    return drawn / drawn.sum(axis=2, keepdims=True)


def _along_sphere(moves: np.ndarray, roots: np.ndarray) -> np.ndarray:
    """The memberships sum to 1, so remove from each column of ``moves`` the part that leaves the sphere."""
    return moves - roots[:, :, None] * (roots[:, None, :] @ moves)
