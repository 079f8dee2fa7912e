"""The options of a fit, checked before any work starts."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real

from .._errors import InputError
from ..limits import MAX_COUNT, MAX_K, check_whole


def check_ks(ks: Iterable[int], n_samples: int) -> list[int]:
    """The numbers of topics, sorted and without repeats."""
    found = set()
    for k in ks if isinstance(ks, Iterable) and not isinstance(ks, str) else [ks]:
        check_whole("K", k, 1)
        if k > n_samples:
            raise InputError(f"K={k} is more than the number of samples with counts ({n_samples}). Choose a smaller K.")
        if k > MAX_K:
            raise InputError(f"K={k} is past the limit of {MAX_K} topics. Choose a smaller K.")
        found.add(int(k))
    if not found:
        raise InputError("No K was given. Pass the numbers of topics to fit, such as range(1, 11).")
    return sorted(found)


@dataclass(frozen=True)
class FitOptions:
    """Every option that changes a fit's result, with its default. `sweep` describes them."""

    rng: int = 0
    restarts: int = 4
    alpha: float | None = None
    eta: float | None = None
    max_passes: int = 2000
    depth_cap: float | None = 10_000
    balance: bool = False
    correct: tuple[str, ...] = ()  # names of columns in the counts' sample metadata

    def __post_init__(self) -> None:
        for name, lowest in ("rng", 0), ("restarts", 1), ("max_passes", 1):
            check_whole(name, getattr(self, name), lowest)
        for name, value in ("alpha", self.alpha), ("eta", self.eta):
            if value is not None and not (isinstance(value, Real) and 0 <= value <= MAX_COUNT):
                raise InputError(f"{name} is a pseudo-count, so it must be a number of at least 0, not {value!r}.")
        cap = self.depth_cap
        if cap is not None and (isinstance(cap, bool) or not (isinstance(cap, Real) and 1 <= cap < math.inf)):
            raise InputError(f"depth_cap must be a count of at least 1, or None for no cap, not {cap!r}.")
        if self.balance not in (True, False):
            raise InputError(f"balance must be True or False, not {self.balance!r}.")

    def passes_left(self, made: int) -> int:
        """Each stage of a run gets at least one pass, so that it has an objective."""
        return max(1, self.max_passes - made)
