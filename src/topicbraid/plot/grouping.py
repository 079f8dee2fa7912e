"""Divide a model's samples into the groups that a plot shows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..counts.record import plural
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


def usable_rows(model: TopicModel, wanted: np.ndarray, complete: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """The wanted samples that have the metadata needed and are not shallow, and a sentence on those left out."""
    shallow = np.asarray(getattr(model, "shallow", False))
    reasons = {"with missing metadata": wanted & ~complete, "with very few counts": wanted & complete & shallow}
    left_out = [f"{plural(int(mask.sum()), 'sample')} {reason}" for reason, mask in reasons.items() if mask.any()]
    return np.flatnonzero(wanted & complete & ~shallow), [f"Left out: {', and '.join(left_out)}."] if left_out else []
