"""Each sample's posterior over its memberships, given the topics.

It is Laplace's approximation in the square roots of the memberships, which lie on a sphere. On that scale the noise
has nearly the same size everywhere, and the likelihood of an absent topic, exp(−sγ), is exactly normal. A root that
falls below zero counts as zero, so an interval can reach 0 and 1.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .._parallel import map_threads
from ..counts import CHUNK_SIZE, Counts, read_rows
from ..model import Mixture, TopicModel
from ..simulate.drawing import blocks
from .top_features import WEIGHT_FLOOR

SMALLEST_PSEUDO_COUNT = 0.01


@dataclass(frozen=True)
class Posterior:
    """The posteriors of some samples of one batch."""

    places: np.ndarray  # the samples' positions in the counts
    modes: np.ndarray  # samples × K
    factors: np.ndarray  # for each sample, an F such that F Fᵀ is the covariance of its memberships' roots


def posteriors(model: TopicModel, counts: Counts, rows: np.ndarray, threads: int | None) -> Iterator[Posterior]:
    """One pass over ``counts``, which hold the model's samples at the positions ``rows``."""
    from ..fitting.inference import infer_memberships

    # The curvature is right only at the mode under a pseudo-count, which other tools' memberships are not.
    at_mode = model.record is not None and model.alpha >= SMALLEST_PSEUDO_COUNT
    alpha = max(model.alpha, SMALLEST_PSEUDO_COUNT)

    def solve(part: tuple[int, Mixture, sparse.csr_array]) -> Posterior:
        first, mixture, matrix = part
        topics = np.maximum(mixture.topics, WEIGHT_FLOOR)
        modes = mixture.memberships if at_mode else infer_memberships(matrix, topics, alpha)
        return Posterior(first + mixture.places, modes, _factors(matrix, modes, topics, alpha))

    def parts() -> Iterator[tuple[int, Mixture, sparse.csr_array]]:
        for span, chunk in counts.chunks(CHUNK_SIZE // 4):  # small, as every thread holds a few
            for block in blocks(chunk.shape[0], 4 * model.k**2):
                matrix = read_rows(chunk, block)
                for mixture in model.mixtures(rows[span][block]):
                    whole = len(mixture.places) == matrix.shape[0]
                    yield span.start + block.start, mixture, matrix if whole else matrix[mixture.places]

    return map_threads(solve, parts(), threads)


def draw_memberships(memberships: np.ndarray, factors: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """``n`` posterior draws, as draws × samples × topics."""
    noise = factors @ rng.standard_normal((*memberships.shape, n))
    drawn = np.maximum(np.sqrt(memberships) + noise.transpose(2, 0, 1), 0) ** 2 + WEIGHT_FLOOR
    return drawn / drawn.sum(axis=2, keepdims=True)


def _factors(matrix: sparse.csr_array, modes: np.ndarray, topics: np.ndarray, alpha: float) -> np.ndarray:
    from ..fitting.kernels.packing import plain_indices
    from ._curvature import BATCH, fill_information

    n, k = modes.shape
    modes, weights = np.maximum(modes, WEIGHT_FLOOR, order="C"), np.ascontiguousarray(topics.T)
    precision = np.zeros((n, k, k))
    fill_information(
        *plain_indices(matrix), matrix.data.astype(float), modes, weights, np.empty((k + 1, BATCH)), precision
    )
    roots = np.sqrt(modes)
    precision *= 4 * roots[:, :, None] * roots[:, None, :]
    # At the mode the likelihood's slope in γ is −α/γ. That slope and the prior each add 2α/γ to the roots' curvature.
    precision[:, range(k), range(k)] += 4 * alpha / modes
    free = np.linalg.inv(np.linalg.cholesky(precision)).mT
    # The memberships sum to 1, so remove the direction that leaves the sphere.
    outward = free.mT @ roots[:, :, None]
    return free - (free @ outward) * (outward / (outward**2).sum(axis=1, keepdims=True)).mT
