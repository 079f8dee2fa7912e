"""Batch factors for samples that a corrected model was not fitted to."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import sparse

from .._errors import examples, warn
from ..counts import Counts
from ..model import Correction, TopicModel, capped_weights
from .batch_factors import Observed, Shrinkage, dispersions
from .batches import SMALLEST_BATCH, BatchColumns, batch_codes, with_batches
from .inference import ROUGH_TOLERANCE, weighted_memberships
from .weighting import Weighting, scale_columns, scale_rows

UNNAMED = "(unnamed)"
MOST_SAMPLES = 4000  # of a new batch
ROUNDS = 5


def correction_for(
    model: TopicModel, counts: Counts, correct: BatchColumns, relabel: Callable[[sparse.csr_array], sparse.csr_array]
) -> Correction:
    """The model's factors for the batches that it knows, and estimates for the others.

    ``relabel`` puts a matrix of these counts onto the model's features.
    """
    assert model.correction is not None
    known, labels = model.correction, _batch_labels(model, counts, correct)
    new = [label for label in pd.unique(labels[counts.depths > 0]) if label not in known.batches]
    factors, small = np.ones((len(new), known.factors.shape[1]), np.float32), []
    for number, label in enumerate(new):
        matrix = relabel(counts.subsample(MOST_SAMPLES, np.random.default_rng(0), among=labels == label).matrix)
        matrix = matrix[np.diff(matrix.indptr) > 0]
        if matrix.shape[0] < SMALLEST_BATCH:
            small.append(label)
        else:
            factors[number] = _estimate(model, matrix)
    if small:
        warn(
            f"{len(small):,} new batch(es) have fewer than {SMALLEST_BATCH} samples, too few to estimate factors, "
            f"so they were not corrected: {examples(small)}."
        )
    batches = (*known.batches, *new)
    codes = pd.Index(batches).get_indexer(labels).clip(min=0)  # an empty sample needs no batch
    return Correction(known.columns, batches, codes, np.vstack([known.factors, factors]))


def _batch_labels(model: TopicModel, counts: Counts, correct: BatchColumns) -> np.ndarray:
    labels, used = np.full(counts.shape[0], UNNAMED, object), counts.depths > 0
    if correct is None and all(column in counts.samples for column in model.corrected):
        correct = model.corrected
    counts, columns = with_batches(counts, correct)
    if columns:
        codes, names = batch_codes(counts.samples[used], columns)
        labels[used] = np.array(names, object)[codes]
        return labels
    assert model.record is not None and model.batches is not None
    if model.record.depths is not None:  # the fit's own samples are known by their labels and depths
        places = model.memberships.index.get_indexer(counts.samples.index)
        fitted = (places >= 0) & (model.record.depths[places] == counts.depths)
        labels[fitted] = model.batches.to_numpy()[places[fitted]]
    if unnamed := np.count_nonzero((labels == UNNAMED) & used):
        warn(
            f"The model was corrected for {examples(model.corrected)}, which these counts do not give, so {unnamed:,} "
            "sample(s) were taken as one new batch. Give their batches with correct=."
        )
    return labels


def _estimate(model: TopicModel, matrix: sparse.csr_array) -> np.ndarray:
    """Take turns at placing the samples, and at comparing their counts with what the model expects of them."""
    assert model.record is not None
    topics = model.require_topics("projecting samples").to_numpy()
    by_sample = capped_weights(matrix.sum(axis=1), model.record.depth_cap)
    capped, codes = scale_rows(matrix, by_sample / by_sample.max()), np.zeros(matrix.shape[0], np.int64)
    observed, factors = Observed.of(capped, codes, 1), np.ones((1, matrix.shape[1]))
    for _ in range(ROUNDS):
        weighting = Weighting(by_sample, model.feature_weights, Correction((), (UNNAMED,), codes, factors))
        placed = weighted_memberships(matrix, topics, model.alpha, weighting, tolerance=ROUGH_TOLERANCE)
        loads = placed * (capped.sum(axis=1) / (placed @ (topics @ factors[0])))[:, None]
        expected = loads.sum(axis=0, keepdims=True) @ topics
        spread = dispersions(scale_columns(capped, codes, 1 / factors), loads, topics)
        factors = Shrinkage.learn(observed, expected, spread).factors(expected)
    return factors[0]
