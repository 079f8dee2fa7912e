"""Memberships by group: a dot for each subject, over a box."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from .._errors import InputError, examples
from ..diagnostics._arguments import Column, Columns, columns
from ..labels import sample_column
from ..results import Results
from . import canvas
from .canvas import INK, LINE, MUTED, RULE, SMALL, WASH, shown, widest, write
from .grouping import crossed_levels, usable_rows
from .periods import grouping_columns
from .result_tables import text_column
from .styling import Names, Source, setting, study_groups, styled_model
from .ticks import mark_x

GAP = 0.22  # inches
MOST_GROUPS = 60
MOST_SUBJECT_DOTS, MOST_SAMPLE_DOTS = 10_000, 3_000  # in the whole figure
MOST_PAIRS = 60
FEWEST_FOR_A_BOX = 5


def groups(
    source: Source,
    by: Columns = None,
    *,
    subject: Column | None = None,
    within: Column | None = None,
    k: int | str | None = None,
    names: Names = None,
) -> Figure:
    """Compare groups, with a panel for each topic and a dot for each subject's mean membership, over a box.

    Shallow samples are left out, as in the tests. An analysis adds the q-values of its `omnibus` test.

    Parameters
    ----------
    source : Analysis, Alignment, Ensemble or TopicModel
    by : str or Series, or a list of them
        Each value or combination gets a box. By default, an analysis's first group.
    subject : str or Series, optional
        By default the analysis's. Without one, each sample is a dot.
    within : str or Series, optional
        Compares the groups within each of its values, such as each cohort or cell type.
    k : int or str, optional
        The model's K or name. By default, the K that an analysis examined.
    names : dict, optional
        Display names by topic.

    Returns
    -------
    Figure
    """
    styled = styled_model(source, k, names)
    model = styled.model
    compared = grouping_columns(source, model.samples, study_groups(source)[:1] if by is None else by)
    if not compared:
        raise InputError("This plot needs by=, a metadata column or a Series indexed by sample.")
    # The analysis's test applies only to one of its own columns, with its own subjects.
    tested = isinstance(by, str | None) and subject is None and within is None
    tests = _q_values(source, styled.name, compared[0].name) if tested else {}
    compared = columns(model.samples, within, "within") + compared
    subject = setting(source, "subject", subject)
    who = None if subject is None else sample_column(model.samples, subject, "subject")
    rows, notes = usable_rows(model, compared if who is None else [*compared, who])
    codes, titles = crossed_levels([column.iloc[rows] for column in compared], len(rows))
    if not 0 < len(titles) <= MOST_GROUPS:
        raise InputError(
            f"by: {examples(column.name for column in compared)} gives {len(titles):,} groups, and this plot takes 1 "
            f"to {MOST_GROUPS}. For a quantity, draw its slope with plot.effects, or cut it into ranges."
        )
    units = np.arange(len(rows)) if who is None else pd.factorize(who.iloc[rows])[0]
    means = pd.DataFrame(model.memberships.to_numpy()[rows]).groupby([codes, units]).mean()
    strata = crossed_levels([column.iloc[rows] for column in compared[:-1]], len(rows))[0]
    strata = strata[np.unique(codes, return_index=True)[1]]
    y = np.arange(len(titles)) + 0.4 * strata
    most = max(20, (MOST_SAMPLE_DOTS if who is None else MOST_SUBJECT_DOTS) // (model.k * len(y)))
    dots, sizes = _dots(means, y, most), np.bincount(means.index.codes[0])
    pairs = _pairs(dots, strata) if compared[-1].nunique() == 2 else np.empty((0, 2), int)
    quantiles = means.groupby(level=0).quantile([0.05, 0.25, 0.5, 0.75, 0.95]).to_numpy().reshape(len(y), 5, -1)
    quantiles = np.where(sizes[:, None, None] < FEWEST_FOR_A_BOX, quantiles[:, [2]], quantiles)

    labels = [f"{title} ({size:,})" for title, size in zip(titles, sizes, strict=True)]
    room = canvas.PAGE - widest(labels, SMALL) - 0.1 + GAP
    narrowest = np.clip(widest(" ".join(styled.labels()).split()) - GAP / 2, 0.95, 1.8)
    per_row = canvas.per_row(model.k, max(1, int(room / (narrowest + GAP))))
    width, height = min(2.2, room / per_row - GAP), (y[-1] + 1) * np.clip(1.6 / len(y), 0.17, 0.42)
    headings = styled.stacked_labels(width)
    above = canvas.tallest(headings) + (LINE if tests else 0)
    with canvas.sheet() as figure:
        for at, topic in enumerate(model.memberships.columns):
            row, column = divmod(at, per_row)
            ax = canvas.panel(figure, column * (width + GAP), row * (height + above + 0.4), width, height)
            _draw_topic(ax, y, quantiles[:, :, at], dots[[at, "y"]].to_numpy(), pairs, styled.colours[at])
            write(ax, 0, 1, headings[at], ax.transAxes, (0, 0.05 + LINE * bool(tests)), va="bottom")
            if topic in tests:
                write(
                    ax, 0, 1, canvas.q_text(tests[topic]), ax.transAxes, (0, 0.04), va="bottom", size=SMALL, color=MUTED
                )
            if column == 0:
                first = ax
                for place, label in zip(y, labels, strict=True):
                    write(ax, 0, place, label, ax.get_yaxis_transform(), (-0.06, 0), size=SMALL, ha="right")
        unit = "samples" if who is None else "subjects' means"
        text = f"Membership by {' and '.join(shown(column.name) for column in compared)}, on each topic's own scale. "
        text += f"Dots: {unit}, counted in brackets. Bar: their median."
        if sizes.max() >= FEWEST_FOR_A_BOX:
            text += f" Box and whiskers, for {FEWEST_FOR_A_BOX} or more: the middle 50% and 90%."
        if len(dots) < len(means):
            notes.append(f"At most {most:,} dots of a box are drawn, picked at random.")
        if len(pairs):
            notes.append("Lines join one subject's means.")
        if tests:
            notes.append("q: the test for any difference between the groups.")
        canvas.caption(first, " ".join([text, *notes]), 0.3, max(4, per_row * (width + GAP)) - GAP)
    return figure


def _q_values(source: Source, model: Any, covariate: Any) -> dict[str, float]:
    table = source.tables.get("omnibus") if isinstance(source, Results) else None
    if table is None:
        return {}
    own = (table["model"] == model) & (table["covariate"] == covariate) & (text_column(table, "stratum") == "")
    return table[own].set_index("topic")["q_value"].dropna().to_dict()


def _dots(means: pd.DataFrame, y: np.ndarray, most: int) -> pd.DataFrame:
    """A random few of each group's means, with a column ``y`` that scatters them about the group's row."""
    dots = means.sample(frac=1, random_state=0).groupby(level=0).head(most)
    return dots.assign(y=y[dots.index.codes[0]] + np.random.default_rng(0).uniform(-0.26, 0.26, len(dots)))


def _pairs(dots: pd.DataFrame, strata: np.ndarray) -> np.ndarray:
    """The positions of each subject's two dots in a stratum, unless lines between them would be too many to follow."""
    group, unit = dots.index.codes
    found = pd.Series(np.arange(len(dots))).groupby([strata[group], unit]).agg(["first", "last"]).to_numpy()
    found = found[found[:, 0] != found[:, 1]]
    return found if len(found) <= MOST_PAIRS * (strata.max() + 1) else found[:0]


def _draw_topic(
    ax: Axes, y: np.ndarray, quantiles: np.ndarray, dots: np.ndarray, pairs: np.ndarray, colour: str
) -> None:
    low, first, median, third, high = quantiles.T
    right = max(dots[:, 0].max(), high.max(), 0.01)
    ax.set(xlim=(-0.03 * right, 1.04 * right), ylim=(y[-1] + 0.55, -0.55))
    canvas.hide_axis(ax, "left")
    mark_x(ax, 4)
    ax.hlines(y, 0, right, colors=WASH, linewidths=0.6, zorder=0)
    corners = np.dstack([np.c_[first, third, third, first], y[:, None] + [-0.36, -0.36, 0.36, 0.36]])
    ax.add_collection(PolyCollection(list(corners), facecolors=WASH, edgecolors=MUTED, linewidths=0.5), autolim=False)
    whiskers = np.dstack([np.r_[np.c_[low, first], np.c_[third, high]], np.tile(y[:, None], (2, 2))])
    ax.add_collection(LineCollection(list(whiskers), colors=MUTED, linewidths=0.5), autolim=False)
    if len(pairs):
        ax.add_collection(LineCollection(list(dots[pairs]), colors=RULE, linewidths=0.4), autolim=False)
    size = np.clip(14 / (len(dots) / len(y)) ** 0.45, 1.4, 3.4)
    ax.plot(*dots.T, "o", color=colour, alpha=0.75, markersize=size, markeredgewidth=0)
    medians = np.dstack([np.c_[median, median], y[:, None] + [-0.36, 0.36]])
    ax.add_collection(
        LineCollection(list(medians), colors=INK, linewidths=1.1, zorder=3 if len(dots) > 10 * len(y) else 1.5),
        autolim=False,
    )
