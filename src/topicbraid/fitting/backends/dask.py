"""Run the steps of a fit on Dask workers.

Every task is a pure function of earlier tasks, so the scheduler can work out again whatever a lost worker held.
"""

import copy
import importlib
from collections.abc import Callable
from operator import itemgetter
from typing import Any

import dask
import numpy as np

from ... import __version__
from ..._errors import InputError
from ..count_blocks import Table, WeightedCounts
from ..kernels.packing import Packed, Weights, aligned_zeros, pack
from ..search.sketch import Pilot
from .local import Block


def check_cluster(client: Any) -> None:
    """Refuse a scheduler or a worker that lacks this version of topicbraid, as it would fail or fit differently."""

    def version() -> str | None:  # a local function is sent whole, so it can run where topicbraid is missing
        try:
            return importlib.import_module("topicbraid").__version__
        except ImportError:
            return None

    found = {"the scheduler": client.run_on_scheduler(version)}
    found |= {f"the worker {address}": own for address, own in client.run(version, on_error="ignore").items()}
    for place, own in found.items():
        if own != __version__:
            raise InputError(
                f"On the Dask cluster, {place} has {f'topicbraid {own}' if own else 'no topicbraid'}. Install version "
                f"{__version__} for the scheduler and every worker."
            )


def remote_runner(client: Any, pilot: Pilot) -> Callable[..., Any]:
    """``run(step, *arguments)`` gives ``step(pilot, *arguments)``, worked out on a worker."""
    # Sent as a task and not scattered: the scheduler can then send it again if a worker dies.
    sent = client.submit(copy.copy, pilot, pure=False)
    return lambda step, *arguments: client.submit(step, sent, *arguments, pure=False).result()


class DaskBackend:
    """Packs the counts on the workers once, for every fit."""

    def __init__(self, client: Any, weighted: WeightedCounts, spans: list[slice]) -> None:
        source, (by_row, batches, by_batch) = weighted.counts.source, weighted.weighting.weights()
        self.client, shared = client, (dask.delayed(by_batch), dask.delayed(weighted.places))
        tasks = [dask.delayed(_pack)(source.deferred(span), by_row[span], batches[span], *shared) for span in spans]
        self.parts = client.compute(tasks)

    def rows(self, table: Table, memberships: np.ndarray, alpha: float) -> "RemoteRows":
        # A uniform start is a broadcast of one row, and only that row need be sent.
        own = [memberships[:1] if memberships.strides[0] == 0 else memberships[span] for span in table.spans]
        alphas = [alpha * table.sample_weights[span] for span in table.spans]
        return RemoteRows(self.client, self.client.map(_begin, self.parts, own, alphas, pure=False))


class RemoteRows:
    """Blocks that stay on the workers. A pass sends them the topics, and gets back their statistics."""

    def __init__(self, client: Any, results: list[Any]) -> None:
        self.client, self.results, self.accepted = client, results, False

    def _advance(self, function: Callable[..., Any], *arguments: Any) -> None:
        sent = self.client.submit(copy.copy, (self.accepted, *arguments), pure=False)
        self.results = self.client.map(function, self.results, [sent] * len(self.results), pure=False)
        self.accepted = False

    def _gather(self, function: Callable[..., Any], **options: Any) -> list[Any]:
        return self.client.gather(self.client.map(function, self.results, pure=False, **options))

    def step(self, weights: np.ndarray, scale: np.ndarray, momentum: float, statistics: np.ndarray) -> float:
        self._advance(_step, weights, scale, momentum)
        objective = 0.0
        for part, own in self._gather(itemgetter(2)):
            objective += part
            statistics += own
        return objective

    def accept(self) -> None:
        self.accepted = True

    def settle(self, weights: np.ndarray, scale: np.ndarray, tolerance: float) -> None:
        self._advance(_settle, weights, scale, tolerance)
        self._gather(itemgetter(2))

    def memberships(self) -> np.ndarray:
        return np.vstack(self._gather(_memberships, accepted=self.accepted))


# The counts' arrays are listed in each result so that Dask sees how large it is, and does not move it between workers.
Result = tuple[tuple[np.ndarray, ...], Block, Any]


def _pack(
    matrix: Any, by_row: np.ndarray, batches: np.ndarray, by_batch: np.ndarray, places: np.ndarray
) -> tuple[np.ndarray, ...]:
    return tuple(pack(matrix, places, Weights(by_row, batches, by_batch)))


def _begin(part: tuple[np.ndarray, ...], memberships: np.ndarray, alphas: np.ndarray) -> Result:
    return part, Block(Packed(*part), np.broadcast_to(memberships, (len(alphas), memberships.shape[1])), alphas), None


def _successor(result: Result, accepted: bool) -> Block:
    block = result[1].copy()
    if accepted:
        block.accept()
    return block


def _step(result: Result, sent: tuple[Any, ...]) -> Result:
    accepted, weights, scale, momentum = sent
    block, statistics = _successor(result, accepted), aligned_zeros(*weights.shape)
    return result[0], block, (block.step(weights, scale, momentum, statistics), statistics)


def _settle(result: Result, sent: tuple[Any, ...]) -> Result:
    block = _successor(result, sent[0])
    block.settle(*sent[1:])
    return result[0], block, None


def _memberships(result: Result, accepted: bool) -> np.ndarray:
    return _successor(result, accepted).memberships()
