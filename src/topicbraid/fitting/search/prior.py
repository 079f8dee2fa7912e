"""Learn the pseudo-counts by how well fits with each value predict counts that they have not seen."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ...model.topic_model import DEFAULT_PSEUDO_COUNT
from ..count_blocks import HeldTable, hold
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


def worth_learning(table: HeldTable, k: int, options: FitOptions) -> list[str]:
    """The pseudo-counts that were not given, and whose parameters have few counts each."""
    sizes = {"alpha": len(table.depths), "eta": len(table.totals)}
    return [name for name in WALKS if getattr(options, name) is None and table.total < FEW_COUNTS * k * sizes[name]]


def learn_priors(
    table: HeldTable,
    start: State,
    priors: Priors,
    names: list[str],
    climb: Callable[[HeldTable, State, Priors], State],
    rng: np.random.Generator,
) -> tuple[Priors, State]:
    """Walk each named pseudo-count in turn while the prediction improves. Give the best, and the fit made with them."""
    training, test = _withhold(table, rng)

    def attempt(priors: Priors, state: State) -> tuple[float, State]:
        state = climb(training, state, priors)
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


def _withhold(table: HeldTable, rng: np.random.Generator) -> tuple[HeldTable, sparse.csr_array]:
    indptr, indices, values = table.packed
    withheld = rng.binomial(values.astype(np.int64), WITHHELD_SHARE).astype(np.float32)
    totals = np.bincount(indices, values - withheld, len(table.totals))
    if not totals.any():  # a table of a few counts can lose them all
        return table, sparse.csr_array((len(table.depths), len(totals)))
    training = hold(table.packed._replace(values=values - withheld), table.depths, totals, table.pooled)
    # A feature with no counts has no weight in a model, so it cannot be scored.
    scored = np.flatnonzero((withheld > 0) & (totals[indices] > 0))
    arrays = withheld[scored], indices[scored].astype(np.int32), np.searchsorted(scored, indptr)
    return training, sparse.csr_array(arrays, (len(table.depths), len(totals)))
