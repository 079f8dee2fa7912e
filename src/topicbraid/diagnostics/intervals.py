"""Intervals for the memberships."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from .._parallel import serial_blas
from ..counts import Counts, CountsLike
from ..model import TopicModel, check_model
from ._arguments import check_level
from .posterior import posteriors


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

    The fit moves the topics together until about K samples have none of each. The gap to the next sample estimates
    how far beyond those samples the true zero lies, as it would for the end of a uniform range.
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
        for part in posteriors(model, counts, np.arange(len(noise)), threads):
            variances = np.einsum("ikl,ikl->ik", part.factors, part.factors)
            noise[part.places] = np.sqrt(variances / np.maximum(1 - part.modes, 1e-15))
    # Weights cannot be negative, so noise biases the fitted topics towards each other: more so with many features, and
    # less with many samples. The 3 was set by simulation.
    return Errors(noise, float(np.sqrt(counts.frequencies).sum() / np.sqrt(3 * len(noise))))
