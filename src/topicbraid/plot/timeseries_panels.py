"""Draw time series, with a lane for each topic. All of a panel's lanes are one Axes, which keeps it quick."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from scipy.special import stdtrit

from . import canvas
from .canvas import LINE, MUTED, RULE, SMALL, widest, write
from .periods import Clock, draw_periods
from .styling import Styled

PER_ROW = 4
MOST_TIMES = 200  # in one subject's line; more are binned
MOST_POINTS = 12_000  # in all the thin lines of a panel
MOST_MEAN_TIMES, MEAN_BINS = 40, 20
LEVEL, FEWEST_SUBJECTS = 0.9, 3
FILLED = 0.84  # of a lane; the rest is the gap above it


@dataclass(eq=False)
class Panel:
    title: str
    rows: np.ndarray
    periods: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["label", "start", "end", "shaded"]))


def draw_lanes(
    styled: Styled, clock: Clock, subjects: np.ndarray, panels: list[Panel], bounds: np.ndarray | None
) -> Figure:
    """``bounds`` holds the low and the high end of each membership's interval, and ``subjects`` a code a sample."""
    values, k = styled.model.memberships.to_numpy(), styled.model.k
    per_row = int(np.ceil(len(panels) / np.ceil(len(panels) / PER_ROW)))
    width, height = np.clip(7.2 / per_row, 2.1, 6), k * np.clip(3.6 / k, 0.36, 0.75)
    shown_times = clock.times[np.concatenate([panel.rows for panel in panels])]
    margin = 0.01 * np.ptp(shown_times) or 0.5
    notes: list[str] = []
    top = 0.0
    with canvas.sheet() as figure:
        for first in range(0, len(panels), per_row):
            row = panels[first : first + per_row]
            axes = [canvas.panel(figure, at * (width + 0.25), top, width, height) for at in range(len(row))]
            titles, above = [], 0.0
            for ax, panel in zip(axes, row, strict=True):
                ax.set(xlim=(shown_times.min() - margin, shown_times.max() + margin), ylim=(k, 0))
                canvas.hide_axis(ax, "left")
                ax.hlines(np.arange(k) + 1, *ax.get_xlim(), colors=RULE, linewidths=0.5, zorder=1)
                above, below = max(above, draw_periods(ax, panel.periods)), clock.mark(ax)
                write(ax, 0.5, 0, clock.title, ax.transAxes, (0, -below), ha="center", va="top")
                times, who = clock.times[panel.rows], subjects[panel.rows]
                if (n_subjects := len(np.unique(who))) == 1:
                    own = None if bounds is None else bounds[:, panel.rows]
                    notes += _draw_subject(ax, times, values[panel.rows], own, styled.colours)
                    titles.append([panel.title])
                else:
                    notes += _draw_subjects(ax, times, who, values[panel.rows], styled.colours)
                    if "usual" in panel.periods:
                        notes.append("Shading: the usual order of periods, at their median timing.")
                    titles.append(
                        [panel.title, f"({n_subjects:,} subjects)" if panel.title else f"{n_subjects:,} subjects"]
                    )
            for ax, parts in zip(axes, titles, strict=True):
                title = canvas.wrapped(" ".join(parts).strip(), width / 1.15)
                write(ax, 0.5, 1, title, ax.transAxes, (0, above + 0.08), ha="center", va="bottom", weight="bold")
            _name_lanes(axes[0], styled)
            longest = max(widest(panel.periods["label"], SMALL) for panel in panels)
            top += height + below + longest + 5 * LINE
        text = " ".join(["Each lane is a topic's membership, from 0 to 1.", *dict.fromkeys(notes)])
        canvas.caption(axes[0], text, below + 0.25, per_row * width)
    return figure


def _name_lanes(ax: Axes, styled: Styled) -> None:
    for lane, label in enumerate(styled.labels("\n")):
        write(ax, 0, lane + 1 - FILLED / 2, label, ax.get_yaxis_transform(), (-0.2, 0), ha="right")
    for y, text in (1, "0"), (1 - FILLED, "1"):
        write(ax, 0, y, text, ax.get_yaxis_transform(), (-0.07, 0), ha="right", size=SMALL, color=MUTED)
    scales = [[(-0.008, y), (0, y), (0, y - FILLED), (-0.008, y - FILLED)] for y in range(1, styled.model.k + 1)]
    lines = LineCollection(scales, colors=MUTED, linewidths=0.6, transform=ax.get_yaxis_transform(), clip_on=False)
    ax.add_collection(lines, autolim=False)


def _in_lanes(times: np.ndarray, values: np.ndarray) -> list[np.ndarray]:
    """For each topic, the (x, y) points of its column of values."""
    return [np.column_stack([times, lane + 1 - FILLED * column]) for lane, column in enumerate(values.T)]


def _band(ax: Axes, times: np.ndarray, low: np.ndarray, high: np.ndarray, colours: list[str], alpha: float) -> None:
    outlines = _in_lanes(np.r_[times, times[::-1]], np.r_[low, high[::-1]])
    ax.add_collection(PolyCollection(outlines, facecolors=colours, linewidths=0, alpha=alpha, zorder=2), autolim=False)


def _line(ax: Axes, times: np.ndarray, values: np.ndarray, colours: list[str], width: float, dots: bool) -> None:
    points, darker = _in_lanes(times, values), 0.8 * to_rgba_array(colours)[:, :3]
    ax.add_collection(LineCollection(points, colors=darker, linewidths=width, zorder=3, clip_on=False), autolim=False)
    if dots:
        for lane, colour in zip(points, darker, strict=True):
            ax.plot(*lane.T, "o", markersize=1.2 + width, markeredgewidth=0, color=colour, clip_on=False, zorder=3)


def _binned(times: np.ndarray, most: int, bins: int) -> np.ndarray:
    """Each time itself or, where there are too many, the mean time of its bin."""
    if len(pd.unique(times)) <= most:
        return times
    number = np.minimum((times - times.min()) / np.ptp(times) * bins, bins - 1).astype(int)
    return (np.bincount(number, times) / np.maximum(np.bincount(number), 1))[number]


def _draw_subject(
    ax: Axes, times: np.ndarray, values: np.ndarray, bounds: np.ndarray | None, colours: list[str]
) -> list[str]:
    means = pd.DataFrame(values).groupby(_binned(times, MOST_TIMES, MOST_TIMES // 2)).mean()
    x, y = means.index.to_numpy(), means.to_numpy()
    _band(ax, x, np.zeros_like(y), y, colours, 0.3)
    _line(ax, x, y, colours, 0.8, dots=len(x) <= 30 * canvas.inches(ax)[0])
    if len(x) < len(times):
        return ["Samples at the same or nearby times are averaged."]
    if bounds is None:
        return []
    low, high = bounds[:, times.argsort()]
    _band(ax, x, low, high, colours, 0.75)
    return ["Dark band: the interval for each sample, given the topics; it can be thinner than the line."]


def _draw_subjects(ax: Axes, times: np.ndarray, who: np.ndarray, values: np.ndarray, colours: list[str]) -> list[str]:
    table = pd.DataFrame(values)
    visits = table.groupby([who, _binned(times, 5 * MOST_TIMES, MOST_TIMES // 2)]).mean()
    cuts = np.flatnonzero(np.diff(visits.index.codes[0])) + 1
    each = list(
        zip(np.split(visits.index.get_level_values(1).to_numpy(), cuts), np.split(visits.to_numpy(), cuts), strict=True)
    )
    step = int(np.ceil(max(visits.size / MOST_POINTS, len(each) / 150)))
    lines = [line for x, y in each[::step] for line in _in_lanes(x, y)]
    alpha = float(np.clip(1.6 / np.sqrt(len(each[::step])), 0.2, 0.5))
    ax.add_collection(LineCollection(lines, colors=colours, linewidths=0.45, alpha=alpha, zorder=1.5), autolim=False)

    # Each subject counts once at a time, however many samples it gave.
    by_time = table.groupby([_binned(times, MOST_MEAN_TIMES, MEAN_BINS), who]).mean().groupby(level=0)
    n = by_time.size()
    enough = (n >= min(FEWEST_SUBJECTS, len(each))).to_numpy()
    x, mean = n.index.to_numpy()[enough], by_time.mean().to_numpy()[enough]
    notes = ["Thin lines: subjects." if step == 1 else f"Thin lines: one subject in {step}."]
    if enough.any():
        _line(ax, x, mean, colours, 1.4, dots=len(x) <= 12)
        notes.append("Thick line: the mean of all subjects sampled near that time.")
    if enough.any() and len(each) >= FEWEST_SUBJECTS:
        reach = by_time.sem().to_numpy()[enough] * stdtrit(n.to_numpy()[enough, None] - 1, (1 + LEVEL) / 2)
        _band(ax, x, np.clip(mean - reach, 0, 1), np.clip(mean + reach, 0, 1), colours, 0.4)
        notes.append(f"Band: the mean's {LEVEL:.0%} t interval.")
    return notes
