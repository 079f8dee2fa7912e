"""Learn the pseudo-counts by how well fits with each value predict counts that they have not seen."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from ...counts import Counts
from ...counts.row_sources import wrap_csr
from ...model.topic_model import DEFAULT_PSEUDO_COUNT
from ..count_blocks import HeldTable, WeightedCounts
from ..fit_options import FitOptions
from ..inference import probabilities
from ..kernels.packing import normalised
from ..optimiser import State

# The values to walk along, and where to begin.
WALKS = {"alpha": ((0.1, 0.5, 1.0, 2.0, 5.0), 0.1), "eta": ((0.05, 0.1, 0.2, 0.35, 0.6, 1.0, 2.0), 0.35)}
WITHHELD_SHARE = 0.1
WORTH_A_STEP = 1e-3  # nats a count; a later trial has had more passes, and gains a little from that alone
FEW_COUNTS = 25  # for each parameter; with more, its prior hardly moves the held-out score


@dataclass(frozen=True)
class Priors:
    alpha: float
    eta: float

    @classmethod
    def given(cls, options: FitOptions) -> "Priors":
        return cls(*(DEFAULT_PSEUDO_COUNT if one is None else float(one) for one in (options.alpha, options.eta)))


def worth_learning(counts: Counts, k: int, options: FitOptions) -> list[str]:
    """The pseudo-counts that were not given, and whose parameters have few counts each."""
    sizes, total = {"alpha": counts.shape[0], "eta": np.count_nonzero(counts.totals)}, counts.totals.sum()
    return [name for name in WALKS if getattr(options, name) is None and total < FEW_COUNTS * k * sizes[name]]


@dataclass(frozen=True, eq=False)
class Withheld:
    """The pilot's counts, split at random into a table to fit and a matrix to predict."""

    training: HeldTable
    test: sparse.csr_array

    @classmethod
    def of(cls, weighted: WeightedCounts, matrix: sparse.csr_array, rows: np.ndarray, rng: np.random.Generator) -> Self:
        test = rng.binomial(matrix.data.astype(np.int64), WITHHELD_SHARE)
        if (test == matrix.data).all():  # a table of a few counts can lose them all
            test[:] = 0
        training = weighted.held(wrap_csr(matrix.data - test, matrix.indices, matrix.indptr, matrix.shape[1]), rows)
        # A feature with no counts has no weight in a model, so it cannot be scored.
        scored = np.flatnonzero((test > 0) & (training.totals[weighted.places[matrix.indices]] > 0))
        raw = sparse.csr_array(
            (test[scored], matrix.indices[scored], np.searchsorted(scored, matrix.indptr)), matrix.shape
        )
        return cls(training, weighted.weighting.apply(raw, rows)[:, weighted.order])


def learn_priors(
    withheld: Withheld, start: State, priors: Priors, names: list[str], climb: Callable[[State, Priors], State]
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
