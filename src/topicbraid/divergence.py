"""The distance between topics."""

import numpy as np

from ._parallel import map_threads

_PARALLEL_WORK = 5_000_000  # logarithms; below this, starting threads costs more than it saves


def jensen_shannon(first: np.ndarray, second: np.ndarray, threads: int | None = 1) -> np.ndarray:
    """Base-2 Jensen–Shannon divergence between every row of ``first`` and every row of ``second``."""
    from ._entropy import mixture_entropies

    first, second = (np.require(rows, np.float64, ["C", "W"]) for rows in (first, second))
    # From entropies: real fits hold 5e-324, which makes a ratio of probabilities infinite.
    threads = threads if len(first) * second.size > _PARALLEL_WORK else 1
    mixed = np.array(list(map_threads(lambda row: mixture_entropies(row, second), first, threads)))
    own_first, own_second = (
        np.array([mixture_entropies(row, row[None])[0] for row in rows]) for rows in (first, second)
    )
    return np.clip(mixed - (own_first[:, None] + own_second) / 2, 0, 1)
