"""Weighted regression with confounders, and one coefficient's cluster-robust standard error.

The error is Bell and McCaffrey's (2002) bias-reduced one, with their degrees of freedom. It is linear in the response
up to the last step, so one design serves every topic of every model.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._level_sums import indicator

_TINY = 1e-9


class Adjustment:
    """The terms that a regression adjusts for, as orthonormal bases over rows that are scaled by √weight.

    ``confounders`` hold floats for a quantity and whole numbers for levels. Each level of ``intercepts``, by default
    the confounder with the most levels, has its own intercept. That basis is sparse, so its levels cost nothing.
    """

    def __init__(self, confounders: list[np.ndarray], weights: np.ndarray, intercepts: np.ndarray | None = None):
        if intercepts is None:
            factors = [values for values in confounders if values.dtype.kind != "f"]
            intercepts = max(factors, key=lambda codes: len(np.unique(codes)), default=np.zeros(len(weights), int))
        self.weights, self.scale = weights, np.sqrt(weights)
        self.intercepts: np.ndarray = pd.factorize(intercepts)[0]
        self.bases: list[Any] = [_level_basis(self.intercepts, weights)]
        self.loadings = self.bases[0].data  # each row's one value in that basis
        if others := [values for values in confounders if values is not intercepts]:
            self.bases.append(
                self.basis_of(sparse.hstack([sparse.csr_array(self.terms(each)) for each in others], "csr"))
            )

    def residuals(self, scaled: np.ndarray) -> np.ndarray:
        for basis in self.bases:
            scaled = scaled - basis @ (basis.T @ scaled)
        return scaled

    def terms(self, values: np.ndarray) -> Any:
        """Scaled columns of length 1: one for each quantity, or a sparse one for each level."""
        if values.dtype.kind != "f":
            return _level_basis(pd.factorize(values)[0], self.weights)
        columns = (values - values[0]).reshape(len(values), -1)
        columns = columns / np.maximum(np.abs(columns).max(axis=0), 1e-300) * self.scale[:, None]
        return columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-300)

    def basis_of(self, terms: Any) -> np.ndarray:
        """An orthonormal basis for what these terms add to the others."""
        overlaps = [_dense(basis.T @ terms) for basis in self.bases]
        variances, directions = np.linalg.eigh(_dense(terms.T @ terms) - sum(each.T @ each for each in overlaps))
        kept = variances > 1e-10
        return self.residuals(terms @ (directions[:, kept] / np.sqrt(variances[kept])))


def _level_basis(codes: np.ndarray, weights: np.ndarray) -> sparse.csr_array:
    return indicator(codes, codes.max() + 1, np.sqrt(weights / np.bincount(codes, weights)[codes])).T


def _dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


@dataclass(frozen=True)
class Coefficient:
    adjustment: Adjustment
    term: np.ndarray  # what the adjustment leaves of the scaled term
    scorer: Any  # sparse, clusters × rows; gives each cluster's part of the coefficient from the residuals
    leverages: np.ndarray  # each cluster's expected part of the variance, were all equally noisy
    freedom: float

    def estimate(self, response: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coefficient and its standard error for each column."""
        scale, estimator = self.adjustment.scale, self.term / (self.term @ self.term)
        left = self.adjustment.residuals(response * scale[:, None])
        effect = estimator @ left
        squares = (self.scorer @ left - np.outer(self.scorer @ self.term, effect)) ** 2
        informative = self.leverages > _TINY * self.leverages.max()
        pooled = (squares[informative] / self.leverages[informative, None]).mean(axis=0) * self.leverages.sum()
        # Memberships are skewed: a small group that happens to lack a topic has almost no spread of its own, and
        # would seem to differ for certain. So the variance is never taken below the pooled one.
        error = np.sqrt(np.maximum(squares.sum(axis=0), pooled))
        # Rounding error is no evidence: a constant membership has an effect and an error that are both about 0.
        rounding = 1e-12 * np.abs(estimator) @ scale
        return np.where(np.abs(effect) > rounding, effect, 0), np.maximum(error, rounding)


def coefficient(term: np.ndarray, adjustment: Adjustment, clusters: np.ndarray) -> Coefficient | None:
    """Prepare the coefficient of ``term``, or None where the adjustment leaves nothing of it."""
    direction = adjustment.basis_of(adjustment.terms(term))
    if not direction.size:
        return None
    left = direction[:, 0] * (direction[:, 0] @ ((term - term[0]) * adjustment.scale))
    estimator, dense = left / (left @ left), np.column_stack([*adjustment.bases[1:], direction])
    adjusted = _undo_shrinkage(estimator, adjustment, dense, clusters)
    scorer = indicator(clusters, clusters.max() + 1, adjusted)
    explained = [scorer @ adjustment.bases[0], scorer @ dense]
    total, fitted = np.bincount(clusters, adjusted**2), sum((part**2).sum(axis=1) for part in explained)
    crossed = sum(((first.T @ second) ** 2).sum() for first in explained for second in explained)
    # A cluster that the design fits exactly shows none of its noise, so no standard error is valid.
    complete = (total - fitted).sum() > 0.99 * (estimator**2).sum()
    freedom = (total - fitted).sum() ** 2 / (total @ total - 2 * total @ fitted + crossed) if complete else 0.0
    return Coefficient(adjustment, left, scorer, np.bincount(clusters, estimator**2), freedom)


def _undo_shrinkage(
    estimator: np.ndarray, adjustment: Adjustment, dense: np.ndarray, clusters: np.ndarray
) -> np.ndarray:
    """Apply (I − H_gg)^(−1/2) within each cluster: fitting shrinks a cluster's residuals by its leverage."""

    def inflation(leverage: np.ndarray) -> np.ndarray:
        return np.where(leverage < 1 - _TINY, 1 / np.sqrt(np.maximum(1 - leverage, _TINY)), 0)

    sizes = np.bincount(clusters)
    if sizes.max() == 1:
        return estimator * inflation(adjustment.loadings**2 + (dense**2).sum(axis=1))
    # A cluster needs only the intercepts that occur in it, so number them afresh in each.
    n_intercepts = adjustment.intercepts.max() + 1
    pairs, pair = np.unique(clusters * n_intercepts + adjustment.intercepts, return_inverse=True)
    local = pair - np.searchsorted(pairs, clusters * n_intercepts)
    adjusted, order, starts = np.empty_like(estimator), np.argsort(clusters, kind="stable"), sizes.cumsum() - sizes
    for size in np.unique(sizes):
        rows = order[starts[sizes == size, None] + np.arange(size)]
        own = (local[rows, None] == np.arange(local[rows].max() + 1)) * adjustment.loadings[rows, None]
        basis = np.concatenate([own, dense[rows]], axis=2)
        if size < basis.shape[2]:
            leverages, directions = np.linalg.eigh(basis @ basis.mT)
        else:
            directions, values, _ = np.linalg.svd(basis, full_matrices=False)
            leverages = values**2
        along = np.einsum("csd,cs->cd", directions, estimator[rows]) * inflation(leverages)
        adjusted[rows] = np.einsum("csd,cd->cs", directions, along)
    return adjusted
