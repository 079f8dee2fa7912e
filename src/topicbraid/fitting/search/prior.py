"""Learn the pseudo-counts by how well fits with each value predict counts that they have not seen."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from ...counts import Counts
from ...model.topic_model import DEFAULT_PSEUDO_COUNT
from ..count_blocks import HeldTable, WeightedCounts, hold_packed
from ..fit_options import FitOptions
from ..inference import probabilities
from ..kernels.packing import normalised, pack
from ..optimiser import State

# The values to walk along, and where to begin.
WALKS = {"alpha": ((0.1, 0.5, 1.0, 2.0, 5.0), 0.1), "eta": ((0.05, 0.1, 0.2, 0.35, 0.6, 1.0, 2.0), 0.35)}
WITHHELD_SHARE = 0.1
# Non-zeros that are enough to learn eta on: at least this many, this many for each sample, and this share of all.
TRIAL_SIZE, TRIAL_ROW, TRIAL_SHARE = 40_000, 100, 0.125
# Every m-th feature weighs m to this power. At 1 they overfit the memberships more than all would, and at 0 less.
SAMPLED_POWER = 0.75
WORTH_A_STEP = 1e-3  # nats a count; a later trial has had more passes, and gains a little from that alone
FEW_COUNTS = 25  # for each parameter; with more, its prior hardly moves the held-out score


@dataclass(frozen=True)
class Priors:
    alpha: float
    eta: float

    @classmethod
    def given(cls, options: FitOptions) -> "Priors":
        return cls(*(DEFAULT_PSEUDO_COUNT if one is None else float(one) for one in (options.alpha, options.eta)))


def worth_learning(counts: Counts, k: int, options: FitOptions) -> tuple[str, ...]:
    """The pseudo-counts that were not given, and whose parameters have few counts each."""
    sizes, total = {"alpha": counts.shape[0], "eta": int(np.count_nonzero(counts.totals))}, counts.totals.sum()
    return tuple(name for name in WALKS if getattr(options, name) is None and total < FEW_COUNTS * k * sizes[name])


@dataclass(frozen=True, eq=False)
class Withheld:
    """The pilot's counts, split at random into a table to fit and a matrix to predict."""

    training: HeldTable
    test: sparse.csr_array

    @classmethod
    def of(
        cls,
        weighted: WeightedCounts,
        matrix: sparse.csr_array,
        rows: np.ndarray,
        names: tuple[str, ...],
        rng: np.random.Generator,
    ) -> Self:
        """eta acts on each feature by itself, so a sample of the features is enough for it. alpha needs them all."""
        if "alpha" in names:
            kept, weights, columns = weighted.seen, np.ones(len(weighted.seen)), weighted.places[weighted.seen]
        else:
            order = weighted.seen[np.argsort(-weighted.counts.totals[weighted.seen], kind="stable")]
            weights = _sample_features(np.bincount(matrix.indices, minlength=matrix.shape[1])[order], len(rows))
            kept, weights, columns = order[weights > 0], weights[weights > 0], np.arange(np.count_nonzero(weights))
        training, weighting = matrix[:, kept].astype(np.float64), weighted.weighting.select(rows, kept)
        weighting = replace(weighting, feature_weights=weighting.feature_weights * weights)
        test = training.copy()
        test.data = rng.binomial(training.data.astype(np.int64), WITHHELD_SHARE).astype(np.float64)
        if (test.data < training.data).any():  # a table of a few counts can lose them all
            training.data -= test.data
        packed, pooled = pack(training, columns, weighting.weights()), np.bincount(columns, weighting.feature_weights)
        # A feature with no counts has no weight in a model, so it cannot be scored.
        test.data *= training.sum(axis=0)[test.indices] > 0
        test.eliminate_zeros()
        test = sparse.csr_array(
            (weighting.apply(test).data, columns[test.indices], test.indptr), (len(rows), len(pooled))
        )
        return cls(hold_packed(packed, pooled, weighting.sample_weights, weighting.background), test)


def _sample_features(sizes: np.ndarray, n_samples: int) -> np.ndarray:
    """Each feature's weight in a sample that has the commonest, and every m-th of the others."""
    room = max(TRIAL_SIZE, TRIAL_ROW * n_samples, TRIAL_SHARE * sizes.sum())
    n_common, weights = np.searchsorted(np.cumsum(sizes), room / 2), np.zeros(len(sizes))
    step = max(1, round(sizes[n_common:].sum() / (room / 2)))
    weights[:n_common], weights[n_common::step] = 1, step**SAMPLED_POWER
    return weights


def learn_priors(
    withheld: Withheld, start: State, priors: Priors, names: tuple[str, ...], climb: Callable[[State, Priors], State]
) -> tuple[Priors, State]:
    """Walk each named pseudo-count in turn while the prediction improves. Give the best, and the fit made with them."""
    test = withheld.test

    def attempt(priors: Priors, state: State) -> tuple[float, State]:
        state = climb(state, priors)
        p = probabilities(test, normalised(state.memberships), normalised(state.topics.T))
        return float((test.data * np.log(p)).sum()), state

    priors = replace(priors, **{name: WALKS[name][1] for name in names})
    score, state = attempt(priors, start)
    for name in names:
        values, first = WALKS[name]
        for onwards in values[: values.index(first)][::-1], values[values.index(first) + 1 :]:
            for value in onwards if getattr(priors, name) == first else ():
                trial = attempt(other := replace(priors, **{name: value}), state)
                if trial[0] <= score + WORTH_A_STEP * test.data.sum():
                    break
                priors, (score, state) = other, trial
    return priors, state
