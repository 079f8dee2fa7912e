"""What sets a topic apart from the others of its model, as a direction that cosines can compare."""

import numpy as np
from scipy.special import betaincinv

ALIKE = 0.5  # the cosine from which two directions count as the same topic
CHANCE = 0.05
MIN_RELATIVE_SHARE = 0.05  # of an even share, 1/K
MIN_PEAK = 0.25  # the membership of some sample, for a topic with less than that share


def residuals(topics: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """Each topic's residual from the nearest affine combination of the others. It is zero for an exact blend.

    Features are first divided by the square root of their frequency, which gives them equal counting noise.
    """
    k, scaled = len(topics), topics / np.sqrt(frequencies)
    centred = scaled - scaled.mean(axis=0)
    gram = centred @ centred.T
    # Each residual is normal to the opposite face of the topics' simplex, as is that row of the pseudo-inverse.
    inverse = np.linalg.inv(gram + 1e-10 * np.vdot(scaled, scaled) * np.eye(k))
    is_blend = (inverse * gram).sum(axis=1) < 1 - 1 / k - 1e-3  # the diagonal of the hat matrix
    normals = inverse @ centred
    squares = np.einsum("ij,ij->i", normals, normals)
    return normals / np.where(is_blend | (squares == 0), np.inf, squares)[:, None]


def nearly_empty(memberships: np.ndarray) -> np.ndarray:
    """Which topics hold so little that the prior shapes them, alike in every fit. Rows need not sum to 1."""
    n, k = memberships.shape
    scale = 1 / (memberships @ np.ones(k, memberships.dtype))
    is_empty = scale @ memberships / n < MIN_RELATIVE_SHARE / k
    is_empty[is_empty] = (memberships[:, is_empty].T * scale).max(axis=1) < MIN_PEAK
    return is_empty


def fitted_directions(assigned: np.ndarray, topics: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """The residuals as unit vectors, or zeros where the counts did not shape them. ``assigned`` is samples × topics.

    Counting noise gives N samples a χ² of about N along any direction, and (√N + √D)² along the best one. A residual
    nearer the first comes from the prior or the start, and two fits could agree on it with no structure in the counts.
    """
    own, (n, k) = residuals(topics, frequencies), assigned.shape
    depths, sizes = assigned @ np.ones(k), np.ones(n) @ assigned
    spread = (1 / depths) @ np.square(assigned, dtype=float) - sizes**2 / depths.sum()
    explained = spread * np.einsum("ij,ij->i", own, own)
    own[(explained < n + np.sqrt(n * len(frequencies))) | nearly_empty(assigned)] = 0
    return unit_rows(own)


def unit_rows(rows: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.divide(rows, lengths, out=np.zeros_like(rows), where=lengths > 0)


def needed_cosine(n_dimensions: int, n_candidates: int) -> float:
    """`ALIKE` or, in few dimensions, what the best of so many random directions exceeds only one time in twenty."""
    # The squared cosine of a random direction follows Beta(1/2, (d − 1)/2), and half of the cosines are negative.
    squared = betaincinv(0.5, max(n_dimensions - 1, 1) / 2, 1 - 2 * CHANCE / n_candidates)
    return max(ALIKE, float(np.sqrt(squared)))
