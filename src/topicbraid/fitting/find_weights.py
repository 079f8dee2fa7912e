"""Find the weights that keep deep samples, abundant features and batches from deciding the topics."""

import logging

import numpy as np

from .._parallel import serial_blas
from ..counts import Counts
from ..model import Correction, capped_weights
from .backends.local import LocalBackend
from .batch_factors import interactions
from .batches import batch_codes
from .count_blocks import pilot_sample
from .feature_weights import balance_weights, batch_weights, largest
from .fit_options import FitOptions
from .rough_fit import RoughFit
from .weighting import Weighting, scale_columns, scale_rows

logger = logging.getLogger(__name__)


def weigh(counts: Counts, options: FitOptions, threads: int = 1) -> Weighting:
    """For counts with no empty sample."""
    by_sample = capped_weights(counts.depths, options.depth_cap)
    if not options.balance and not options.correct:
        return Weighting(by_sample, np.ones(counts.shape[1]))
    with serial_blas():  # whose rounding would otherwise depend on its number of threads
        return _weigh_features(counts, by_sample, options, threads)


def _weigh_features(counts: Counts, by_sample: np.ndarray, options: FitOptions, threads: int) -> Weighting:
    rng = np.random.default_rng([options.rng, 0])
    rows, pilot = pilot_sample(counts, rng)
    capped = by_sample / by_sample.max()  # no count may stand for more than one count of evidence
    pilot = scale_rows(pilot, capped[rows])
    if not options.correct:
        return Weighting(by_sample, _keeping_total(counts, balance_weights(pilot)), balance=True)

    codes, batches = batch_codes(counts.samples, options.correct)
    sizes, pilot_codes = np.bincount(codes), codes[rows]
    rough, factors = RoughFit.of(pilot, pilot_codes, sizes, options.balance, rng, LocalBackend(threads))
    factors = rough.compare_all(counts, capped, codes, factors, threads)
    factors = rough.spare_dominant_features(pilot, pilot_codes, factors)
    by_feature, differences = batch_weights(factors, sizes), np.zeros(counts.shape[1])
    if (factors == 1).all():
        logger.info("The batches differ no more than random ones would, so there is nothing to correct.")
    elif options.balance:
        commonest = largest(pilot.sum(axis=0))
        differences[commonest] = interactions(pilot[:, commonest], pilot_codes, rough.strata, factors[:, commonest])
    if options.balance:
        by_feature *= balance_weights(scale_columns(pilot, pilot_codes, 1 / factors), differences)
    # Topics are given for the geometric mean of the batches.
    centre = np.exp(np.average(np.log(factors), axis=0, weights=sizes))
    correction = Correction(options.correct, batches, codes, (factors / centre).astype(np.float32))
    return Weighting(by_sample, _keeping_total(counts, by_feature) / centre, correction, options.balance)


def _keeping_total(counts: Counts, weights: np.ndarray) -> np.ndarray:
    """Rescaled, so that the priors keep their strength."""
    return weights / np.average(weights, weights=counts.totals)
