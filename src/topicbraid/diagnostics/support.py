"""Whether a feature's weight in a topic comes from a few samples."""

import numpy as np
import pandas as pd

from ..counts import Counts
from ..model import TopicModel
from .flags import Flag, percent

FEW_FRACTION = 0.05  # of the topic's size, in samples
FEW_SAMPLES = 3, 50  # the bounds of that number
FLAGGED_RANKS, HEAVY = 3, 0.01  # a feature that is lower or lighter does not change how a topic is read


def feature_support(model: TopicModel, counts: Counts | None) -> np.ndarray | None:
    """Each feature's effective number of samples, in the counts that are given or else in those that were fitted."""
    if counts is not None:
        return counts.support
    return None if model.record is None else model.record.support


def is_few(support: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """``support`` is the effective number of samples that hold a feature, and a topic's size its summed membership."""
    return support < np.minimum(np.clip(FEW_FRACTION * sizes, *FEW_SAMPLES), sizes / 2)


def few_samples_flag(features: pd.DataFrame, model: TopicModel) -> Flag:
    """Flag each topic whose first features, in any ranking of this table, include a heavy one from a few samples."""
    few = features[features["few_samples"] & (features["rank"] <= FLAGGED_RANKS) & (features["weight"] >= HEAVY)]
    worst = few.sort_values("weight", kind="stable").itertuples()
    evidence = {
        row.topic: f"its weight on {row.label} ({percent(row.weight)}) comes from about {max(row.support, 1):.0f} of the samples"
        for row in worst
    }
    topics = model.memberships.columns
    return Flag("few samples", topics.isin(evidence), [evidence.get(topic, "") for topic in topics])
