"""What the optimiser needs from a back end: topics go in, and summed statistics come out."""

from typing import Protocol

import numpy as np

from ..count_blocks import Table


class Rows(Protocol):
    """The counts and memberships of one fit, wherever they are."""

    def step(self, weights: np.ndarray, scale: np.ndarray, momentum: float, statistics: np.ndarray) -> float:
        """Make one EM pass, add to the statistics, and give the objective. It is undone unless it is accepted."""

    def accept(self) -> None: ...

    def settle(self, weights: np.ndarray, scale: np.ndarray, tolerance: float) -> None:
        """Take the memberships to their optimum for these topics."""

    def memberships(self) -> np.ndarray: ...


class Backend(Protocol):
    def rows(self, table: Table, memberships: np.ndarray, alpha: float) -> Rows: ...
