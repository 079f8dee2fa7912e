"""Numbers and names as the report writes them. Each function is a filter in the templates."""

import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from markupsafe import Markup

from ..labels import n_shared_words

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


def q_value(value: float) -> str:
    return "<0.0001" if value < 1e-4 else significant(value)


def plain(value: float) -> str:
    """A number as a user would type it, and as the slider reports it: 1 and not 1.0."""
    return f"{value:g}"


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


def short_names(names: Iterable[Any]) -> dict[Any, str]:
    """Each name without the words that all of them start or end with: admixture_01 and admixture_02 give 01 and 02."""
    words = {name: re.split(r"(?<=[\W_])|(?=[\W_])", str(name)) for name in names}
    start = n_shared_words(words.values())
    end = n_shared_words(parts[start:][::-1] for parts in words.values())
    return {name: "".join(parts[start : len(parts) - end]).strip("_-. ") or str(name) for name, parts in words.items()}


def polyline(x: np.ndarray, fractions: np.ndarray) -> str:
    """SVG points for a chart 100 high, in which a fraction of 1 is at the top."""
    places = np.rint([x, 100 - 100 * fractions]).astype(int).tolist()
    return " ".join(map("{},{}".format, *places))
