"""The time axis: its ticks, and the periods that are shaded along it."""

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes

from ..columns.times import Clock
from . import canvas
from .canvas import SMALL, shown, widest
from .ticks import mark_x, round_ticks

SHADES = ("#d6d6d6", "#ededed")


def time_ticks(clock: Clock, low: float, high: float, n: int) -> list[tuple[float, str]]:
    """Up to about ``n`` round times from low to high, with their labels. Named visits all get one."""
    if clock.steps:
        return [(at, shown(step)) for at, step in enumerate(clock.steps) if low <= at <= high]
    if clock.dated:
        locator = dates.AutoDateLocator(minticks=2, maxticks=max(n, 5))
        found = dates.num2date(locator.tick_values(*(pd.Timestamp(end, unit="D", tz="UTC") for end in (low, high))))
        form = "%Y-%m-%d %H:%M" if any(day.hour or day.minute for day in found) else "%Y-%m-%d"
        form = "%Y-%m" if form == "%Y-%m-%d" and all(day.day == 1 for day in found) else form
        ticks = [(clock.place(day), f"{day:{form}}") for day in found]
    else:
        whole = bool((np.nan_to_num(clock.times) % 1 == 0).all())
        ticks = list(round_ticks(low, high, n, whole).items())
    return [(at, text) for at, text in ticks if low <= at <= high]


def draw_time_axis(ax: Axes, clock: Clock) -> float:
    """Mark the x axis, and give the inches that this takes."""
    (low, high), width = ax.get_xlim(), canvas.inches(ax)[0]
    label = widest([clock.name(np.nanmax(np.abs(clock.times)))], SMALL)
    ticks = time_ticks(clock, low, high, int(np.clip(width / (label + 0.2), 3, 10)))
    return mark_x(ax, dict(ticks))


def draw_periods(ax: Axes, periods: pd.DataFrame) -> float:
    """Shade and name the periods, and give the inches that their names take above the axes."""
    low, high = ax.get_xlim()
    periods = periods[(periods["end"] >= low) & (periods["start"] <= high)]
    if not periods["shaded"].any():
        return 0
    starts, ends = periods["start"].clip(low).to_numpy(), periods["end"].clip(upper=high).to_numpy()
    tone = 1
    for at, shaded in enumerate(periods["shaded"]):
        # Shaded periods that touch take turns at two tones.
        tone = 1 - tone if shaded and at and np.isclose(starts[at], ends[at - 1]) else int(not shaded)
        if shaded:
            ax.axvspan(starts[at], ends[at], color=SHADES[tone], linewidth=0.5, zorder=0)
    return canvas.label_columns(ax, (starts + ends) / 2, periods["label"].tolist(), above=True)
