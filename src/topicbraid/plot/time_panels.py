"""Draw a time course, with a lane for each topic. All of a panel's lanes are one Axes, which keeps it quick."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.path import Path
from scipy.special import stdtrit

from . import canvas
from .canvas import MUTED, RULE, SMALL, shown, widest, write
from .styling import Styled
from .time_axis import draw_periods, draw_time_axis
from .time_course import FEWEST_SUBJECTS, OWN_TIMES, Panel, TimeCourse, binned

PER_ROW, GAP = 4, 0.2
MOST_LINES, MOST_POINTS = 150, 12_000  # in all the thin lines of a panel
LEVEL = 0.9
FILLED = 0.84  # of a lane; the rest is the gap above it


def draw_course(styled: Styled, course: TimeCourse, bounds: np.ndarray | None) -> Figure:
    """``bounds`` holds the low and the high end of each membership's interval."""
    panels, k = course.panels, styled.model.k
    per_row = canvas.per_row(len(panels), PER_ROW)
    room = canvas.PAGE - widest(styled.stacked_labels()) - 0.25
    width = max(1.15, (room + GAP) / per_row - GAP)
    height = k * np.clip(
        (3.6 if len(panels) <= PER_ROW else 2.2) / k, max(0.33, canvas.tallest(styled.stacked_labels())), 0.75
    )
    (first, last), top, notes = course.span, 0.0, ["Each lane is a topic's membership, from 0 to 1."]
    margin = 0.02 * (last - first) or 0.5
    with canvas.sheet() as figure:
        for start in range(0, len(panels), per_row):
            row = panels[start : start + per_row]
            axes = [canvas.panel(figure, at * (width + GAP), top, width, height) for at in range(len(row))]
            above = 0.0
            for ax, panel in zip(axes, row, strict=True):
                ax.set(xlim=(first - margin, last + margin), ylim=(k, 0))
                canvas.hide_axis(ax, "left")
                ax.hlines(np.arange(k) + 1, *ax.get_xlim(), colors=RULE, linewidths=0.5, zorder=1)
                above, below = max(above, draw_periods(ax, panel.periods)), draw_time_axis(ax, course.clock)
                if panel.pooled:
                    notes += _draw_subjects(ax, panel, course.clock.times[panel.rows], styled)
                else:
                    notes += _draw_subject(ax, panel, course.clock.times[panel.rows], bounds, styled)
            titles = [_title(panel, width) for panel in row]
            for ax, title in zip(axes, titles, strict=True):
                write(ax, 0.5, 1, title, ax.transAxes, (0, above + 0.05), ha="center", va="bottom", weight="bold")
            _name_lanes(axes[0], styled)
            middle = (0.5 * (len(row) * (width + GAP) - GAP), -below)
            write(axes[0], 0, 0, shown(course.clock.title), axes[0].transAxes, middle, ha="center", va="top")
            if start:
                canvas.lower(axes, above + canvas.tallest(titles))
            top = -axes[0].get_position().y0 + below + 0.35
        text = " ".join(dict.fromkeys([*notes, *_sizes(panels), *course.notes]))
        canvas.caption(axes[0], text, below + 0.25, per_row * width)
    return figure


def _title(panel: Panel, width: float) -> str:
    parts = [*panel.title.split(", "), f"{len(np.unique(panel.subjects)):,} subjects" if panel.pooled else ""]
    return "\n".join(canvas.wrapped(part, width / 1.15) for part in parts if part)


def _sizes(panels: list[Panel]) -> list[str]:
    """Say how many samples lie behind a point, unless each point is one sample."""

    def spread(sizes: list[np.ndarray]) -> str:
        ends = (f"{end(np.concatenate(sizes)):,}" for end in (np.min, np.max))
        return " to ".join(dict.fromkeys(ends))

    samples, subjects = spread([panel.n_samples for panel in panels]), spread([panel.n_subjects for panel in panels])
    if subjects != "1":
        return [f"A point holds {samples} samples from {subjects} subjects, each counted once."]
    return [] if samples == "1" else [f"A point is the mean of {samples} samples at or near that time."]


def _name_lanes(ax: Axes, styled: Styled) -> None:
    for lane, label in enumerate(styled.stacked_labels()):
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
        x, y = np.concatenate(points).T
        ax.scatter(x, y, (1.2 + width) ** 2, darker.repeat(len(times), axis=0), linewidths=0, clip_on=False, zorder=3)


def _draw_subject(ax: Axes, panel: Panel, times: np.ndarray, bounds: np.ndarray | None, styled: Styled) -> list[str]:
    x, y = panel.times, panel.means(styled.model.memberships.to_numpy())
    _band(ax, x, np.zeros_like(y), y, styled.colours, 0.3)
    _line(ax, x, y, styled.colours, 0.8, dots=len(x) <= 30 * canvas.inches(ax)[0])
    if bounds is None or len(x) < len(times):
        return []
    low, high = bounds[:, panel.rows[times.argsort()]]
    if np.isnan(low).all():
        return []
    _band(ax, x, np.where(np.isnan(low), y, low), np.where(np.isnan(high), y, high), styled.colours, 0.55)
    return ["Dark band: each sample's interval."]


def _draw_subjects(ax: Axes, panel: Panel, times: np.ndarray, styled: Styled) -> list[str]:
    values, colours = styled.model.memberships.to_numpy(), styled.colours
    visits = pd.DataFrame(values[panel.rows]).groupby([panel.subjects, binned(times, OWN_TIMES)]).mean()
    cuts = np.flatnonzero(np.diff(visits.index.codes[0])) + 1
    each = np.split(visits.reset_index(level=1).to_numpy(), cuts)
    step = int(np.ceil(max(visits.size / MOST_POINTS, len(each) / MOST_LINES)))
    lanes = zip(*(_in_lanes(own[:, 0], own[:, 1:]) for own in each[::step]), strict=True)
    lines = [Path.make_compound_path(*map(Path, lane)) for lane in lanes]
    alpha = float(np.clip(1.6 / np.sqrt(len(each[::step])), 0.2, 0.5))
    thin = PathCollection(lines, facecolors="none", edgecolors=colours, linewidths=0.45, alpha=alpha, zorder=1.5)
    ax.add_collection(thin, autolim=False)

    mean = panel.means(values)
    _line(ax, panel.times, mean, colours, 1.4, dots=len(mean) <= 12)
    notes = ["Thin lines: subjects." if step == 1 else f"Thin lines: one subject in {step}.", "Thick line: their mean."]
    if panel.n_subjects.min() >= FEWEST_SUBJECTS:
        reach = panel.standard_errors(values) * stdtrit(panel.n_subjects[:, None] - 1, (1 + LEVEL) / 2)
        _band(ax, panel.times, np.clip(mean - reach, 0, 1), np.clip(mean + reach, 0, 1), colours, 0.4)
        notes.append(f"Band: the mean's {LEVEL:.0%} t interval.")
    return notes
