"""How much each sample weighs in the topics."""

import numpy as np


def capped_weights(depths: np.ndarray, cap: float | None) -> np.ndarray:
    """min(1, cap / depth), rescaled so that the total count, and so the priors' strength, stays the same."""
    if cap is None or depths.max(initial=0) <= cap:
        return np.ones(len(depths))
    return cap / np.maximum(depths, cap) * (depths.sum() / np.minimum(depths, cap).sum())
