"""Each sample's memberships, as stacked bars."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Polygon

from .._errors import InputError
from ..columns.times import read_clock
from ..diagnostics._arguments import Columns
from ..labels import sample_column
from . import canvas
from .canvas import LINE, MUTED, shown, widest
from .grouping import crossed_levels, shown_levels
from .periods import grouping_columns
from .styling import Names, Source, setting, styled_model
from .ticks import mark_y

BARS_AN_INCH, MOST_GROUPS = 80, 300
HATCHES = (None, "/////", ".....", "xxxxx", "\\\\\\\\\\", "-----")


def structure(
    source: Source,
    *,
    k: int | str | None = None,
    by: Columns = None,
    order: str | pd.Series | None = None,
    names: Names = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each sample's memberships as a stacked bar.

    Above about 500 samples, a bar is a mean of neighbours. Topics on one path share its colour, and differ by
    their hatching.

    Parameters
    ----------
    source : Analysis, Alignment, Ensemble or TopicModel
    k : int or str, optional
        The model's K or name. By default, the K that an analysis examined.
    by : str or Series, or a list of them, optional
        Groups the samples, by the first column and within it by the next. A group's width follows its size, but the
        smallest are widened.
    order : str or Series, optional
        Sorts each group, such as by time. By default, samples are sorted by their largest topic.
    names : dict, optional
        Display names by topic.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    styled = styled_model(source, k, names)
    samples, values = styled.model.samples, styled.model.memberships.to_numpy()
    grouping = grouping_columns(source, samples, by)
    groups, titles = crossed_levels(grouping, len(values))
    named = " and ".join(shown(column.name) for column in grouping)
    if len(titles) > MOST_GROUPS:
        raise InputError(
            f"by: {named!r} has {len(titles):,} values, and at most {MOST_GROUPS} groups can be drawn. "
            "To sort the samples by it, pass it as order=."
        )
    sorter = None if order is None else sample_column(samples, order, "order")
    within = (-values.max(axis=1), values.argmax(axis=1)) if sorter is None else (_sort_keys(sorter, source, samples),)
    ranked, sizes = np.lexsort((*within, groups)), np.bincount(groups)

    room = canvas.PAGE - widest(styled.labels()) - 0.9
    with canvas.one_panel(ax, np.clip(0.14 * len(titles), max(room, 3.5), 16), 2.2) as ax:
        width = canvas.inches(ax)[0]
        gap = min(0.04 / width, 0.15 / len(sizes))
        spans = _group_widths(sizes, LINE / width) * (1 + gap) - gap
        lefts = np.cumsum(spans + gap) - spans - gap
        n_bars = (
            sizes
            if len(values) <= BARS_AN_INCH * width
            else np.minimum(sizes, 1 + (BARS_AN_INCH * width * spans).astype(int))
        )
        x, tops = _stack(values, np.split(ranked, np.cumsum(sizes)[:-1]), n_bars, lefts, spans)
        layers = []
        # Each layer is filled down to 0 and drawn over the taller ones, which leaves no seams.
        for topic, colour in reversed(list(enumerate(styled.colours))):
            hatch = HATCHES[styled.colours[:topic].count(colour) % len(HATCHES)]
            layers.append(Polygon(np.c_[x, tops[:, topic]], facecolor=colour, edgecolor="white", lw=0, hatch=hatch))
            ax.add_artist(layers[-1])
        ax.set(xlim=(0, 1), ylim=(0, 1))
        mark_y(ax, 2, "Membership")
        canvas.hide_axis(ax, "bottom")
        canvas.topic_key(ax, layers, styled.labels()[::-1])
        below = 0.08 + _title_groups(ax, grouping, groups, lefts, spans)
        text = f"{len(values):,} samples" + (f" by {named}" if grouping else "")
        text += ", sorted by " + ("their largest topic." if sorter is None else f"{shown(sorter.name)}.")
        if (n_bars < sizes).any():
            text += " Each bar is a mean of neighbouring samples."
        canvas.caption(ax, text, below)
    return ax


def _sort_keys(sorter: pd.Series, source: Source, samples: pd.DataFrame) -> np.ndarray:
    """Times in their order. A column that is no time, such as a cell type, sorts as its levels do."""
    try:
        return read_clock(sorter, samples.get(setting(source, "subject", None))).times
    except InputError:
        return shown_levels(sorter)[0]


def _title_groups(
    ax: Axes, grouping: list[pd.Series], groups: np.ndarray, lefts: np.ndarray, spans: np.ndarray
) -> float:
    """Write a row of names for each grouping column, the innermost first, and give the inches that they take."""
    member, below = np.unique(groups, return_index=True)[1], 0.0
    for depth in range(len(grouping), 0, -1):
        outer = crossed_levels(grouping[:depth], len(groups))[0]
        firsts = np.unique(outer[member], return_index=True)[1]
        starts, ends = lefts[firsts], (lefts + spans)[np.append(firsts[1:], len(member)) - 1]
        codes, titles = shown_levels(grouping[depth - 1])
        texts = [
            f"{titles[code]}\n({size:,})" for code, size in zip(codes[member[firsts]], np.bincount(outer), strict=True)
        ]
        if below:
            y = np.full(len(starts), -below / canvas.inches(ax)[1])
            ax.hlines(y, starts, ends, colors=MUTED, linewidths=0.8, clip_on=False)
        below += canvas.label_columns(ax, (starts + ends) / 2, texts, gap=below)
    return below


def _group_widths(sizes: np.ndarray, least: float) -> np.ndarray:
    """Widths that sum to 1 and follow the sizes, with room for each group's label where that can be had."""
    widths = sizes / sizes.sum()
    spare = np.maximum(widths - least, 0)
    if widths.min() >= least:
        return widths
    if least * len(sizes) >= 1:
        return np.full(len(sizes), 1 / len(sizes))
    return least + spare / spare.sum() * (1 - least * len(sizes))


def _stack(
    values: np.ndarray, groups: list[np.ndarray], n_bars: np.ndarray, lefts: np.ndarray, spans: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The corners of the bars: their x, and each topic's top, which fall to 0 between groups."""
    xs, heights = [], []
    for rows, n, left, span in zip(groups, n_bars, lefts, spans, strict=True):
        cuts = np.arange(n + 1) * len(rows) // n
        means = np.add.reduceat(values[rows], cuts[:-1], dtype=float) / np.diff(cuts)[:, None]
        xs.append((left + span * cuts / len(rows)).repeat(2))
        heights.append(np.pad(means.cumsum(axis=1).repeat(2, axis=0), ((1, 1), (0, 0))))
    return np.concatenate(xs), np.concatenate(heights)
