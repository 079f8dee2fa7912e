"""Periods such as a course of treatment: when each subject's begin and end, and which are shaded."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._errors import InputError, examples
from ..columns.times import Clock, read_clock
from ..diagnostics._arguments import Columns, columns
from .canvas import shown
from .grouping import MISSING, shown_levels
from .styling import Source, setting

MOST_PERIODS = 12
NO_PERIODS = pd.DataFrame({"label": [], "start": [], "end": [], "shaded": np.array([], bool)})
_UNTREATED = re.compile(
    r"(?<![a-z])(pre|post|before|after|base(line)?|interim|washout|recovery|follow.?up|control|placebo|untreated|none"
    r"|no|off|false|missing)(?![a-z])|^(0|pre|post)(treat\w*)?$",
    re.IGNORECASE,
)


def given_periods(periods: Mapping[Any, Any], clock: Clock) -> pd.DataFrame:
    """A row a period, from a mapping of label to (start, end)."""
    try:
        rows = [(shown(label), clock.place(start), clock.place(end)) for label, (start, end) in periods.items()]
    except (TypeError, ValueError) as error:
        raise InputError(
            "periods must name a metadata column, or map labels to a (start, end) in the units of time, such as "
            f"{{'course': (12, 16)}}. These were given: {examples(periods.values())}."
        ) from error
    if backwards := [label for label, start, end in rows if not start <= end]:
        raise InputError(f"periods: {examples(backwards)} ends before it starts. Give each period as (start, end).")
    return pd.DataFrame(rows, columns=["label", "start", "end"]).sort_values("start").assign(shaded=True)


def subject_periods(column: pd.Series, times: np.ndarray, subjects: np.ndarray) -> pd.DataFrame:
    """A row for each run of one value in a subject's visits. Runs meet halfway between visits."""
    codes, labels = shown_levels(column)
    visits = pd.DataFrame({"subject": subjects, "time": times, "code": codes}).dropna().drop_duplicates()
    subject, time, code = visits.sort_values(["subject", "time"]).to_numpy().T
    first = np.r_[True, np.diff(subject) != 0]
    halfway = np.r_[time[0], (time[1:] + time[:-1]) / 2, time[-1]]
    begins = np.flatnonzero(first | np.r_[True, np.diff(code) != 0])
    finishes, values = np.r_[begins[1:], len(time)], code[begins].astype(int)
    untreated = np.array([bool(_UNTREATED.search(label)) for label in labels])
    if not _has_untreated_value(labels):
        untreated[np.bincount(code[first].astype(int)).argmax()] = True  # the value that most subjects start with
    return pd.DataFrame(
        {
            "subject": subject[begins].astype(int),
            "label": np.array(labels, object)[values],
            "start": np.where(first[begins], time[begins], halfway[begins]),
            "end": np.where(np.r_[first, True][finishes], time[finishes - 1], halfway[finishes]),
            "visits": finishes - begins,
            "treated": ~untreated[values],
        }
    )


def are_periods(column: pd.Series, times: np.ndarray, subjects: np.ndarray) -> bool:
    """Whether a column changes over time within subjects, in a few runs, as a treatment does."""
    if column.nunique() > MOST_PERIODS:
        return False
    runs = subject_periods(column, times, subjects)
    counts = runs.groupby("subject").size()
    n_visits = len(pd.DataFrame({"subject": subjects, "time": times}).dropna().drop_duplicates())
    if runs["visits"].sum() > 1.05 * n_visits or not 1 < counts.max() <= MOST_PERIODS:
        return False
    # A value such as "none" or "before" marks a treatment, however few subjects had it and however briefly.
    if _has_untreated_value(runs["label"].unique()):
        return True
    planned = counts.max() <= 3 and _schedules(runs).nunique() <= min(3, len(counts) / 2)
    return bool((counts > 1).mean() >= 1 / 3 and (planned or runs["visits"].mean() >= 2))


def _schedules(runs: pd.DataFrame) -> pd.Series:
    return runs.groupby("subject")["label"].agg(tuple)


def _has_untreated_value(labels: Iterable[str]) -> bool:
    return any(label != MISSING and _UNTREATED.search(label) for label in labels)


def arms(runs: pd.DataFrame) -> pd.Series:
    """Each subject's treatments in the order of their first use, or for one that had none, a phrase that says so."""
    treated = runs[runs["treated"]] if _has_untreated_value(runs["label"].unique()) else runs
    treated = treated.drop_duplicates(["subject", "label"])
    given = treated.groupby("subject")["label"].agg(" → ".join).reindex(runs["subject"].unique())
    others = runs["label"][~runs["subject"].isin(treated["subject"])]
    return given.fillna(f"only {', '.join(others.unique())}")


def typical_periods(runs: pd.DataFrame) -> pd.DataFrame:
    """The median timing of the schedule that most of these subjects follow. It is empty if there is none such."""
    followed = _schedules(runs)
    codes = pd.factorize(followed)[0]
    usual = codes == np.bincount(codes).argmax()
    runs = runs[runs["subject"].isin(followed.index[usual & (usual.mean() > 0.5)])]
    return runs.groupby(runs.groupby("subject").cumcount()).agg(
        label=("label", "first"), start=("start", "median"), end=("end", "median"), shaded=("treated", "first")
    )


def grouping_columns(source: Source, samples: pd.DataFrame, by: Columns) -> list[pd.Series]:
    """The columns that ``by`` names. Where one marks an analysis's periods, its levels are put in order of time."""
    found, time, subject = columns(samples, by, "by"), setting(source, "time", None), setting(source, "subject", None)
    if not found or time is None or subject is None:
        return found
    try:
        times = read_clock(samples[time], samples[subject]).times
    except InputError:
        return found  # the time series gives the warning
    for at, column in enumerate(found):
        if not getattr(column.dtype, "ordered", False) and are_periods(
            column, times, shown_levels(samples[subject])[0]
        ):
            starts = pd.Series(times, samples.index).groupby(column, observed=True).min().sort_values()
            found[at] = column.astype(object).astype(pd.CategoricalDtype(list(starts.index), ordered=True))
    return found
