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
from .canvas import ALERT, INK, MUTED, SECOND, SMALL, write
from .colours import NOT_RECURRING, RECURRING
from .result_tables import replication_table
from .styling import Source, alignment_of
from .ticks import mark_x, mark_y

WIDTH, HEIGHT, ACROSS, DOWN = 1.85, 1.35, 0.5, 0.8  # inches

# A panel's title, then its columns and their labels. The first is drawn in black, the second in grey.
PANELS = {
    "Agreement between halves": {"agreement": ""},
    "Paths": {"n_paths": ""},
    "Log-likelihood per count": {"heldout_log_likelihood": "held out", "train_log_likelihood": "training"},
    "Coherence": {"mean_coherence": "mean", "min_coherence": "lowest"},
    "Refinement": {"mean_refinement": "mean", "min_refinement": "lowest"},
}


def choice(
    source: Choice | Source | pd.DataFrame,
    *,
    alignment: Source | None = None,
    replicates: pd.DataFrame | None = None,
    replication: pd.DataFrame | None = None,
) -> Figure:
    """Draw replication, agreement, paths, log-likelihood, coherence and refinement by K, as far as they are known.

    Parameters
    ----------
    source : Analysis, Choice, Alignment, Ensemble or DataFrame
        An analysis has every panel. A DataFrame is a table from `align_replicates`.
    alignment : Alignment or Ensemble, optional
        Adds paths, coherence and refinement to a `Choice`.
    replicates : DataFrame, optional
        From `align_replicates`. Each replicate is overlaid as a thin line.
    replication : DataFrame, optional
        From `replication`. Adds a panel with a dot for each topic.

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
        notes.append(f"Paths, coherence and refinement use {aligned.method} weights.")
        notes.append("The last model always has K paths, and no coherence or refinement.")
    elif replicates is not None:
        tables.append(replicates.groupby("k").median(numeric_only=True).reset_index())
        notes.append("Thick lines: the median over replicates.")
    if isinstance(source, Results) and "by_k" in source.tables:
        tables.append(source.tables["by_k"].filter(regex="^k$|likelihood"))
    curves = {name: table[["k", name]].dropna() for table in tables[::-1] for name in table if name != "k"}
    known = {name for name, curve in curves.items() if len(curve)}
    panels = {title: columns for title, columns in PANELS.items() if known & set(columns)}
    if (replication := replication_table(source, replication)) is not None:
        panels = {"Replication of each topic": {}, **panels}
    ks = np.unique(np.concatenate([table["k"] for table in tables]))

    per_row = canvas.per_row(len(panels), 3)
    with canvas.sheet() as figure:
        for at, (title, columns) in enumerate(panels.items()):
            row, column = divmod(at, per_row)
            ax = canvas.panel(figure, column * (WIDTH + ACROSS), row * (HEIGHT + DOWN), WIDTH, HEIGHT)
            ax.set_xlim(ks[0] - 0.5, ks[-1] + 0.5)
            if replication is not None and not columns:
                _draw_replication(ax, replication)
            else:
                _draw_curves(ax, {name: columns[name] for name in columns if name in known}, curves, replicates)
            write(ax, 0, 1, title, ax.transAxes, (0, 0.2), va="bottom", weight="bold")
            mark_x(ax, 6, "K", integer=True)
            if suggestion is not None:
                _draw_suggestion(ax, suggestion, "agreement" in columns)
        if suggestion is not None:
            notes.insert(0, _suggestion_note(suggestion))
        if replicates is not None:
            notes.append("Thin lines: replicates.")
        first_below = figure.axes[(len(panels) - 1) // per_row * per_row]
        canvas.caption(first_below, " ".join(notes), 0.45, per_row * (WIDTH + ACROSS) - ACROSS)
    return figure


def _draw_replication(ax: Axes, table: pd.DataFrame) -> None:
    table = table.dropna(subset="replication").sort_values("replication", ascending=False)
    by_k = table.groupby("k")["replication"]
    x = table["k"] + 0.7 * ((by_k.cumcount() + 0.5) / by_k.transform("size") - 0.5)
    dots: list[Line2D] = []
    for recurs, marker, colour in (True, "o", RECURRING), (False, "D", NOT_RECURRING):
        own = (table["recurs"] == recurs).to_numpy(bool)
        dots += ax.plot(x[own], table["replication"][own], marker, color=colour, ms=2.8, mew=0, clip_on=False)
    ax.set_ylim(-0.03, 1.04)
    mark_y(ax, 4)
    _key_above(ax, dots, ["recurs", "does not"])


def _draw_curves(
    ax: Axes, columns: dict[str, str], curves: dict[str, pd.DataFrame], replicates: pd.DataFrame | None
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
    mark_y(ax, 4, integer="n_paths" in columns)
    if any(columns.values()):
        _key_above(ax, lines, list(columns.values()))


def _draw_suggestion(ax: Axes, suggestion: Choice, with_agreement: bool) -> None:
    low, high = suggestion.k_range
    ax.axvline(suggestion.k, color=ALERT, linewidth=0.9, zorder=0.5)
    if low < high:
        ax.axvspan(low - 0.5, high + 0.5, color=ALERT, alpha=0.1, linewidth=0, zorder=0)
    if with_agreement:
        table = suggestion.table
        ax.fill_between(table["k"], table["agreement_low"], table["agreement_high"], color=INK, alpha=0.12, linewidth=0)
        line = ax.axhline(suggestion.threshold, color=MUTED, linewidth=0.7, linestyle=canvas.DASHED)
        _key_above(ax, [line], [f"least accepted: {suggestion.threshold:.2g}"])


def _suggestion_note(suggestion: Choice) -> str:
    low, high = suggestion.k_range
    band = f" Orange band: K={low} to {high}, which the evidence does not separate." if low < high else ""
    return f"Orange line: the suggested K={suggestion.k}.{band} Grey band: from the lowest split to the highest."


def _key_above(ax: Axes, lines: list[Line2D], labels: list[str]) -> None:
    spacing = {"borderpad": 0.2, "handlelength": 1.5, "handletextpad": 0.4, "columnspacing": 1}
    canvas.key(ax, lines, labels, loc="lower left", bbox_to_anchor=(0, 1), ncols=2, fontsize=SMALL, **spacing)
