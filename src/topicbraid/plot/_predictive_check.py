"""Predictive checks, as the ratio of each observed statistic to its replicates."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from .._errors import InputError
from ..diagnostics.predictive_check import RATIO_HIGH, RATIO_LOW, PredictiveCheck
from ..results import Results
from . import canvas
from .canvas import ALERT, INK, MUTED, SMALL, WASH, shown, write
from .colours import REPLICATED
from .ticks import log_ticks, mark_x

ROW = 0.18  # inches
MOST_ROWS = 36


def predictive_check(source: PredictiveCheck | Results | pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw each observed statistic against the range of its replicates.

    A table of more than 36 rows is cut to those for all samples, and the flagged groups that are furthest off.

    Parameters
    ----------
    source : PredictiveCheck, Analysis or DataFrame
        The result of `predictive_check`, an analysis with its default checks, or rows of either's table.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    table = source.tables.get("checks") if isinstance(source, Results) else getattr(source, "table", source)
    if not isinstance(table, pd.DataFrame) or table.empty or not {"check", "ratio", "flagged"} <= set(table):
        raise InputError("There are no checks to draw. Pass the result of topicbraid.predictive_check.")
    rows = _most_telling(table.reset_index(drop=True))
    # Where a row counts samples, its ratio adds 1 to both sides; the range must then be scaled in the same way.
    added = ~np.isclose(rows["ratio"] * rows["replicated"], rows["observed"]) | (rows["replicated"] == 0)
    ends = [(rows[end] + added) / (rows["replicated"] + added) for end in ("low", "high")]
    logs, y = _logs(np.array([rows["ratio"], *ends], float)), np.arange(len(rows))
    left, right = logs[np.isfinite(logs)].min(initial=-0.31), logs[np.isfinite(logs)].max(initial=0.31)
    pad = 0.04 * (right - left)
    x, low, high = np.clip(logs, left - pad, right + pad)
    with canvas.one_panel(ax, 2.6, max(0.5, ROW * len(rows))) as ax:
        ax.set(xlim=(left - pad, right + pad), ylim=(len(rows) - 0.5, -0.5))
        canvas.hide_axis(ax, "left")
        ax.axvspan(*np.log10([RATIO_LOW, RATIO_HIGH]), color=WASH, linewidth=0, zorder=0)
        ax.hlines(y, *ax.get_xlim(), colors=canvas.RULE, linewidths=0.25, zorder=1)
        ax.axvline(0, color=MUTED, linewidth=0.6, zorder=1)
        ax.hlines(y, low - pad / 12, high + pad / 12, colors=REPLICATED, linewidths=6)
        marks: list[Line2D] = []
        for flag, marker, colour in (False, "o", INK), (True, "D", ALERT):
            chosen = (rows["flagged"] == flag).to_numpy()
            marks += ax.plot(x[chosen], y[chosen], marker, color=colour, markersize=4, markeredgewidth=0, clip_on=False)
        mark_x(ax, log_ticks(left, right, 6), "Observed ÷ replicated")
        _write_rows(ax, rows)
        labels = ["95% of replicates", "observed", "flagged"]
        spacing = {"handlelength": 1.2, "handletextpad": 0.4, "columnspacing": 1, "borderpad": 0.3, "fontsize": SMALL}
        canvas.key(
            ax, [Patch(color=REPLICATED), *marks], labels, loc="lower left", bbox_to_anchor=(0, 1), ncols=3, **spacing
        )
        text = f"Flagged: outside both the grey band ({RATIO_LOW}–{RATIO_HIGH}) and nearly all replicates."
        if isinstance(source, Results) and (rows["overall"] & (rows["depth"] == "simulated") & ~rows["flagged"]).any():
            text += " A run flags depth only where batches differ in it."
        if np.isinf(logs[0]).any():
            text += " A ratio that is not a positive, finite number is at the edge."
        if len(rows) < len(table):
            flagged = f"{rows['flagged'].sum()} of the {table['flagged'].sum():,} flagged"
            text += f" {len(rows)} of {len(table):,} rows are shown, with {flagged}."
        canvas.caption(ax, text, 0.45, 3.8)
    return ax


def _logs(ratios: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log10(np.maximum(ratios, 0))


def _most_telling(table: pd.DataFrame) -> pd.DataFrame:
    overall = table["by"].fillna("") == ""
    kept = np.lexsort((-np.abs(_logs(table["ratio"].to_numpy(float))), ~table["flagged"], ~overall))[:MOST_ROWS]
    if len(table) > MOST_ROWS and (telling := (overall | table["flagged"]).to_numpy()).any():
        kept = kept[telling[kept]]
    statistic = table.groupby(["check", "depth", "statistic"], sort=False).ngroup()
    return table.assign(overall=overall).iloc[sorted(kept, key=lambda row: (statistic[row], row))]


def _write_rows(ax: Axes, rows: pd.DataFrame) -> None:
    across = ax.get_yaxis_transform()
    for y, row in enumerate(rows.itertuples()):
        label = ": ".join(map(shown, dict.fromkeys([row.check, row.statistic])))
        label += " (simulated depths)" if row.depth == "simulated" else ""
        label += "" if row.overall else f", {shown(row.by)} = {shown(row.group)}"
        write(ax, 0, y, label, across, (-0.06, 0), size=SMALL, ha="right", color=INK if row.overall else MUTED)
        numbers = " / ".join(f"{v:,.0f}" if abs(v) >= 100 else f"{v:.3g}" for v in (row.observed, row.replicated))
        write(ax, 1, y, numbers, across, (0.08, 0), size=SMALL, color=MUTED)
    write(ax, 1, 1, "observed / replicated", ax.transAxes, (0.08, 0.08), size=SMALL)
