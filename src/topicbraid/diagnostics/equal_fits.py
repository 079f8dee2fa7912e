"""Other topics that fit the counts as well as the model's, and the memberships that go with them.

Topics can move apart, with every sample's expected counts unchanged, until one of their weights reaches zero. They can
move together until one of the memberships does. Where samples are well mixed, the two limits lie far apart.
"""

from dataclasses import dataclass

import numpy as np

from ..model import TopicModel
from .posterior import angles, from_angles
from .top_features import WEIGHT_FLOOR

STANDARD_ERRORS = 3  # the allowance for noise, in finding the least of many ratios


@dataclass(frozen=True)
class EqualFits:
    """The two limits, each as the K × K matrix that turns the model's memberships into its own."""

    apart: np.ndarray
    together: np.ndarray

    def shifts(self, memberships: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far down and up each membership moves between the limits."""
        moves = [memberships @ limit - memberships for limit in (self.apart, self.together)]
        return np.maximum(-np.minimum(*moves), 0), np.maximum(np.maximum(*moves), 0)

    def sideways(self, memberships: np.ndarray) -> np.ndarray:
        """The standard deviation from pairs of topics going unequal parts of the way, each part being uniform."""
        squares = (self.apart - self.together) ** 2 * (1 - np.eye(len(self.apart)))
        return np.sqrt(memberships**2 @ (squares + np.diag(squares.sum(axis=1))) / 12)


def equal_fits(model: TopicModel, depths: np.ndarray, spread: np.ndarray, dispersion: float) -> EqualFits:
    """``spread`` holds the standard deviations of arcsin √γ. ``dispersion`` multiplies the variance of counts."""
    # Only the samples that the topics were fitted to limit how close they can come.
    together = np.eye(model.k) if model.record is None else _together(model.memberships.to_numpy(), spread)
    return EqualFits(_apart(model, depths, dispersion), together)


def _apart(model: TopicModel, depths: np.ndarray, dispersion: float) -> np.ndarray:
    """Topic l holds as much of topic k as the least ratio of their weights allows. Hand that part back to k."""
    from scipy.optimize import nnls

    topics = model.require_topics("the uncertainty of memberships").to_numpy()
    topics = np.maximum(topics[:, topics.any(axis=0)], WEIGHT_FLOOR)
    bounds = topics + STANDARD_ERRORS * np.sqrt(dispersion * _weight_variances(model, depths) @ topics)
    held = np.array([_least_ratios(own, bound, topics) for own, bound in zip(topics, bounds, strict=True)]).clip(max=1)
    # Each topic is a mixture of the outer ones, so the parts in its row must sum to 1.
    parts = held * np.maximum(nnls(held, np.ones(model.k))[0], 1e-9)
    return parts / parts.sum(axis=1, keepdims=True)


def _weight_variances(model: TopicModel, depths: np.ndarray) -> np.ndarray:
    """V such that V @ topics is the variance of each weight, as a regression of proportions on the memberships."""
    memberships, weights = model.memberships.to_numpy(), model.sample_weights * depths
    weighted = memberships * weights[:, None]
    coefficients = weighted @ np.linalg.pinv(weighted.T @ memberships, hermitian=True)
    return (coefficients**2 / np.maximum(depths, 1)[:, None]).T @ memberships


def _together(memberships: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Take away the membership of each topic that every sample has, and share it among all the topics."""
    floors = np.empty(memberships.shape[1])
    for at, (own, errors) in enumerate(zip(memberships.T, spread.T, strict=True)):
        bound = from_angles(angles(own) + STANDARD_ERRORS * errors)
        floors[at] = _least_ratios(own, bound, np.ones((1, len(own)))).item()
    floors *= min(1, 0.99 / max(floors.sum(), 1e-300))  # samples that are all alike leave nothing else
    return (np.eye(len(floors)) - floors) / (1 - floors.sum())


def _least_ratios(values: np.ndarray, bounds: np.ndarray, references: np.ndarray) -> np.ndarray:
    """The least true ratio of noisy ``values`` to each row of ``references``, given their upper confidence bounds.

    The least ratio seen would be too low. So pool all whose ratio is under the least of the bounds' ratios.
    """
    least = values / references <= (bounds / references).min(axis=1, keepdims=True) * (1 + 1e-9)
    return least @ values / (least * references).sum(axis=1)
