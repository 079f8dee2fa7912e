"""Whether a feature's weight in a topic comes from a few samples."""

import numpy as np

from ..counts import Counts
from ..model import TopicModel

FEW_FRACTION = 0.05  # of the topic's size, in samples
FEW_SAMPLES = 5, 50  # the bounds of that number


def feature_support(model: TopicModel, counts: Counts | None) -> np.ndarray | None:
    """Each feature's effective number of samples, in the counts that are given or else in those that were fitted."""
    if counts is not None:
        return counts.support
    return None if model.record is None else model.record.support


def is_few(support: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """``support`` is the effective number of samples that hold a feature, and a topic's size its summed membership."""
    return support < np.minimum(np.clip(FEW_FRACTION * sizes, *FEW_SAMPLES), sizes / 2)
