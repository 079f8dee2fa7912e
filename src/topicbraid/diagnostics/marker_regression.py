"""Regress each feature's counts on the samples' memberships: x_ig ~ Poisson(n_i Σ_k γ_ik β_kg), with γ given.

Every sum over samples is a sum over the non-zero counts plus a term that all features share, so the counts stay sparse.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
from scipy import sparse

from .._parallel import map_threads, stop_if_cancelled
from ..counts import Counts
from ..counts.row_sources import cut_rows
from ..fitting.inference import probabilities
from ..model import TopicModel
from ._curvature import sandwich_sums
from .fold_changes import Regressions

Result = TypeVar("Result")

PSEUDO_COUNT = 0.5  # in each topic, at the feature's overall frequency
LOADED_VALUES = 2**24  # read in one pass over the counts
BLOCK_VALUES = 2**19  # fitted together by one thread
MOST_STEPS = 50
TOLERANCE = 0.01  # of the squared Newton step, in standard errors; the error left after that step is far smaller


@dataclass(frozen=True)
class _Batch:
    """The samples that share batch factors."""

    counts: sparse.csr_array  # features × samples
    exposures: np.ndarray  # samples × K: n_i γ_ik
    factors: np.ndarray  # features × K
    subjects: np.ndarray | None

    def part(self, features: slice | np.ndarray) -> "_Batch":
        return _Batch(self.counts[features], self.exposures, self.factors[features], self.subjects)

    def products(self, weights: np.ndarray) -> np.ndarray:
        """Σ x r rᵀ and Σ x (x − 2μ) r rᵀ over each feature's non-zeros, where r shares a count among the topics."""
        rates = weights * self.factors
        return sandwich_sums(self.counts, rates, self.exposures, np.ones(len(rates))) * _outer(rates)


def regress(
    model: TopicModel,
    counts: Counts,
    rows: np.ndarray,
    sample_weights: np.ndarray,
    subjects: np.ndarray | None,
    summarise: Callable[[Regressions], Result],
    threads: int | None,
) -> Iterator[Result]:
    """Fit the features in order, and yield a summary of each run of them. ``counts`` holds the model's ``rows``."""
    topics, exposures = model.require_topics("markers").to_numpy().T, sample_weights * counts.depths
    n_subjects = 0 if subjects is None else subjects.max() + 1
    n_batches = 1 if model.batches is None else model.batches.nunique()
    bounds = np.minimum(counts.totals, len(rows))
    sizes = np.ceil(bounds * counts.nonzeros.sum() / bounds.sum()).astype(np.int64) + n_batches * model.k

    def load(span: slice) -> list[_Batch]:
        loaded = sparse.vstack([chunk[:, span] for _, chunk in counts.chunks()], format="csr", dtype=float)
        loaded.data *= np.repeat(sample_weights, np.diff(loaded.indptr))
        own = topics[span]
        return [
            _Batch(
                loaded[mixture.places].T.tocsr(),
                np.maximum(mixture.memberships, 1e-12, dtype=float, order="C") * exposures[mixture.places, None],
                np.divide(mixture.topics.T[span], own, out=np.ones(own.shape), where=own > 0),
                None if subjects is None else subjects[mixture.places],
            )
            for mixture in model.mixtures(rows)
        ]

    def fit(batches: list[_Batch], starts: np.ndarray, block: slice) -> Result:
        return summarise(_fit([batch.part(block) for batch in batches], starts[block], n_subjects))

    for span in cut_rows(sizes, LOADED_VALUES):
        blocks = cut_rows(sizes[span] + model.k * (4 * model.k + n_subjects), BLOCK_VALUES)
        yield from map_threads(partial(fit, load(span), topics[span]), blocks, threads)


def _fit(batches: list[_Batch], starts: np.ndarray, n_subjects: int) -> Regressions:
    exposed = np.sum([batch.factors * batch.exposures.sum(axis=0) for batch in batches], axis=0)
    totals = np.sum([batch.counts.sum(axis=1) for batch in batches], axis=0)
    prior = PSEUDO_COUNT * exposed.sum(axis=1, keepdims=True) / (totals[:, None] + PSEUDO_COUNT)
    weights = _maximise(batches, (starts * exposed + PSEUDO_COUNT) / (exposed + prior), exposed + prior)
    k = weights.shape[1]
    information = np.tile(PSEUDO_COUNT * np.eye(k), (len(weights), 1, 1))
    scatter, squares = information.copy(), np.zeros(weights.shape)
    held, expected = np.zeros((2, len(weights), n_subjects, k))
    for batch in batches:
        x, rates = batch.counts.data, weights * batch.factors
        means = probabilities(batch.counts, rates, batch.exposures.T)
        curvature, correction = batch.products(weights)
        information += curvature
        # Σ r rᵀ (x − μ)² over all samples is that for counts of 0, with a correction at the non-zeros.
        scatter += correction + _outer(rates) * (batch.exposures.T @ batch.exposures)
        ratios = sparse.csr_array((x / means, batch.counts.indices, batch.counts.indptr), batch.counts.shape)
        squares += rates**2 * (ratios.power(2) @ batch.exposures**2)
        if batch.subjects is not None:
            columns = (batch.subjects[:, None] * k + np.arange(k)).ravel()
            places = np.arange(len(columns)) // k, columns
            spread = sparse.csr_array((batch.exposures.ravel(), places), (len(batch.subjects), n_subjects * k))
            held += rates[:, None] * (ratios @ spread).toarray().reshape(held.shape)
            expected += rates[:, None] * spread.sum(axis=0).reshape(n_subjects, k)
    inverse, attributed = np.linalg.inv(information), information.sum(axis=2) - PSEUDO_COUNT
    covariances, subject_support = [inverse, inverse @ scatter @ inverse], None
    if n_subjects:
        influences = (held - expected) @ inverse
        covariances.append(influences.mT @ influences)
        subject_support = attributed**2 / np.maximum((held**2).sum(axis=1), 1e-300)
    return Regressions(weights, covariances, attributed**2 / np.maximum(squares, 1e-300), subject_support)


def _maximise(batches: list[_Batch], weights: np.ndarray, exposed: np.ndarray) -> np.ndarray:
    """Newton's method for every feature at once. A feature drops out when it has converged."""
    active = np.arange(len(weights))
    for _ in range(MOST_STEPS):
        stop_if_cancelled()
        current = weights[active]
        information = sum(batch.products(current)[0] for batch in batches)
        information += PSEUDO_COUNT * np.eye(weights.shape[1])
        gradient = information.sum(axis=2) - current * exposed[active]
        step = np.linalg.solve(information, gradient[..., None])[..., 0]
        # A step down divides, which keeps β positive and is exact for samples that have only one topic.
        weights[active] = current * (1 + np.abs(step)) ** np.sign(step)
        moving = np.flatnonzero((gradient * step).sum(axis=1) > TOLERANCE)
        if not len(moving):
            break
        active, batches = active[moving], [batch.part(moving) for batch in batches]
    return weights


def _outer(vectors: np.ndarray) -> np.ndarray:
    return vectors[:, :, None] * vectors[:, None, :]
