"""Whether a feature's weight in a topic comes from a few samples."""

import numpy as np

FEW_FRACTION = 0.05  # of the topic's size, in samples
FEW_SAMPLES = 3, 50  # the bounds of that number


def is_few(support: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """``support`` is the effective number of samples that hold a feature, and a topic's size its summed membership."""
    return support < np.minimum(np.clip(FEW_FRACTION * sizes, *FEW_SAMPLES), sizes / 2)
