"""Ticks and titles for an axis. They are fixed when set, which spares matplotlib placing them at every drawing."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import ScaledTranslation

from .canvas import AS_TYPED, INK, LINE, SIZE, SMALL, inches, spaced, widest

Ticks: TypeAlias = int | Mapping[Any, str]  # about how many, or their labels by place


def mark_x(ax: Axes, ticks: Ticks, title: str = "", integer: bool = False) -> float:
    """Give the inches that the ticks take."""
    marks = _marks(ticks, *ax.get_xlim(), integer)
    centres = np.array(list(marks)) * inches(ax)[0] / np.ptp(ax.get_xlim())
    level = len(spaced(centres, [widest([text], SMALL) + 0.04 for text in marks.values()])) == len(marks)
    kept = [list(marks)[at] for at in spaced(centres, [0 if level else 0.11] * len(marks))]
    ax.set_xticks(kept, [marks[place] for place in kept], rotation=0 if level else 90, **AS_TYPED)
    below = 0.08 + (LINE if level else widest(marks.values(), SMALL))
    _title(ax.xaxis, title, (0.5, 0), (0, -below))
    return below


def mark_y(ax: Axes, ticks: Ticks, title: str = "", integer: bool = False) -> None:
    marks = _marks(ticks, *ax.get_ylim(), integer)
    ax.set_yticks(list(marks), list(marks.values()), **AS_TYPED)
    _title(ax.yaxis, title, (0, 0.5), (-0.1 - widest(marks.values(), SMALL), 0))


def _title(axis: Axis, title: str, place: tuple[float, float], offset: tuple[float, float]) -> None:
    axis.set_label_text(title, size=SIZE, color=INK, **AS_TYPED)
    axis.set_label_coords(*place, axis.axes.transAxes + ScaledTranslation(*offset, axis.axes.figure.dpi_scale_trans))


def _marks(ticks: Ticks, low: float, high: float, integer: bool) -> dict[float, str]:
    marks = round_ticks(low, high, ticks, integer) if isinstance(ticks, int) else ticks
    return {at: text for at, text in marks.items() if low <= at <= high}


def round_ticks(low: float, high: float, n: int, integer: bool = False) -> dict[float, str]:
    locator = MaxNLocator(n, steps=[1, 2, 5, 10], integer=integer, min_n_ticks=1 if integer else 2)
    places = np.round(locator.tick_values(low, high), 12) + 0  # adding 0 turns -0 into 0
    return {at: f"{at:.10g}".replace("-", "−") for at in places if low <= at <= high}


def log_ticks(low: float, high: float, n: int) -> dict[float, str]:
    """Round values for an axis that holds their logarithms to base 10."""
    if high - low < 0.6:
        return {np.log10(value): text for value, text in round_ticks(10**low, 10**high, n).items()}
    if high - low < 1.8:
        values = np.outer(10.0 ** np.arange(np.floor(low), high), [1, 2, 5] if n > 3 else [1, 3]).ravel()
    else:
        values = 10 ** np.array(list(round_ticks(low, high, n, integer=True)))
    return {np.log10(value): f"{value:,.0f}" if 1 <= value < 1e6 else f"{value:g}" for value in values}
