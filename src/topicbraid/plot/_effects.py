"""Effects on memberships, as a forest plot."""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..diagnostics.multiplicity import Q_VALUE
from ..results import Results
from . import canvas
from .canvas import INK, LINE, MUTED, SMALL, WASH, shown, widest, write
from .result_tables import TopicStyle, result_table, text_column, topic_styles
from .styling import Names, is_batch
from .ticks import mark_x

ROW = 0.15  # inches
MOST_ROWS = 56
NEEDED = ("topic", "covariate", "effect", "low", "high", "q_value", "n_samples", "n_subjects")


def effects(source: Results | pd.DataFrame, *, k: int | str | None = None, names: Names = None) -> Figure:
    """Draw each effect on a topic's membership with its interval, in a panel for each covariate.

    Where the effects would not fit on a page, those with the lowest q-values are shown.

    Parameters
    ----------
    source : DataFrame or Analysis
        A table from `associate`, or rows of one. An analysis gives its associations, less those with batches.
    k : int or str, optional
        The model's K or name, where there are several. By default, the K that an analysis examined.
    names : dict, optional
        Display names by topic.

    Returns
    -------
    Figure
    """
    table = result_table(source, "associations", "associate", NEEDED, k)
    styles = topic_styles(source, table["topic"], k, names)
    texts = ["covariate", "stratified_by", "stratum", "level", "reference", "comparison", "adjusted_for"]
    table = table.assign(**{name: text_column(table, name) for name in texts})
    by_covariate = [own for _, own in table.groupby("covariate", sort=False)]
    if isinstance(source, Results):
        by_covariate = [own for own in by_covariate if not is_batch(source, own["covariate"].iloc[0])] or by_covariate
    most = _rows_each([len(own) for own in by_covariate], len(styles))
    panels = [(own, _strongest(own, list(styles), most)) for own in by_covariate]
    contrasts = [_contrasts(rows) for _, rows in panels]
    indent = max(map(widest, contrasts)) * SMALL / canvas.SIZE + 0.15
    if not any(map(any, contrasts)):
        styles = {topic: replace(style, label=style.one_line) for topic, style in styles.items()}
    labels = widest([style.label for style in styles.values()]) + indent
    width, top = np.clip(canvas.PAGE - labels - 2.25, 1.6, 3.4), 0.0
    with canvas.sheet() as figure:
        for (own, rows), named in zip(panels, contrasts, strict=True):
            lines = np.array([styles[topic].label.count("\n") + 1 for topic in rows["topic"]])
            sizes = rows.groupby("topic")["topic"].transform("size").to_numpy()
            heights = np.maximum(sizes, lines) / sizes
            ax = canvas.panel(figure, 0, top, width, ROW * heights.sum())
            rows = rows.assign(y=heights.cumsum() - heights / 2, height=heights, contrast=named)
            _draw_effects(ax, rows, styles)
            _write_rows(ax, rows, styles, indent)
            write(ax, 0, 1, _title(own, rows), ax.transAxes, (-labels, 0.08), va="bottom", weight="bold")
            top += ROW * heights.sum() + 0.5 + 2 * LINE
        notes = ["n: the subjects compared, or else the samples.", *_reasons(table)]
        if table["low"].notna().any():
            notes.insert(0, f"Bars: confidence intervals. Filled: q < {Q_VALUE}.")
        canvas.caption(ax, " ".join(notes), 0.45, canvas.PAGE - 0.3, -labels)
    return figure


def _reasons(table: pd.DataFrame) -> list[str]:
    """The commonest reasons why effects were not tested."""
    notes = table.reindex(columns=["note"])["note"].dropna().astype(str)
    return [shown(note, 200) for note in notes[notes != ""].value_counts().index[:2]]


def _rows_each(sizes: list[int], k: int) -> int:
    """The most rows that a panel may have. Small panels leave their room to large ones."""
    return max([k, *(most for most in range(MOST_ROWS + 1) if np.minimum(sizes, most).sum() <= MOST_ROWS)])


def _strongest(rows: pd.DataFrame, topics: list[str], most: int) -> pd.DataFrame:
    ranks = np.lexsort((-rows["effect"].abs(), rows["q_value"]))
    return rows.iloc[np.sort(ranks[:most])].sort_values("topic", key=pd.Index(topics).get_indexer, kind="stable")


def _contrasts(rows: pd.DataFrame) -> list[str]:
    """What tells a topic's rows apart: the level, the stratum, or both."""
    strata = rows["stratum"].replace("", "overall") if rows["stratum"].any() else rows["stratum"]
    levels = rows["level"] if rows["level"].nunique() > 1 else [""] * len(rows)
    return [", ".join(filter(None, parts)) for parts in zip(levels, strata, strict=True)]


def _title(table: pd.DataFrame, rows: pd.DataFrame) -> str:
    def found(name: str) -> str:
        return " or ".join(filter(None, table[name].unique()))

    level = found("level") if table["level"].nunique() == 1 else "each level"
    title = f"{found('covariate')}: " + (f"{level} against {found('reference')}" if level else "slope")
    phrases = {"stratified_by": ", within {}", "adjusted_for": ", adjusted for {}", "comparison": " ({})"}
    title += "".join(phrase.format(found(name)) for name, phrase in phrases.items() if found(name))
    if len(rows) < len(table):
        title += f"; the {len(rows)} {'clearest' if rows['q_value'].notna().any() else 'largest'} of {len(table):,}"
    return canvas.wrapped(title, canvas.PAGE / 1.15)


def _draw_effects(ax: Axes, rows: pd.DataFrame, styles: dict[str, TopicStyle]) -> None:
    ends = np.append(rows[["effect", "low", "high"]].to_numpy(float), 0)
    low, high = np.nanmin(ends), np.nanmax(ends)
    margin = 0.05 * (high - low) or 0.1
    ax.set(xlim=(low - margin, high + margin), ylim=(rows["height"].sum(), 0))
    canvas.hide_axis(ax, "left")
    ax.axvline(0, color=MUTED, linewidth=0.6, zorder=1)
    colours = [styles[topic].colour for topic in rows["topic"]]
    ax.hlines(rows["y"], rows["low"], rows["high"], colors=colours, linewidths=1.2)
    faces = np.where(rows["q_value"] < Q_VALUE, colours, "white")
    ax.scatter(rows["effect"], rows["y"], 18, faces, edgecolors=colours, linewidths=0.9, zorder=3)
    mark_x(ax, 4, "Difference in mean membership" if rows["level"].any() else "Change in membership per unit")


def _sizes(rows: pd.DataFrame) -> pd.Series:
    """The number of units on each side of a comparison between them, and otherwise in all."""
    numbers = rows.reindex(columns=["n_level", "n_reference", "n_subjects", "n_samples"]).astype(float)
    texts = numbers.fillna({"n_subjects": numbers["n_samples"]}).map("{:,.0f}".format)
    two_sides = numbers["n_level"].notna() & rows["comparison"].str.startswith("between")
    return texts["n_subjects"].mask(two_sides, texts["n_level"] + " + " + texts["n_reference"])


def _write_rows(ax: Axes, rows: pd.DataFrame, styles: dict[str, TopicStyle], indent: float) -> None:
    across = ax.get_yaxis_transform()
    for at, (topic, own) in enumerate(rows.groupby("topic", sort=False)):
        middle, half = own["y"].mean(), own["height"].sum() / 2
        write(ax, 0, middle, styles[str(topic)].label, across, (-indent, 0), ha="right")
        if at % 2 == 0:
            ax.axhspan(middle - half, middle + half, color=WASH, linewidth=0, zorder=0)
    decimals = max(2, 1 - int(np.floor(np.log10(max(np.abs(ax.get_xlim())) / 3))))
    for row, n in zip(rows.itertuples(), _sizes(rows), strict=True):
        if row.contrast:
            write(ax, 0, row.y, row.contrast, across, (-0.05, 0), size=SMALL, ha="right")
        facts = ["no estimate" if np.isnan(row.effect) else f"{row.effect:+.{decimals}f}".replace("-", "−")]
        facts += ["not tested" if np.isnan(row.q_value) else canvas.q_text(row.q_value), f"n = {n}"]
        ink = INK if row.q_value < Q_VALUE else MUTED
        write(ax, 1, row.y, ",  ".join(facts), across, (0.08, 0), size=SMALL, color=ink)
