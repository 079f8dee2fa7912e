"""How far counting noise leaves each membership uncertain.

The approximation is Laplace's, in the square roots of the memberships, which lie on a sphere. There the noise has
nearly the same size everywhere, and the likelihood of an absent topic, exp(−sγ), is exactly normal. A root that falls
below zero counts as zero, so an interval can reach 0 and 1.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri

from .._parallel import map_threads, serial_blas
from ..counts import CHUNK_SIZE, Counts, CountsLike, read_rows
from ..model import TopicModel, check_model
from ..simulate.drawing import blocks
from ._arguments import check_level
from .top_features import WEIGHT_FLOOR

SMALLEST_PSEUDO_COUNT = 0.01


@dataclass(frozen=True)
class Errors:
    """Standard deviations of the memberships' angles."""

    noise: np.ndarray  # samples × topics, given the topics; independent from sample to sample
    shared: float  # the error in the topics, which moves all samples together, as a multiple of the noise

    def ends(self, model: TopicModel, level: float, rows: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        memberships, z = model.memberships.to_numpy()[rows], ndtri((1 + level) / 2)
        centres, reach = angles(memberships), z * np.hypot(1, self.shared) * self.noise[rows]
        low, high = (np.sin(np.clip(end, 0, np.pi / 2)) ** 2 for end in (centres - reach, centres + reach))
        gaps = z * _edge_gaps(model)
        down = np.hypot(memberships - low, memberships * (gaps.sum() - gaps))
        up = np.hypot(high - memberships, (1 - memberships) * gaps)
        return np.maximum(memberships - down, 0), np.minimum(memberships + up, 1)


def _edge_gaps(model: TopicModel) -> np.ndarray:
    """How much more of each topic every sample may hold than the fit gave it, however deep the counts.

    The fit draws the topics in until about K samples have none of each. As for the end of any range, the distance to
    the next sample estimates how far beyond them the true edge lies.
    """
    if model.record is None:
        return np.zeros(model.k)
    rank = min(model.k, (len(model.memberships) - 1) // 4)
    return np.array([np.partition(column, rank)[rank] - column.min() for column in model.memberships.to_numpy().T])


def membership_intervals(
    model: TopicModel, counts: CountsLike, *, level: float = 0.9, rng: int = 0, threads: int | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Posterior intervals for every membership.

    They hold counting noise, with an allowance for the error that it leaves in the topics. They take K as right.

    Parameters
    ----------
    model : TopicModel
    counts : AnnData, DataFrame or array
        The counts that the model was fitted to.
    level : float, default 0.9
    rng : int
        Has no effect on the result: the quantiles are worked out exactly, with no draws.
    threads : int, optional

    Returns
    -------
    low, high : DataFrame of shape (n_samples, k)
    """
    check_model(model)
    check_level(level)
    memberships = model.memberships
    ends = membership_errors(model, model.match(counts), threads).ends(model, level, slice(None))
    low, high = (pd.DataFrame(end, index=memberships.index, columns=memberships.columns) for end in ends)
    return low, high


def angles(memberships: np.ndarray | float) -> np.ndarray:
    """The scale on which a membership's posterior is close to normal."""
    return np.arcsin(np.sqrt(np.clip(memberships, 0, 1)))


@serial_blas()
def membership_errors(model: TopicModel, counts: Counts, threads: int | None) -> Errors:
    """``counts`` must be matched to the model."""
    noise = np.zeros(model.memberships.shape)
    if model.k > 1:
        for rows, modes, factors in root_factors(model, counts, model.memberships.to_numpy(), threads):
            noise[rows] = np.sqrt(np.einsum("ikl,ikl->ik", factors, factors) / np.maximum(1 - modes, 1e-15))
    # A weight cannot fall below zero, so each feature's noise nudges the fitted topics towards each other, by an
    # amount that grows as the root of its frequency. Only the samples push back. The 3 comes from simulations.
    return Errors(noise, float(np.sqrt(counts.frequencies).sum() / np.sqrt(3 * len(noise))))


def draw_memberships(memberships: np.ndarray, factors: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """``n`` posterior draws, as draws × samples × topics."""
    noise = factors @ rng.standard_normal((*memberships.shape, n))
    drawn = np.maximum(np.sqrt(memberships) + noise.transpose(2, 0, 1), 0) ** 2 + WEIGHT_FLOOR
    return drawn / drawn.sum(axis=2, keepdims=True)


def root_factors(
    model: TopicModel, counts: Counts, memberships: np.ndarray, threads: int | None
) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """Yield rows, their modes, and for each an F such that F Fᵀ is the covariance of its memberships' roots."""
    from ..fitting.inference import infer_memberships

    topics = np.maximum(model.require_topics("the uncertainty of memberships").to_numpy(), WEIGHT_FLOOR)
    weights = np.ascontiguousarray(topics.T)
    # The curvature is right only at the mode under a pseudo-count, which other tools' memberships are not.
    at_mode = model.record is not None and model.alpha >= SMALLEST_PSEUDO_COUNT
    alpha = max(model.alpha, SMALLEST_PSEUDO_COUNT)

    def solve(part: tuple[slice, sparse.csr_array]) -> tuple[slice, np.ndarray, np.ndarray]:
        rows, matrix = part
        modes = memberships[rows] if at_mode else infer_memberships(matrix, topics, alpha)
        return rows, modes, _factors(matrix, modes, weights, alpha)

    def parts() -> Iterator[tuple[slice, sparse.csr_array]]:
        for span, chunk in counts.chunks(CHUNK_SIZE // 4):  # small, as every thread holds a few
            for block in blocks(chunk.shape[0], 4 * model.k**2):
                inside = slice(block.start, min(block.stop, chunk.shape[0]))
                yield slice(span.start + inside.start, span.start + inside.stop), read_rows(chunk, inside)

    return map_threads(solve, parts(), threads)


def _factors(matrix: sparse.csr_array, modes: np.ndarray, weights: np.ndarray, alpha: float) -> np.ndarray:
    from ._curvature import BATCH, fill_information

    n, k = modes.shape
    modes = np.maximum(modes, WEIGHT_FLOOR, order="C")
    precision = np.zeros((n, k, k))
    indptr, indices, data = matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data.astype(float)
    fill_information(indptr, indices, data, modes, weights, np.empty((k + 1, BATCH)), precision)
    roots = np.sqrt(modes)
    precision *= 4 * roots[:, :, None] * roots[:, None, :]
    # At the mode, α/γ is how steeply the likelihood falls with more of a topic; the prior curves as much again.
    precision[:, range(k), range(k)] += 4 * alpha / modes
    free = np.linalg.inv(np.linalg.cholesky(precision)).mT
    # Condition on staying on the sphere.
    outward = free.mT @ roots[:, :, None]
    return free - (free @ outward) * (outward / (outward**2).sum(axis=1, keepdims=True)).mT
