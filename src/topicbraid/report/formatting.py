"""Numbers and names as the report writes them."""

import math
from collections.abc import Iterable

import numpy as np
from markupsafe import Markup

ABSENT = "–"


def percent(fraction: float) -> str:
    """A fraction that is never rounded from some to none, or from most to all."""
    if 0.9995 <= fraction < 1:
        return ">99.9%"
    if fraction >= 0.01:
        return f"{fraction:.1%}"
    return "<0.001%" if 0 < fraction < 1e-5 else f"{100 * fraction:.2g}%"


def fixed(value: float, decimals: int = 2) -> str:
    return ABSENT if math.isnan(value) else f"{value:z,.{decimals}f}".replace("-", "−")


def significant(value: float, sign: str = "") -> str:
    """Two significant figures, or the whole number where that is longer."""
    if math.isnan(value):
        return ABSENT
    text = f"{value:{sign},.0f}" if abs(value) >= 9.95 else f"{value:{sign}#.2g}"
    return text.replace("-", "−")


def whole(value: float) -> str:
    return fixed(value, 0)


def breakable(name: str) -> Markup:
    """Let a name such as HALLMARK_OXIDATIVE_PHOSPHORYLATION wrap after an underscore, and not within a word."""
    return Markup("_<wbr>").join(name.split("_"))


def listed(items: Iterable[object]) -> str:
    *first, last = map(str, items)
    return f"{', '.join(first)} and {last}" if first else last


def ranges(numbers: Iterable[int]) -> str:
    """Rising numbers with each run shortened, as in "1–5, 8 and 10"."""
    values = np.unique(list(numbers))
    runs = np.split(values, np.flatnonzero(np.diff(values) > 1) + 1)
    return listed(f"{run[0]}–{run[-1]}" if len(run) > 1 else run[0] for run in runs)


def polyline(x: np.ndarray, fractions: np.ndarray) -> str:
    """SVG points for a chart 100 high, in which a fraction of 1 is at the top."""
    return " ".join(f"{across:z.0f},{100 - 100 * up:z.0f}" for across, up in zip(x, fractions, strict=True))
