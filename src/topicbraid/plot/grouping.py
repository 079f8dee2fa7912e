"""Divide a model's samples into the groups that a plot shows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..counts.record import plural
from ..diagnostics.comparison import usable_samples
from ..labels import levels
from ..model import TopicModel
from .canvas import shown

MISSING = "(missing)"


def shown_levels(values: pd.Series) -> tuple[np.ndarray, list[str]]:
    """`levels`, with a last one for missing values."""
    codes, names = levels(values)
    titles = [shown(name) for name in names]
    return np.where(codes < 0, len(names), codes), [*titles, MISSING] if (codes < 0).any() else titles


def crossed_levels(columns: Sequence[pd.Series], n: int, named: bool = False) -> tuple[np.ndarray, list[str]]:
    """`shown_levels` of the combinations that occur in ``n`` samples, in order of the first column, then the next."""
    codes = np.zeros(n, int)
    parts: list[tuple[str, ...]] = [()]
    for column in columns:
        own, titles = shown_levels(column)
        titles = [f"{shown(column.name)}: {title}" for title in titles] if named else titles
        found, codes = np.unique(codes * len(titles) + own, return_inverse=True)
        parts = [(*parts[code // len(titles)], titles[code % len(titles)]) for code in found]
    return codes, [", ".join(part) for part in parts]


def usable_rows(
    model: TopicModel, needed: list[pd.Series], wanted: np.ndarray | bool = True
) -> tuple[np.ndarray, list[str]]:
    """Those of the wanted samples that a test would use, and a sentence on the others, if there are any."""
    usable = usable_samples(model, needed)[0]
    reasons = {"with very few counts": model.shallow, "with missing metadata": ~usable & ~model.shallow}
    left_out = [f"{plural(n, 'sample')} {why}" for why, mask in reasons.items() if (n := int((mask & wanted).sum()))]
    return np.flatnonzero(usable & wanted), [f"Left out: {', and '.join(left_out)}."] if left_out else []
