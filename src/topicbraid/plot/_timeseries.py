"""Memberships over time: which samples go in which panel, and what is shaded."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from .._errors import InputError, examples, warn
from ..labels import positions, sample_column
from ..results import Results
from .canvas import shown
from .periods import Clock, are_periods, given_periods, read_clock, schedules, subject_periods, typical_periods
from .styling import Names, Source, Styled, setting, shown_levels, styled_model
from .timeseries_panels import Panel, draw_lanes

MOST_SUBJECTS, MOST_PANELS = 8, 24
MOST_GROUPS_UNASKED = 6


def timeseries(
    source: Source,
    *,
    time: str | pd.Series | None = None,
    subject: str | pd.Series | None = None,
    periods: str | pd.Series | Mapping[Any, tuple[Any, Any]] | None = None,
    by: str | pd.Series | None = None,
    subjects: Iterable[Any] | None = None,
    intervals: tuple[pd.DataFrame, pd.DataFrame] | None = None,
    k: int | str | None = None,
    names: Names = None,
) -> Figure:
    """Draw each topic's membership over time.

    Up to eight subjects get a panel each. More are drawn together, as thin lines under their mean. An analysis supplies
    its own time, subject and intervals, and from its groups, the periods and ``by``.

    Parameters
    ----------
    source : Analysis, Alignment, Ensemble or TopicModel
    time : str or Series
        Numbers, dates, or labels in order. Samples without a time are left out, and a subject's samples at one time
        are averaged.
    subject : str or Series, optional
        Without it, all samples make one series.
    periods : str, Series or dict, optional
        What to shade: a column such as the treatment, or ``{"course": (12, 16)}``. Of a column's values, those with
        names like "before", "washout" or "control" are left clear; if there are none such, the first is.
    by : str or Series, optional
        Draws the subjects together, in a panel for each value.
    subjects : list, optional
        The subjects to show.
    intervals : (DataFrame, DataFrame), optional
        From `membership_intervals`. They are drawn as bands in single subjects' panels.
    k : int or str, optional
        The model's K or name. By default, the K that an analysis examined.
    names : dict, optional
        Display names by topic.

    Returns
    -------
    Figure
    """
    styled = styled_model(source, k, names)
    samples = styled.model.samples
    time, subject = setting(source, "time", time), setting(source, "subject", subject)
    if time is None:
        raise InputError("A time series needs time=, a metadata column or a Series indexed by sample.")
    clock = read_clock(sample_column(samples, time, "time"))
    who = pd.Series("", samples.index) if subject is None else sample_column(samples, subject, "subject")
    codes, labels = shown_levels(who)
    rows = _chosen_rows(who, subjects, clock)
    present, asked = np.unique(codes[rows]), periods is not None
    if isinstance(source, Results):
        found_periods, found_by = group_roles(source, samples, clock, codes)
        periods = found_periods if periods is None else periods
        by = found_by if by is None and (len(present) > MOST_SUBJECTS or subject is None) else by
        intervals = _stored_intervals(source, styled) if intervals is None else intervals

    runs = None
    if periods is not None and not isinstance(periods, Mapping):
        runs = subject_periods(sample_column(samples, periods, "periods").iloc[rows], clock.times[rows], codes[rows])
    if by is not None:
        panels = _panels_by(sample_column(samples, by, "by"), rows)
    elif len(present) <= MOST_SUBJECTS:
        titles = ["" if subject is None else f"{shown(who.name)}: {labels[code]}" for code in present]
        panels = [Panel(title, rows[codes[rows] == code]) for title, code in zip(titles, present, strict=True)]
    else:
        panels = _panels_by_schedule(runs, codes, rows)
    for panel in panels:
        if runs is not None:
            panel.periods = typical_periods(runs[runs["subject"].isin(codes[panel.rows])])
        elif isinstance(periods, Mapping):
            panel.periods = given_periods(periods, clock)
    if asked and runs is not None and all(panel.periods.empty for panel in panels):
        warn("No periods are shaded, as no order of them is shared by most subjects. Pick some with subjects=.")
    return draw_lanes(styled, clock, codes, panels, _bounds(intervals, styled))


def _chosen_rows(who: pd.Series, subjects: Iterable[Any] | None, clock: Clock) -> np.ndarray:
    kept = np.isfinite(clock.times) & who.notna().to_numpy()
    if subjects is not None:
        listed = subjects if isinstance(subjects, Iterable) and not isinstance(subjects, str) else [subjects]
        wanted, texts = [str(one) for one in listed], who.astype(str)
        if absent := sorted(set(wanted) - set(texts.unique())):
            raise InputError(
                f"subjects: there is no {examples(absent)}. The subjects are: {examples(texts.unique(), 10)}."
            )
        kept &= texts.isin(wanted).to_numpy()
    if not kept.any():
        raise InputError("No sample has both a time and a subject to show.")
    return np.flatnonzero(kept)


def group_roles(results: Results, samples: pd.DataFrame, clock: Clock, subjects: np.ndarray) -> tuple[Any, Any]:
    """The first of an analysis's groups that marks periods, and the first that divides its subjects into a few."""
    periods = by = None
    for name in results.settings.get("groups") or ():
        column = samples[name]
        if periods is None and are_periods(column, clock.times, subjects):
            periods = name
        elif by is None and 1 < column.nunique(dropna=False) <= MOST_GROUPS_UNASKED:
            fixed = column.groupby(subjects).nunique().max() == 1
            by = name if fixed or not subjects.any() else None
    return periods, by


def _panels_by(column: pd.Series, rows: np.ndarray) -> list[Panel]:
    codes, labels = shown_levels(column.iloc[rows])
    if len(labels) > MOST_PANELS:
        raise InputError(f"by: {column.name!r} has {len(labels):,} values, and at most {MOST_PANELS} panels fit.")
    return [Panel(f"{shown(column.name)}: {label}", rows[codes == code]) for code, label in enumerate(labels)]


def _panels_by_schedule(runs: pd.DataFrame | None, subjects: np.ndarray, rows: np.ndarray) -> list[Panel]:
    """Keep apart the arms of a trial, so that untreated subjects are not drawn under a treatment's shade."""
    if runs is not None:
        followed = schedules(runs)
        arms, orders = pd.factorize(followed)
        if 1 < len(orders) <= MOST_GROUPS_UNASKED and np.bincount(arms).min() >= 0.15 * len(arms):
            members = [rows[np.isin(subjects[rows], followed.index[arms == arm])] for arm in range(len(orders))]
            return [Panel(shown(" → ".join(order)), part) for order, part in zip(orders, members, strict=True)]
    return [Panel("", rows)]


def _stored_intervals(results: Results, styled: Styled) -> tuple[pd.DataFrame, pd.DataFrame] | None:
    """An analysis has intervals for the K examined, and on large data for only some samples."""
    table, memberships = results.tables.get("intervals"), styled.model.memberships
    if table is None or len(table) != memberships.size or styled.model.k != results.k:
        return None
    wide = table.pivot(index="sample", columns="topic", values=["low", "high"])
    return wide["low"], wide["high"]


def _bounds(intervals: tuple[pd.DataFrame, pd.DataFrame] | None, styled: Styled) -> np.ndarray | None:
    if intervals is None:
        return None
    if not isinstance(intervals, tuple | list) or [type(bound) for bound in intervals] != [pd.DataFrame] * 2:
        raise InputError("intervals must be the (low, high) tables from membership_intervals.")
    memberships, places = styled.model.memberships, {"wanted_by": "the model", "found_in": "the intervals"}
    return np.array(
        [
            bound.iloc[
                positions(memberships.index, bound.index, "sample", **places),
                positions(memberships.columns, bound.columns, "topic", **places),
            ]
            for bound in intervals
        ]
    )
