"""From each feature's weights in the topics and their covariance to fold changes, intervals and tests."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

ROOT = 3  # the cube root of a Poisson rate is close to normal even for a few counts, and its logarithm is not
PRIOR_SPREAD = np.log(2)  # the standard deviation of the normal prior that shrinks a log fold change: twofold
MOST_KNOWN = 0.5  # of a variance over subjects, since a few subjects may by chance show too little spread
LEAK = 0.25  # of a third topic's excess over both, which fitted memberships may pass on to either
TIE_WIDTH = 2  # the gap, in standard errors, at which a rival counts as 1/e of a tie
INNER_GAIN, MOST_TIED = 1.5, 3  # set so that intervals stay near their level, with ties and without


@dataclass(frozen=True)
class Regressions:
    """The fits of a run of features. Each array has a row a feature, and then one or two axes of topics."""

    weights: np.ndarray  # β
    covariances: list[np.ndarray]  # of log β: Poisson, robust over samples and, with subjects, clustered by them
    support: np.ndarray  # the effective number of samples that hold the feature's counts in the topic
    subject_support: np.ndarray | None  # the same for subjects


class FoldChanges(NamedTuple):
    """Arrays of features × topics."""

    estimate: np.ndarray  # log2, shrunk
    low: np.ndarray
    high: np.ndarray
    p_value: np.ndarray
    is_above: np.ndarray  # whether the topic's weight is above those of all its rivals
    other: np.ndarray  # the topic that it is compared with
    weight: np.ndarray
    support: np.ndarray


def fold_changes(
    fits: Regressions, against: str | int, shares: np.ndarray, n_subjects: np.ndarray | None, level: float
) -> FoldChanges:
    """``n_subjects`` is each topic's effective number of subjects, or None for claims about these subjects only."""
    pairs = _pair_up(fits, against, shares, n_subjects)
    nearest = np.abs(pairs.change).argmin(axis=2)[..., None]
    # A topic differs from its nearest only if it differs from each of the others, so the weakest evidence counts.
    evidence = pairs.z(pairs.leak)
    weakest = evidence.argmin(axis=2)[..., None]
    tested, shown = pairs.pick(weakest), pairs.pick(nearest)
    p_value = np.minimum(2 * stdtr(tested.freedom, -tested.z(tested.leak)), 1)
    size, sign = np.abs(shown.change), np.where(shown.change < 0, -1, 1)
    inner, outer = _reaches_of_nearest(shown, pairs.n_tied(shown), level)
    # Only the part of the change that its 95% interval leaves in doubt is shrunk.
    doubt = shown.reaches(_quantiles(shown.freedom, 0.95))[0]
    estimate = size - np.minimum(size, doubt) * doubt**2 / (doubt**2 + (1.96 * PRIOR_SPREAD) ** 2)
    ends = np.sort([sign * np.minimum(size - inner, estimate), sign * (size + outer)], axis=0) / np.log(2)
    estimate, is_above = sign * estimate / np.log(2), pairs.change.min(axis=2) > 0
    return FoldChanges(estimate, ends[0], ends[1], p_value, is_above, shown.other, fits.weights, fits.support)


class _Pairs(NamedTuple):
    """Each topic beside each of its rivals, as arrays of features × topics × rivals."""

    change: np.ndarray  # the natural logarithm of the topic's weight over the rival's
    higher: np.ndarray  # the variance of the logarithm of the higher weight
    lower: np.ndarray
    covariance: np.ndarray
    freedom: np.ndarray
    leak: np.ndarray  # the size of change that is no evidence
    other: np.ndarray

    def pick(self, rivals: np.ndarray) -> "_Pairs":
        return _Pairs(*(np.take_along_axis(values, rivals, axis=2)[..., 0] for values in self))

    def n_tied(self, nearest: "_Pairs") -> np.ndarray:
        """How many rivals are as near as the nearest, within their errors. One that is in doubt counts in part."""
        gaps = np.abs(self.change) - np.abs(nearest.change)[..., None]
        variances = self.higher - 2 * self.covariance + self.lower
        return np.exp(-(gaps**2) / (TIE_WIDTH**2 * variances)).sum(axis=2)

    def z(self, null: np.ndarray) -> np.ndarray:
        """The evidence that the change is larger in size than ``null``, by Fieller's method on the cube roots."""
        ratio = np.exp(np.minimum(null - np.abs(self.change), 0) / ROOT)
        return ROOT * (1 - ratio) / np.sqrt(self.higher - 2 * ratio * self.covariance + ratio**2 * self.lower)

    def reaches(self, quantile: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far the interval reaches towards no change, and away from it.

        Each end is Fieller's, unless that of the logarithm is nearer: Fieller's is infinite where a weight may be 0.
        """
        plain = quantile * np.sqrt(self.higher - 2 * self.covariance + self.lower)
        high, low, cross = (1 - (quantile / ROOT) ** 2 * part for part in (self.higher, self.lower, self.covariance))
        with np.errstate(invalid="ignore", divide="ignore"):
            larger_root = cross + np.sqrt(cross**2 - high * low)
            ends = [np.where(side > 0, ROOT * np.log(larger_root / side), np.inf) for side in (high, low)]
        return np.fmin(ends[0], plain), np.fmin(ends[1], plain)


def _reaches_of_nearest(nearest: _Pairs, n_tied: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
    """The nearest of several tied rivals is too near by chance, so both ends move away from no change.

    The outer end has Šidák's correction. With one rival, both have the usual level.
    """
    stretch = _quantiles(nearest.freedom, level) / ndtri((1 + level) / 2)  # of Student's over the normal quantile
    powers = 1 + INNER_GAIN * (np.minimum(n_tied, MOST_TIED) - 1), 1 / n_tied
    inner, outer = (stretch * ndtri((1 + level**power) / 2) for power in powers)
    return nearest.reaches(inner)[0], nearest.reaches(outer)[1]


def _pair_up(fits: Regressions, against: str | int, shares: np.ndarray, n_subjects: np.ndarray | None) -> _Pairs:
    weights, k = fits.weights, fits.weights.shape[1]
    own, topics, spread = weights[..., None], np.arange(k)[:, None], np.array(fits.covariances)
    own_variance = spread[:, :, topics, topics]
    if against == "rest":
        mixing = (1 - np.eye(k)) * np.maximum(shares, 1e-12)
        parts = mixing / mixing.sum(axis=1, keepdims=True) * weights[:, None]
        rival, other = parts.sum(axis=2, keepdims=True), parts.argmax(axis=2, keepdims=True)
        gradient = parts / rival
        rival_variance, covariance = (
            (each * gradient).sum(axis=3, keepdims=True) for each in (gradient @ spread, spread)
        )
        leak = np.zeros_like(rival)
    else:
        # A topic is never its own rival. The row of a topic that is named is dropped later, and any rival will do.
        other = (topics + np.arange(1, k)) % k if against == "nearest" else (against + (topics == against)) % k
        rival, rival_variance, covariance = weights[:, other], spread[:, :, other, other], spread[:, :, topics, other]
        excess = weights.max(axis=1)[:, None, None] / np.maximum(own, rival) - 1
        leak = -np.log(np.maximum(1 - LEAK * excess, 1e-300))
    other, rises = np.broadcast_to(other, rival.shape), own > rival
    # Of the estimates of the covariance, take the one that is least sure of the difference between the cube roots.
    ratio = (own / rival) ** (1 / ROOT)
    variances = ratio * own_variance - 2 * covariance + rival_variance / ratio
    largest = variances.argmax(axis=0)[None]
    mine, theirs, covariance = (
        np.take_along_axis(each, largest, axis=0)[0] for each in (own_variance, rival_variance, covariance)
    )
    # A robust variance is known only as well as the units that hold the higher side's counts.
    holder = np.arange(len(weights))[:, None, None], np.where(rises, topics, other)
    if n_subjects is None or fits.subject_support is None:
        units, known = fits.support[holder], variances[0] / variances.max(axis=0)
    else:
        units = np.minimum(fits.subject_support[holder], np.minimum(n_subjects[topics], n_subjects[other]))
        known = np.minimum(variances[:2].max(axis=0) / variances.max(axis=0), MOST_KNOWN)
    # Satterthwaite's rule allows for the part that is known far better: counting noise, or the spread among samples.
    freedom = np.maximum(units - 1, 1) / np.maximum(1 - known, 1e-3) ** 2
    parts = np.array([np.where(rises, mine, theirs), np.where(rises, theirs, mine), covariance]) * (1 + 1 / freedom)
    return _Pairs(np.log(own / rival), parts[0], parts[1], parts[2], freedom, leak, other)


def _quantiles(freedom: np.ndarray, level: float) -> np.ndarray:
    return np.interp(1 / freedom, *_quantile_table(level))


@cache
def _quantile_table(level: float) -> tuple[np.ndarray, np.ndarray]:
    """Student's quantile is slow to compute, and smooth in 1 / freedom."""
    inverses = np.linspace(1e-9, 1, 1000)
    return inverses, stdtrit(1 / inverses, (1 + level) / 2)
