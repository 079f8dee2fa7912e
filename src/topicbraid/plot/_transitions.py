"""How the dominant topic changes from one visit to the next."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._errors import InputError
from ..labels import levels
from ..results import Results
from . import canvas
from .canvas import INK, LINE, MUTED, SMALL, shown, widest, write
from .colours import FRACTION_MAP
from .result_tables import result_table, text_column, topic_styles
from .styling import Names

MOST_PANELS = 24
FEWEST_SHADED = 5  # pairs in a row; a fraction of fewer says little
MOST_NUMBERED = 16  # topics; with more, the cells are too small for their numbers


def transitions(source: Results | pd.DataFrame, *, names: Names = None) -> Figure:
    """Draw how often the dominant topic at one visit is followed by each topic at the next.

    Parameters
    ----------
    source : DataFrame or Analysis
        A table from `transitions`. Each of its groups gets a panel.
    names : dict, optional
        Display names by topic.

    Returns
    -------
    Figure
    """
    table = result_table(source, "transitions", "transitions", ["from", "to", "n"], None)
    styles = topic_styles(source, levels(pd.concat([table["from"], table["to"]]).astype(object))[1], None, names)
    by, group = text_column(table, "by"), text_column(table, "group")
    panels = table.groupby(group.where(by == "", by + ": " + group), sort=False)
    if len(panels) > MOST_PANELS:
        raise InputError(f"The table has {len(panels):,} groups, and at most {MOST_PANELS} fit. Pass some of its rows.")
    topics, labels = list(styles), [style.one_line for style in styles.values()]
    ids, room = [shown(topic) for topic in topics], canvas.PAGE - widest(labels) - 0.3
    cell = np.clip(
        room / min(len(panels), 3) / (len(topics) + 1.5), 0.23 if len(topics) <= MOST_NUMBERED else 0.15, 0.45
    )
    side = cell * len(topics)
    per_row = canvas.per_row(len(panels), max(1, int((room + 0.2) / (side + 0.35))))
    with canvas.sheet() as figure:
        for at, (title, rows) in enumerate(panels):
            row, column = divmod(at, per_row)
            ax = canvas.panel(figure, column * (side + 0.35), row * (side + widest(ids, SMALL) + 5 * LINE), side, side)
            counts = rows.pivot_table("n", "from", "to", "sum", observed=True).reindex(index=topics, columns=topics)
            _draw_counts(ax, counts.fillna(0).to_numpy())
            below = canvas.label_columns(ax, np.arange(len(topics)) + 0.5, ids)
            write(ax, 0.5, 0, "Next visit", ax.transAxes, (0, -below), ha="center", va="top")
            heading = canvas.wrapped(str(title), side / 1.1)
            write(ax, 0.5, 1, heading, ax.transAxes, (0, 0.06), ha="center", va="bottom", weight="bold")
            if column == 0:
                first = ax
                write(ax, 0, 0, "This visit", ax.transData, (-0.06, 0.06), ha="right", va="bottom", color=MUTED)
                for y, label in enumerate(labels):
                    write(ax, 0, y + 0.5, label, ax.transData, (-0.06, 0), ha="right")
        text = (
            "A sample counts for its largest topic. Numbers: pairs of consecutive visits, with each row's total at the "
            f"right. Shade: the fraction of the row, if it has {FEWEST_SHADED} or more. "
            "Subjects with more visits count more."
        )
        canvas.caption(first, text, below + 0.25, per_row * side + widest(labels), -widest(labels))
    return figure


def _draw_counts(ax: Axes, counts: np.ndarray) -> None:
    totals, k = counts.sum(axis=1), len(counts)
    fractions = counts / np.maximum(totals, 1)[:, None]
    shades = FRACTION_MAP(fractions)
    shades[(counts == 0) | (totals < FEWEST_SHADED)[:, None]] = 1
    ax.pcolormesh(shades, edgecolors=canvas.WASH, linewidth=0.4)
    ax.set(xlim=(0, k), ylim=(k, 0))
    canvas.hide_axis(ax, "left", "bottom")
    for y, x in np.argwhere(counts) if k <= MOST_NUMBERED else ():
        ink = "white" if fractions[y, x] > 0.5 and totals[y] >= FEWEST_SHADED else INK
        write(ax, x + 0.5, y + 0.5, f"{counts[y, x]:.0f}", ax.transData, size=SMALL, ha="center", color=ink)
    for y, total in enumerate(totals):
        write(ax, k, y + 0.5, f"{total:,.0f}", ax.transData, (0.05, 0), size=SMALL, color=MUTED)
