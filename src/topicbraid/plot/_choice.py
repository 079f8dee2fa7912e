"""The evidence on the number of topics, by K."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .._errors import InputError
from ..diagnostics.choice import Choice
from ..results import Results
from . import canvas
from .canvas import ALERT, INK, MUTED, SMALL, write
from .styling import Source, alignment_of

WIDTH, HEIGHT, ACROSS, DOWN = 1.85, 1.35, 0.6, 0.72  # inches
SECOND = "#8c8c8c"

# A panel's title, then its columns and their labels. The first is drawn in black, the second in grey.
PANELS = {
    "Agreement between halves": {"agreement": ""},
    "Paths": {"n_paths": ""},
    "Log-likelihood per count": {"heldout_log_likelihood": "held out", "train_log_likelihood": "training"},
    "Coherence": {"mean_coherence": "mean", "min_coherence": "lowest"},
    "Refinement": {"mean_refinement": "mean", "min_refinement": "lowest"},
}


def choice(
    source: Choice | Source | pd.DataFrame, *, alignment: Source | None = None, replicates: pd.DataFrame | None = None
) -> Figure:
    """Draw agreement, paths, log-likelihood, coherence and refinement by K, as far as they are known.

    Parameters
    ----------
    source : Analysis, Choice, Alignment, Ensemble or DataFrame
        An analysis has every panel. A DataFrame is a table from `align_replicates`.
    alignment : Alignment or Ensemble, optional
        Adds paths, coherence and refinement to a `Choice`.
    replicates : DataFrame, optional
        From `align_replicates`. Each replicate is overlaid as a thin line.

    Returns
    -------
    Figure
    """
    suggestion = source if isinstance(source, Choice) else source.choice if isinstance(source, Results) else None
    tables = [] if suggestion is None else [suggestion.table]
    if isinstance(source, pd.DataFrame):
        replicates = source
    elif not isinstance(source, Choice) and alignment is None:
        alignment = source
    if isinstance(source, Results):
        replicates = source.tables.get("replicates") if replicates is None else replicates
    if replicates is not None and not {"replicate", "k", "n_paths"} <= set(getattr(replicates, "columns", ())):
        raise InputError("The table of replicates must come from align_replicates.")
    notes = []
    if alignment is not None:
        aligned = alignment_of(alignment)
        tables.append(aligned.by_model())
        notes.append(
            f"Paths, coherence and refinement use {aligned.method} weights; the last model always has K paths."
        )
    elif replicates is not None:
        tables.append(replicates.groupby("k").median(numeric_only=True).reset_index())
        notes.append("Thick lines: the median over replicates.")
    if isinstance(source, Results) and "by_k" in source.tables:
        tables.append(source.tables["by_k"])
    curves = {name: table[["k", name]].dropna() for table in tables[::-1] for name in table if name != "k"}
    known = {name for name, curve in curves.items() if len(curve)}
    panels = {title: columns for title, columns in PANELS.items() if known & set(columns)}
    ks = np.unique(np.concatenate([table["k"] for table in tables]))

    per_row = 2 if len(panels) == 4 else 3
    with canvas.sheet() as figure:
        for at, (title, columns) in enumerate(panels.items()):
            row, column = divmod(at, per_row)
            ax = canvas.panel(figure, column * (WIDTH + ACROSS), row * (HEIGHT + DOWN), WIDTH, HEIGHT)
            _draw_panel(ax, title, {name: columns[name] for name in columns if name in known}, curves, replicates)
            ax.set_xlim(ks[0] - 0.4, ks[-1] + 0.4)
            if suggestion is not None:
                ax.axvline(suggestion.k, color=ALERT, linewidth=0.9, zorder=0)
                if "agreement" in columns:
                    _draw_threshold(ax, suggestion)
        if suggestion is not None:
            notes.insert(0, f"Orange line: the suggested K={suggestion.k}. The band spans the splits.")
        if replicates is not None:
            notes.append("Thin lines: replicates.")
        first_below = figure.axes[(len(panels) - 1) // per_row * per_row]
        canvas.caption(first_below, " ".join(notes), 0.45, min(per_row, len(panels)) * WIDTH + ACROSS)
    return figure


def _draw_panel(
    ax: Axes, title: str, columns: dict[str, str], curves: dict[str, pd.DataFrame], replicates: pd.DataFrame | None
) -> None:
    lines: list[Line2D] = []
    for name, colour, marker in zip(columns, (INK, SECOND), "os", strict=False):
        if replicates is not None and name in replicates:
            each = [one[["k", name]].to_numpy(float) for _, one in replicates.groupby("replicate")]
            ax.add_collection(LineCollection(each, colors=colour, linewidths=0.5, alpha=0.4))
        x, y = curves[name].to_numpy(float).T
        lines += ax.plot(x, y, color=colour, marker=marker, markersize=3.2, mew=0, lw=1.1, zorder=3 - len(lines))
    if "agreement" in columns or "mean_coherence" in columns:
        ax.set_ylim(-0.03, 1.04)
    elif "log_likelihood" not in "".join(columns):
        ax.set_ylim(0, 1.06 * ax.dataLim.y1)
    ax.xaxis.set_major_locator(canvas.few_ticks(6, integer=True))
    ax.yaxis.set_major_locator(canvas.few_ticks(5, integer="n_paths" in columns))
    ax.ticklabel_format(useOffset=False)
    write(ax, 0, 1, title, ax.transAxes, (0, 0.2), va="bottom", weight="bold")
    write(ax, 0.5, 0, "K", ax.transAxes, (0, -0.22), ha="center", va="top")
    if any(columns.values()):
        _key_above(ax, lines, list(columns.values()))


def _draw_threshold(ax: Axes, suggestion: Choice) -> None:
    table = suggestion.table
    ax.fill_between(table["k"], table["agreement_low"], table["agreement_high"], color=INK, alpha=0.12, linewidth=0)
    line = ax.axhline(suggestion.threshold, color=MUTED, linewidth=0.7, linestyle=(0, (3, 2)))
    _key_above(ax, [line], [f"threshold {suggestion.threshold:g}"])


def _key_above(ax: Axes, lines: list[Line2D], labels: list[str]) -> None:
    spacing = {"borderpad": 0.2, "handlelength": 1.5, "handletextpad": 0.4, "columnspacing": 1}
    canvas.key(ax, lines, labels, loc="lower left", bbox_to_anchor=(0, 1), ncols=2, fontsize=SMALL, **spacing)
