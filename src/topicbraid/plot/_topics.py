"""What the topics are made of."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from .._errors import InputError
from ..diagnostics.top_features import top_features
from ..diagnostics.topic_labels import Labeller
from ..features.display_names import feature_labels
from ..features.taxonomy import rank_columns, taxon_at
from ..limits import check_whole
from ..results import Results
from . import canvas
from .canvas import MUTED, RULE, SMALL, WASH, shown, widest, write
from .styling import Names, Source, Styled, styled_models, told_apart

ROW = 0.155  # inches
ROWS_WANTED = 40
FAINTEST = 0.003  # of the largest weight; a smaller dot cannot be seen


def topics(
    source: Source,
    *,
    k: int | str | Iterable[int | str] | None = None,
    n: int | None = None,
    score: str = "auto",
    scale: str = "auto",
    taxon_rank: str | None = None,
    group_rank: str | None = "auto",
    names: Names = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the weights of the features that describe the topics, as dots.

    Parameters
    ----------
    source : Analysis, Alignment, Ensemble or TopicModel
    k : int or str, or a list of them, optional
        The models to show side by side. By default, the K that an analysis examined, or else all.
    n : int, optional
        How many features to take from each topic, besides the one that labels it. By default, about 40 in all.
    score : {"auto", "distinctive", "weight", "elevated", "excess"}
        How features are ranked, as in `top_features`. "auto" takes a community's heaviest features, and for cells
        the well-supported markers that `topic_labels` names them by.
    scale : {"auto", "weight", "feature"}
        A dot's area is the weight, and features too light to see are left out; or it is the weight as a fraction of
        that feature's highest. "auto" is "weight" for communities and "feature" for cells.
    taxon_rank : str, optional
        A rank such as "Genus", within which features are summed first.
    group_rank : str or None, default "auto"
        The rank to group the rows by. "auto" takes the lowest that gives few groups, if there is a taxonomy.
    names : dict, optional
        Display names by topic.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    ks: Any = source.k if k is None and isinstance(source, Results) else k
    as_listed = ks is None or (isinstance(ks, Iterable) and not isinstance(ks, str))
    models = styled_models(source, names, ks if as_listed else [ks])
    if not models:
        raise InputError("k must name at least one model.")
    if scale not in ("auto", "weight", "feature"):
        raise InputError(f"scale must be 'auto', 'weight' or 'feature', not {scale!r}.")
    if n is None:
        n = int(np.clip(ROWS_WANTED // max(styled.model.k for styled in models) // len(models) ** 0.5, 1, 12))
    check_whole("n", n, 1)
    picked, is_community = _picked(models, n, score, taxon_rank)
    by_feature = scale == "feature" or (scale == "auto" and not is_community)
    rows, weights = _rows(models, picked, taxon_rank, by_feature)
    groups = None if taxon_rank else _groups(models[0].model.features.reindex(rows.index), group_rank)
    if groups is not None:
        order = np.argsort(pd.factorize(groups)[0], kind="stable")
        rows, weights, groups = rows.iloc[order], weights[order], groups.iloc[order]

    sizes = [styled.model.k for styled in models]
    x = np.arange(sum(sizes)) + 0.6 * np.repeat(np.arange(len(sizes)), sizes)
    with canvas.one_panel(ax, (x[-1] + 1) * np.clip(2.4 / len(x), 0.19, 0.42), ROW * len(rows)) as ax:
        ax.set(xlim=(-0.5, x[-1] + 0.5), ylim=(len(rows) - 0.5, -0.5))
        canvas.hide_axis(ax, "left", "bottom")
        width, height = canvas.inches(ax)
        highest = weights.max(axis=1)
        values = weights / np.maximum(highest, 1e-300)[:, None] if by_feature else weights
        area = (72 * min((0.95 if by_feature else 1.15) * height / len(rows), width / (x[-1] + 1))) ** 2 / values.max()
        ax.hlines(range(len(rows)), -0.5, x[-1] + 0.5, colors=RULE, linewidths=0.25, zorder=1)
        row, column = np.nonzero(values >= FAINTEST * values.max())
        colours = np.concatenate([styled.colours for styled in models])[column]
        ax.scatter(x[column], row, area * values[row, column], colours, linewidths=0, clip_on=False, zorder=2)
        for at, label in enumerate(rows):
            write(ax, -0.5, at, label, ax.transData, (-0.05, 0), size=SMALL, ha="right")
        if by_feature:
            _write_highest(ax, highest)
        if groups is not None:
            _draw_groups(ax, groups, 0.6 if by_feature else 0.1)
        canvas.label_columns(ax, x, [text for one in models for text in one.labels()], above=True, size=canvas.SIZE)
        _size_key(ax, area, values.max())
        ranking = {"auto": "heaviest features" if is_community else "markers", "weight": "heaviest features"}
        text = "Dot area: weight in the topic" + (", as a fraction of the row's highest." if by_feature else ".")
        text += f" Rows: each topic's {ranking.get(score, f'features with the highest {score} score')}."
        if rows.str.contains(r"\(#\d+\)$").any():
            text += " Features that share a name show their number (#) in the table."
        canvas.caption(ax, text, 0.42, 3.6, -widest(rows, SMALL))
    return ax


def _picked(models: list[Styled], n: int, score: str, taxon_rank: str | None) -> tuple[pd.DataFrame, bool]:
    """The rows of `top_features` to show, the last model's first, and whether the topics are communities."""
    picks, is_community = [], True
    for model in (styled.model for styled in models[::-1]):
        model.require_topics("this plot")
        if taxon_rank is None:
            leading = Labeller(model).describe(model, n)
            table, is_community = leading.features, leading.is_community
            picks.append(table[(table["ranking"] == "label") & (table["rank"] == 1)])
        if taxon_rank is None and score == "auto":
            picks.append(table[table["ranking"] == ("weight" if is_community else "label")])
        else:
            picks.append(top_features(model, n, score="weight" if score == "auto" else score, taxon_rank=taxon_rank))
    return pd.concat(picks), is_community


def _rows(
    models: list[Styled], picked: pd.DataFrame, taxon_rank: str | None, by_feature: bool
) -> tuple[pd.Series, np.ndarray]:
    """The features' labels, and their weights in every topic, sorted by the last model's topic that has the most."""
    tables = [styled.model.require_topics("this plot").T for styled in models]
    if taxon_rank is not None:
        taxa = [taxon_at(styled.model.features, taxon_rank) for styled in models]
        tables = [table.groupby(names).sum() for table, names in zip(tables, taxa, strict=True)]
    if not by_feature:
        picked = picked[(picked["rank"] == 1) | (picked["weight"] >= 3 * FAINTEST * picked["weight"].max())]
    labels = picked.drop_duplicates("feature").set_index("feature")["label"].map(shown)
    weights = np.hstack([table.reindex(labels.index, fill_value=0) for table in tables])
    last = weights[:, -models[-1].model.k :]
    order = np.lexsort((np.arange(len(last)) if by_feature else -last.max(axis=1), last.argmax(axis=1)))
    return told_apart(labels, tables[0].index).iloc[order], weights[order]


def _write_highest(ax: Axes, weights: np.ndarray) -> None:
    across = ax.get_yaxis_transform()
    write(ax, 1, -0.5, "Highest\nweight", across, (0.06, 0.05), size=SMALL, color=MUTED, va="bottom")
    for at, weight in enumerate(weights):
        percent = np.format_float_positional(100 * weight, 2, fractional=False, trim="-")
        write(ax, 1, at, f"{percent}%", across, (0.06, 0), size=SMALL, color=MUTED)


def _groups(features: pd.DataFrame, rank: str | None) -> pd.Series | None:
    if rank != "auto":
        return None if rank is None else taxon_at(features, rank)
    labels = feature_labels(features)
    for column in reversed(rank_columns(features)):
        taxa = taxon_at(features, column)
        tells_more = (taxa != labels) & ~taxa.str.startswith("unclassified")
        if taxa.nunique() <= len(taxa) / 2.5 and tells_more.mean() > 0.6:
            return taxa
    return None


def _draw_groups(ax: Axes, groups: pd.Series, gap: float) -> None:
    starts = np.flatnonzero(~groups.duplicated())
    ends = np.append(starts[1:], len(groups))
    right = ax.get_xlim()[1]
    for at, (start, end) in enumerate(zip(starts, ends, strict=True)):
        if at % 2 == 0:
            ax.axhspan(start - 0.5, end - 0.5, color=WASH, linewidth=0, zorder=0)
        write(
            ax, right, (start + end - 1) / 2, shown(groups.iloc[start]), ax.transData, (gap, 0), size=SMALL, color=MUTED
        )
    ax.vlines([right] * len(starts), starts - 0.35, ends - 0.65, colors=MUTED, linewidths=0.8, clip_on=False)


def _size_key(ax: Axes, area: float, largest: float) -> None:
    round_values = np.outer(10.0 ** np.arange(-9, 1), [1, 2, 5]).ravel()
    values = round_values[round_values <= largest][-5::2]
    dots = [Line2D([], [], linestyle="", marker="o", markersize=(area * v) ** 0.5, color=MUTED, mew=0) for v in values]
    labels = [f"{100 * value:g}%" for value in values]
    canvas.key(ax, dots, labels, loc="upper left", bbox_to_anchor=(0, 0), ncols=3, handletextpad=0.2, columnspacing=1)
