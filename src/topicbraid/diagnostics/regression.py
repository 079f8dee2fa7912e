"""One coefficient of a weighted regression, with a cluster-robust standard error.

The error is Bell and McCaffrey's (2002) bias-reduced one, with their degrees of freedom.
It is linear in the response up to the last step, so one design serves every topic of every model.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import orth

from ._arguments import indicator

_TINY = 1e-9


@dataclass(frozen=True)
class Coefficient:
    estimator: np.ndarray  # its product with the response is the coefficient
    projector: np.ndarray  # samples × terms; gives the response's coordinates in the design
    scorer: sparse.csc_array  # clusters × samples; gives each cluster's part of the coefficient
    explained: np.ndarray  # clusters × terms; what the design explains of those parts
    leverages: np.ndarray  # each cluster's expected part of the variance, were all equally noisy
    freedom: float

    def estimate(self, response: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coefficient and its standard error for each column."""
        squares = (self.scorer @ response - self.explained @ (self.projector.T @ response)) ** 2
        informative = self.leverages > _TINY * self.leverages.max()
        pooled = (squares[informative] / self.leverages[informative, None]).mean(axis=0) * self.leverages.sum()
        # Memberships are skewed: a small group that happens to lack a topic has almost no spread of its own, and
        # would seem to differ for certain. So the variance is never taken below the pooled one.
        return self.estimator @ response, np.sqrt(np.maximum(squares.sum(axis=0), pooled))


def coefficient(
    term: np.ndarray, others: np.ndarray, weights: np.ndarray, clusters: np.ndarray, within: bool
) -> Coefficient | None:
    """Prepare the coefficient of ``term``, or None where the other terms leave nothing of it.

    ``clusters`` numbers the samples from 0. There is one intercept, or with ``within`` one for each cluster.
    """
    n_clusters, scale = clusters.max() + 1, np.sqrt(weights)
    design = np.column_stack([others, term])
    design = design - weights @ design / weights.sum()
    units = np.maximum(np.abs(design).max(axis=0), 1e-300)
    design /= units
    if within:
        summing = indicator(clusters, n_clusters, weights)
        design -= (summing @ design / summing.sum(axis=1)[:, None])[clusters]
    design[np.abs(design) < _TINY] = 0
    design *= scale[:, None]
    basis = orth(np.column_stack([design[:, :-1], scale]), rcond=_TINY)
    left = design[:, -1] - basis @ (basis.T @ design[:, -1])
    size = np.linalg.norm(left)
    if size <= 1e-6 * np.linalg.norm(design[:, -1]):
        return None
    basis, estimator = np.column_stack([basis, left / size]), left / size**2 / units[-1]
    adjusted = _undo_shrinkage(estimator, basis, clusters)
    explained = indicator(clusters, n_clusters, adjusted) @ basis
    total, fitted = np.bincount(clusters, adjusted**2), (explained**2).sum(axis=1)
    spread = (total**2).sum() - 2 * total @ fitted + ((explained.T @ explained) ** 2).sum()
    # A cluster that the design fits exactly shows none of its noise, so no standard error is valid.
    complete = (total - fitted).sum() > 0.99 * (estimator**2).sum()
    return Coefficient(
        estimator * scale,
        basis * scale[:, None],
        indicator(clusters, n_clusters, adjusted * scale),
        explained,
        np.bincount(clusters, estimator**2),
        (total - fitted).sum() ** 2 / spread if complete else 0.0,
    )


def _undo_shrinkage(estimator: np.ndarray, basis: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Apply (I − H_gg)^(−1/2) within each cluster: fitting shrinks a cluster's residuals by its leverage."""

    def inflation(leverage: np.ndarray) -> np.ndarray:
        return np.where(leverage < 1 - _TINY, 1 / np.sqrt(np.maximum(1 - leverage, _TINY)), 0)

    sizes = np.bincount(clusters)
    if sizes.max() == 1:
        return estimator * inflation((basis**2).sum(axis=1))
    adjusted, order, starts = np.empty_like(estimator), np.argsort(clusters, kind="stable"), sizes.cumsum() - sizes
    for size in np.unique(sizes):
        rows = order[starts[sizes == size, None] + np.arange(size)]
        directions, values, _ = np.linalg.svd(basis[rows], full_matrices=False)
        along = np.einsum("csd,cs->cd", directions, estimator[rows]) * inflation(values**2)
        adjusted[rows] = np.einsum("csd,cd->cs", directions, along)
    return adjusted
