"""Find the weights that keep deep samples, abundant features and batches from deciding the topics."""

import logging
import operator
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy import sparse

from ..counts import CHUNK_SIZE, Counts, cut_rows
from ..counts.row_sources import map_rows
from ..model import Correction, capped_weights
from ..model.topic_model import DEFAULT_PSEUDO_COUNT
from .backends.interface import Backend
from .backends.local import LocalBackend
from .batch_factors import TINY, Sums, factors_between_batches, interactions
from .batches import batch_codes
from .count_blocks import hold_packed, pilot_sample
from .fit_options import FitOptions
from .inference import ROUGH_TOLERANCE, infer_memberships
from .kernels.packing import Weights, normalised, pack
from .optimiser import Ascent
from .search.seeding import seed
from .weighting import Weighting, scale_rows

logger = logging.getLogger(__name__)

HALF_WEIGHT = 2.0
STEADY = 0.1
BATCH_PENALTY = 10
INTERACTION_PENALTY = 30
ROUNDS, PASSES_A_ROUND = 3, 20
MOST_STRATA, SAMPLES_A_STRATUM = 16, 15
MOST_FEATURES = 2000


def weigh(counts: Counts, options: FitOptions, threads: int = 1) -> Weighting:
    """For counts with no empty sample."""
    by_sample = capped_weights(counts.depths, options.depth_cap)
    if not options.balance and not options.correct:
        return Weighting(by_sample, np.ones(counts.shape[1]))
    rng = np.random.default_rng([options.rng, 0])
    rows, pilot = pilot_sample(counts, rng)
    # Not rescaled to keep the total, so that a count here is still no more than one count of evidence.
    capped = by_sample / by_sample.max()
    matrix = scale_rows(pilot, capped[rows])
    if not options.correct:
        return _keeping_total(counts, Weighting(by_sample, _balanced(matrix)))

    codes, batches = batch_codes(counts.samples, options.correct)
    sizes = np.bincount(codes)
    strata, factors = _stratify(matrix, codes[rows], sizes, options.balance, rng, LocalBackend(threads))
    if len(rows) < len(codes):
        spans = cut_rows(counts.nonzeros, CHUNK_SIZE)
        parts = map_rows(strata.sums, counts.source, spans, capped, codes, threads=threads)
        factors = factors_between_batches(reduce(operator.add, parts))
    differences = np.zeros(counts.shape[1])
    if (factors == 1).all():
        logger.info("The batches differ no more than random ones would, so there is nothing to correct.")
    else:
        commonest = _largest(matrix.sum(axis=0))
        found = strata.assign(matrix, codes[rows])
        differences[commonest] = interactions(matrix[:, commonest], codes[rows], found, factors[:, commonest])
        matrix = Weights(np.ones(len(rows)), codes[rows], 1 / factors).apply(matrix)
    by_feature = _batch_weights(factors, sizes) * _balanced(matrix, differences, options.balance)
    # Topics are reported for the geometric mean of the batches.
    centre = np.exp(np.average(np.log(factors), axis=0, weights=sizes))
    correction = Correction(options.correct, batches, codes, (factors / centre).astype(np.float32))
    return _keeping_total(counts, Weighting(by_sample, by_feature / centre, correction))


def _keeping_total(counts: Counts, weighting: Weighting) -> Weighting:
    """Rescale the features' weights, so that the priors keep their strength."""
    weights, capped = weighting.feature_weights, counts.totals
    if (weights == 1).all():
        return weighting
    return Weighting(weighting.sample_weights, weights * capped.sum() / (capped @ weights), weighting.correction)


def _largest(values: np.ndarray) -> np.ndarray:
    return np.sort(np.argsort(-values, kind="stable")[:MOST_FEATURES])


def _variation(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's mean count, and the squared coefficient of variation of its proportion beyond counting noise."""
    depths, totals = matrix.sum(axis=1), matrix.sum(axis=0) + TINY
    squares = (1 / depths) @ matrix.power(2) * depths.sum() / totals**2
    return totals / len(depths), np.maximum(squares - 1 - len(depths) / totals, 0)


def _balanced(matrix, differences=0.0, balance=True):
    means, variation = _variation(matrix)
    if not balance:
        return 1 / np.sqrt(1 + means * INTERACTION_PENALTY * differences)
    return 1 / (1 + means * (1 / HALF_WEIGHT + INTERACTION_PENALTY * differences) / np.clip(variation, STEADY, 1))


def _batch_weights(factors: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """A feature that differs much between batches does so unequally between types, which one factor cannot undo."""
    logs = np.log(factors)
    spread = np.average((logs - np.average(logs, axis=0, weights=sizes)) ** 2, axis=0, weights=sizes)
    return 1 / (1 + BATCH_PENALTY * spread)


@dataclass(frozen=True, eq=False)
class _Strata:
    """Sorts samples by their largest membership in a rough fit to the most variable features."""

    columns: np.ndarray
    weights: np.ndarray  # batches × those columns
    topics: np.ndarray

    def assign(self, matrix: sparse.csr_array, batches: np.ndarray) -> np.ndarray:
        weighted = Weights(np.ones(len(batches)), batches, self.weights).apply(matrix[:, self.columns])
        return infer_memberships(weighted, self.topics, DEFAULT_PSEUDO_COUNT, tolerance=ROUGH_TOLERANCE).argmax(axis=1)

    def sums(self, matrix: sparse.csr_array, capped: np.ndarray, batches: np.ndarray) -> Sums:
        matrix = scale_rows(matrix, capped)
        return Sums.of(matrix, batches, self.assign(matrix, batches), (len(self.weights), len(self.topics)))


def _stratify(
    matrix: sparse.csr_array,
    batches: np.ndarray,
    sizes: np.ndarray,
    balance: bool,
    rng: np.random.Generator,
    backend: Backend,
) -> tuple[_Strata, np.ndarray]:
    """Take turns at finding strata in the corrected counts and factors within the strata, from one stratum."""
    k = int(np.clip(len(batches) // SAMPLES_A_STRATUM, 1, MOST_STRATA))
    means, variation = _variation(matrix)
    columns = _largest(means * variation)
    variable, balanced = matrix[:, columns], _balanced(matrix)[columns] ** (1 if balance else 0.5)
    factors = factors_between_batches(Sums.of(matrix, batches, np.zeros_like(batches), (len(sizes), 1)))
    for number in range(ROUNDS):
        # The first factors also hold the batches' differences in composition, whose features must keep their weight.
        weights = balanced * (_batch_weights(factors[:, columns], sizes) if number else 1) / factors[:, columns]
        table = hold_packed(
            pack(variable, None, Weights(np.ones(len(batches)), batches, weights)), np.ones(len(columns))
        )
        start = seed(table, k, rng)
        ascent = Ascent(
            table, backend.rows(table, start.memberships, DEFAULT_PSEUDO_COUNT), start.topics, DEFAULT_PSEUDO_COUNT
        )
        state = ascent.state(0, ascent.run(0, PASSES_A_ROUND))
        factors = factors_between_batches(Sums.of(matrix, batches, state.memberships.argmax(axis=1), (len(sizes), k)))
    return _Strata(columns, weights, normalised(state.topics.T)), factors
