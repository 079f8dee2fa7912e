"""A topic's markers, as a volcano plot."""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from .._errors import InputError, examples
from ..diagnostics.multiplicity import Q_VALUE
from ..limits import check_whole
from ..results import Results
from . import canvas
from .canvas import INK, LINE, MUTED, RULE, SMALL, shown, widest, write
from .result_tables import TopicStyle, result_table, topic_styles
from .styling import Names
from .ticks import mark_x, mark_y

LOWEST_Q = 1e-100
DOTS_AN_INCH = 50  # closer dots would only hide each other
CAPTION = (
    f"Coloured: the markers, which are highest in this topic, with q < {Q_VALUE} (dashed). The best are named. Fold "
    "changes from fitted memberships run high, so rely on their order more than on their size."
)


def markers(
    source: Results | pd.DataFrame,
    topic: str | None = None,
    *,
    n: int = 6,
    names: Names = None,
    ax: Axes | None = None,
) -> Axes | Figure:
    """Draw each feature's log2 fold change in a topic against its q-value, and name the best markers.

    Parameters
    ----------
    source : DataFrame or Analysis
        A table from `markers`, whose order decides which are named.
    topic : str, optional
        By default, each topic gets a panel.
    n : int, default 6
        How many markers to name.
    names : dict, optional
        Display names by topic.
    ax : Axes, optional
        For one topic.

    Returns
    -------
    Axes or Figure
        Axes for one topic, and otherwise the Figure.
    """
    check_whole("n", n, 0)
    table = result_table(
        source, "markers", "markers", ["topic", "label", "log2_fold_change", "q_value", "marker"], None
    )
    styles = topic_styles(source, table["topic"].unique(), None, names)
    by_topic = dict(iter(table.groupby("topic", sort=False, observed=True)))
    if topic not in by_topic and (topic is not None or ax is not None):
        raise InputError(f"topic must be one of the table's topics: {examples(by_topic, 30)}.")
    text = CAPTION
    if (table["q_value"] < LOWEST_Q).any():
        text += f" q-values below {LOWEST_Q:g} are drawn at that value."
    if "few_samples" in table and table["few_samples"].any():
        text += " A feature whose counts come from a few samples stays grey."
    if topic is not None:
        with canvas.one_panel(ax, 3, 2.6) as ax:
            _draw_volcano(ax, by_topic[topic], styles[topic], n, first=True)
            canvas.caption(ax, text, 0.45, 4)
        return ax

    named = max(widest(_best(rows, n)["label"].map(shown), SMALL) for rows in by_topic.values()) + 0.5
    per_row = canvas.per_row(len(by_topic), max(1, int(canvas.PAGE / (0.8 + named))))
    width, height = min(2.6, (canvas.PAGE - 0.15) / per_row - named), max(1.15, n * LINE)
    styles = {
        topic: replace(one, label=canvas.wrapped(one.one_line, (width + named) / 1.3)) for topic, one in styles.items()
    }
    above = canvas.tallest(style.label for style in styles.values())
    with canvas.sheet() as figure:
        for at, (name, rows) in enumerate(by_topic.items()):
            row, column = divmod(at, per_row)
            ax = canvas.panel(figure, column * (width + named), row * (height + 0.55 + above), width, height)
            _draw_volcano(ax, rows, styles[name], n, first=column == 0)
        canvas.caption(figure.axes[row * per_row], text, 0.45, per_row * (width + named) - 0.4)
    return figure


def _best(rows: pd.DataFrame, n: int) -> pd.DataFrame:
    return rows[rows["marker"]].drop_duplicates("label").head(n)


def _draw_volcano(ax: Axes, rows: pd.DataFrame, style: TopicStyle, n: int, first: bool) -> None:
    # A square-root scale keeps the threshold in view beside q-values as low as 1e-100.
    rows = rows.assign(x=rows["log2_fold_change"], y=np.sqrt(-np.log10(rows["q_value"].clip(LOWEST_Q, 1))))
    rows = rows[np.isfinite(rows["x"] + rows["y"])]
    x, y = rows["x"].to_numpy(), rows["y"].to_numpy()
    left, right, top = 1.06 * x.min(initial=-1), 1.06 * x.max(initial=1), 1.05 * y.max(initial=2)
    ax.set(xlim=(left, right), ylim=(-0.02 * top, top))
    width, height = canvas.inches(ax)
    cells = np.rint(np.c_[x / (right - left) * width, y / top * height] * DOTS_AN_INCH)
    for chosen, colour in (~rows["marker"], RULE), (rows["marker"], style.colour):
        kept = np.flatnonzero(chosen)[~pd.DataFrame(cells[chosen]).duplicated()]
        ax.plot(x[kept], y[kept], "o", color=colour, markersize=2.2, markeredgewidth=0)
    ax.axhline(np.sqrt(-np.log10(Q_VALUE)), color=MUTED, linewidth=0.6, linestyle=canvas.DASHED)
    powers = (0, 2, 10, 30, 100) if top > 4 else (0, 1, 2, 5, 10)
    mark_y(ax, {power**0.5: str(power) for power in powers}, "−log10 q" if first else "")
    mark_x(ax, 3, "log2 fold change")
    write(ax, 0, 1, style.label, ax.transAxes, (0, 0.06), va="bottom", weight="bold")
    _name_markers(ax, _best(rows, min(n, int(height / 0.12))))


def _name_markers(ax: Axes, best: pd.DataFrame) -> None:
    """List the names beside the panel, with a line to each one's dot."""
    best = best.sort_values(["y", "x"], ascending=[False, True])
    right, top = ax.get_xlim()[1], ax.get_ylim()[1]
    places = top * (1 - (np.arange(len(best)) + 0.5) * 0.12 / canvas.inches(ax)[1])
    lines = [[(row.x, row.y), (right, place)] for row, place in zip(best.itertuples(), places, strict=True)]
    ax.add_collection(LineCollection(lines, colors=MUTED, linewidths=0.3), autolim=False)
    ax.plot(best["x"], best["y"], "o", color=INK, markersize=3, markerfacecolor="none", markeredgewidth=0.5)
    for label, place in zip(best["label"], places, strict=True):
        write(ax, right, place, shown(label), ax.transData, (0.03, 0), size=SMALL)
