"""One K from start to finish: search on the pilot, then converge on every sample."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from .._parallel import map_threads
from ..counts import Counts, DaskSource
from .backends.interface import Backend
from .backends.local import LocalBackend
from .count_blocks import Table, feature_order, make_table, pilot_table
from .fit_options import FitOptions
from .optimiser import Ascent, State
from .search.prior import Priors
from .search.sketch import Pilot
from .search.starts import Search, begin, pick_best, run_start

TOLERANCE = 3e-6  # nats a count gained by a pass
ROUGH_SETTLING = 3e-3
FINAL_SETTLING = 1e-4


class Fitter:
    """Holds what every K shares, and knows where each step runs."""

    def __init__(self, counts: Counts, options: FitOptions, client: Any) -> None:
        self.options = options
        self.order, places = feature_order(counts)
        rng = np.random.default_rng(options.rng)
        self.pilot = pilot = Pilot.of(pilot_table(counts, rng), rng)
        self.subsampled = len(self.pilot.table.depths) < counts.shape[0]
        spread = client is not None and isinstance(counts.source, DaskSource)
        self.table: Table = make_table(counts, keep=not spread) if self.subsampled else self.pilot.table
        self.run: Callable[..., Any] = lambda step, *arguments: step(pilot, *arguments)
        self.remote: Backend | None = None  # set where the workers hold the rows
        if client is not None:
            from .backends.dask import DaskBackend, remote_runner

            self.run = remote_runner(client, self.pilot)
            self.remote = DaskBackend(client, counts.source, self.table.spans, places) if spread else None
        self.on_cluster = client is not None

    def fit(self, k: int, threads: int) -> tuple[Priors, int, list[State]]:
        """Give the pseudo-counts, the number of the best start, and every start."""
        if k == 1:
            return self._one_topic()
        restarts, each = self.options.restarts, 1 if self.on_cluster else threads
        search, begun = self.run(begin, k, self.options, LocalBackend(each))
        at_once = restarts if self.on_cluster else min(threads, restarts)
        shared = replace(search, backend=LocalBackend(max(1, each // at_once)))

        def start(restart: int) -> State:
            return self.run(run_start, shared, restart, None if restart else begun)

        best, states = self.run(pick_best, search, list(map_threads(start, range(restarts), at_once)))
        if self.subsampled or self.remote is None:
            states[best] = self.run(_converge_pilot, search, states[best])
        if self.subsampled or self.remote is not None:
            final = self._converge_table(replace(search, backend=self.remote or LocalBackend(threads)), states[best])
            # The other starts never see every sample, so they keep their distance from the best on the pilot.
            shift = final.objective - states[best].objective if self.subsampled else 0.0
            states = [replace(state, objective=state.objective + shift) for state in states]
            states[best] = final
        return search.priors, best, states

    def _converge_table(self, search: Search, state: State) -> State:
        memberships, topics = state.memberships, state.topics
        if self.subsampled:
            memberships = np.broadcast_to(np.float32(1), (len(self.table.depths), state.k))
            topics = topics * np.float32(self.table.total / self.pilot.table.total)
        ascent = search.ascent(self.table, State(memberships, topics))
        if self.subsampled:
            ascent.settle(ROUGH_SETTLING)
        return _converge(ascent, search, state)

    def _one_topic(self) -> tuple[Priors, int, list[State]]:
        """The closed form, which every start would reach."""
        priors = Priors.given(self.options)
        topic = self.table.totals + priors.eta
        objective = float((topic * np.log(topic / topic.sum())).sum() / self.table.total)
        state = State(np.ones((len(self.table.depths), 1)), topic[:, None], objective, 1, True)
        return priors, 0, [state] * self.options.restarts


def _converge_pilot(pilot: Pilot, search: Search, state: State) -> State:
    return _converge(search.ascent(pilot.table, state), search, state)


def _converge(ascent: Ascent, search: Search, start: State) -> State:
    converged = ascent.run(TOLERANCE, search.options.passes_left(start.passes))
    ascent.settle(FINAL_SETTLING)
    return ascent.state(start.passes, converged)
