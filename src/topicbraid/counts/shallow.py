"""Failed libraries, whose memberships are mostly noise."""

import numpy as np

SHALLOW_DEPTH = 1_000
SHALLOW_FRACTION = 0.01  # of the median depth


def is_shallow(depths: np.ndarray) -> np.ndarray:
    """Which samples are under both limits. Either alone would take in ordinary cells, or ordinary swabs."""
    return depths < min(SHALLOW_DEPTH, SHALLOW_FRACTION * np.median(depths))
