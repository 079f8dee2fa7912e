"""The checks of the whole table, across K."""

import numpy as np
from matplotlib.axes import Axes

from .._errors import InputError
from ..results import Results
from . import canvas
from .canvas import ALERT, INK, MUTED, shown
from .ticks import log_ticks, mark_x, mark_y

MEANINGS = {"pearson": "spread of the counts", "leftover_structure": "structure left over"}


def checks_by_k(analysis: Results, *, ax: Axes | None = None) -> Axes:
    """Draw how far the whole table's statistics lie from their replicates, at each K.

    Parameters
    ----------
    analysis : Analysis
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    table = analysis.tables.get("checks_by_k") if isinstance(analysis, Results) else None
    if table is None or (table := table[table["ratio"].between(0, np.inf, "neither")]).empty:
        raise InputError("This plot needs an Analysis of counts, with its table checks_by_k.")
    table = table.assign(k=table["model"].map(lambda name: analysis.models[name].k), y=np.log10(table["ratio"]))
    by_check = table.groupby("check", sort=False)
    low, high = min(table["y"].min(), -0.1), max(table["y"].max(), 0.31)
    with canvas.one_panel(ax, 3, 1.8) as ax:
        lines = [
            ax.plot(own["k"], own["y"], color=colour, marker=marker, markersize=3.2, mew=0, lw=1.1)[0]
            for (_, own), colour, marker in zip(by_check, (INK, canvas.SECOND), "os", strict=False)
        ]
        ax.axhline(0, color=MUTED, linewidth=0.7, linestyle=canvas.DASHED)
        ax.axvline(analysis.k, color=ALERT, linewidth=0.9, zorder=0)
        ax.set(xlim=(table["k"].min() - 0.5, table["k"].max() + 0.5), ylim=(low - 0.04 * high, 1.06 * high))
        mark_x(ax, 6, "K", integer=True)
        mark_y(ax, log_ticks(*ax.get_ylim(), 6), "Observed ÷ replicated")
        canvas.key(ax, lines, [f"{shown(check)}:\n{MEANINGS.get(str(check), '')}" for check, _ in by_check])
        text = (
            "At 1 the counts are as the model expects. Real counts nearly always vary more, so read the trend: where a "
            "curve levels off, more topics explain little more. Orange line: the K examined."
        )
        canvas.caption(ax, text, 0.45, 4.4)
    return ax
