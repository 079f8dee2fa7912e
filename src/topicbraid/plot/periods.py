"""The time axis, and the periods that are shaded along it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes

from .._errors import InputError, examples
from ..columns.parsing import typed
from ..counts.record import Record
from . import canvas
from .canvas import MUTED, SMALL, shown, widest
from .styling import shown_levels

MOST_PERIODS = 12
SHADES = ("#d6d6d6", "#ededed")
_REST = re.compile(
    r"(?<![a-z])(pre|post|before|after|base(line)?|interim|washout|recovery|follow.?up|control|placebo|untreated|none"
    r"|no|off|false|missing)(?![a-z])|^(0|pre|post)(treat\w*)?$",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Clock:
    """Each sample's time as a number (NaN if it has none), and what the numbers stand for."""

    title: str
    times: np.ndarray
    dated: bool = False
    steps: tuple[str, ...] = ()  # for times that are words, the word at 0, 1, 2, ...

    def place(self, value: Any) -> float:
        if self.steps:
            return self.steps.index(shown(value))
        return float(dates.date2num(pd.Timestamp(value)) if self.dated else value)

    def mark(self, ax: Axes) -> float:
        """Put ticks on the x axis, and give the inches that they take."""
        width = canvas.inches(ax)[0]
        if self.steps:
            ax.set_xticks(range(len(self.steps)), [])
            return canvas.label_columns(ax, range(len(self.steps)), self.steps, color=MUTED)
        if self.dated:
            locator = dates.AutoDateLocator(minticks=2, maxticks=max(5, int(width * 1.5)))
            ax.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator))
            return 0.08 + 2 * canvas.LINE
        whole = bool((np.nan_to_num(self.times) % 1 == 0).all())
        label = widest([f"{np.nanmax(np.abs(self.times)):.{0 if whole else 2}f}"], SMALL)
        ax.xaxis.set_major_locator(canvas.few_ticks(int(np.clip(width / (label + 0.2), 3, 10)), integer=whole))
        return 0.08 + canvas.LINE


def read_clock(column: pd.Series) -> Clock:
    """Read numbers and dates, also where they are text. Other text gives evenly spaced steps."""
    title = shown(column.name)
    codes, found = pd.factorize(column)
    if not len(found):
        raise InputError(f"The column {column.name!r} has no values, so it cannot put the samples in order.")
    distinct = pd.Series(np.asarray(found))
    ordered = isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered
    if distinct.dtype.kind == "m":
        title, distinct = f"{title} (days)", distinct / pd.Timedelta(days=1)
    elif distinct.dtype.kind == "O":
        numbers = pd.to_numeric(distinct, errors="coerce")
        texts = distinct.astype(str).rename(column.name)
        distinct = numbers if numbers.notna().all() else typed(texts, "\t", Record(), categorical=ordered)
    if distinct.dtype.kind == "M":
        return Clock(title, np.append(dates.date2num(distinct.dt.tz_localize(None)), np.nan)[codes], dated=True)
    if distinct.dtype.kind in "biuf":
        times = np.append(distinct.to_numpy(float), np.nan)
        return Clock(title, np.where(np.isfinite(times), times, np.nan)[codes])
    # Only a common stem, as in "week 2" and "week 10", gives an order that can be trusted over the samples' own.
    if ordered or len({re.sub(r"-?\d+(\.\d+)?", "0", str(text).casefold(), count=1) for text in found}) == 1:
        steps, labels = shown_levels(column)
    else:
        steps, labels = codes, [shown(text) for text in found]
    return Clock(title, np.where(codes < 0, np.nan, steps), steps=tuple(labels[: len(found)]))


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
    """A row for each run of one value in a subject's samples. Runs meet halfway between samples."""
    codes, labels = shown_levels(column)
    visits = pd.DataFrame({"subject": subjects, "time": times, "code": codes}).dropna().drop_duplicates()
    subject, time, code = visits.sort_values(["subject", "time"]).to_numpy().T
    first = np.r_[True, np.diff(subject) != 0]
    halfway = np.r_[time[0], (time[1:] + time[:-1]) / 2, time[-1]]
    begins = np.flatnonzero(first | np.r_[True, np.diff(code) != 0])
    finishes = np.r_[begins[1:], len(time)]
    return pd.DataFrame(
        {
            "subject": subject[begins].astype(int),
            "label": np.array(labels, object)[code[begins].astype(int)],
            "start": np.where(first[begins], time[begins], halfway[begins]),
            "end": np.where(np.r_[first, True][finishes], time[finishes - 1], halfway[finishes]),
            "visits": finishes - begins,
        }
    )


def are_periods(column: pd.Series, times: np.ndarray, subjects: np.ndarray) -> bool:
    """Whether a column changes over time within many subjects, in a few runs, as a treatment does."""
    if column.nunique() > MOST_PERIODS:
        return False
    runs = subject_periods(column, times, subjects)
    counts = runs.groupby("subject").size()
    at_once = len(pd.DataFrame({"subject": subjects, "time": times}).dropna().drop_duplicates()) < runs["visits"].sum()
    return not at_once and (counts > 1).mean() >= 1 / 3 and counts.max() <= MOST_PERIODS and runs["visits"].mean() >= 2


def schedules(runs: pd.DataFrame) -> pd.Series:
    """Each subject's periods in order, as a tuple of labels."""
    return runs.groupby("subject")["label"].agg(tuple)


def typical_periods(runs: pd.DataFrame) -> pd.DataFrame:
    """The median timing of the schedule that most of these subjects follow. It is empty if there is none such."""
    followed = schedules(runs)
    codes = pd.factorize(followed)[0]
    usual = codes == np.bincount(codes).argmax()
    runs = runs[runs["subject"].isin(followed.index[usual & (usual.mean() > 0.5)])]
    by_place = runs.groupby(runs.groupby("subject").cumcount())
    periods = by_place.agg(label=("label", "first"), start=("start", "median"), end=("end", "median"))
    rest = np.array([bool(_REST.search(label)) for label in periods["label"]], bool)
    if not rest.any():
        rest = periods["label"].isin(periods["label"][:1]).to_numpy()
    return periods.assign(shaded=~rest, usual=True)


def draw_periods(ax: Axes, periods: pd.DataFrame) -> float:
    """Shade and name the periods, and give the inches that their names take above the axes."""
    low, high = ax.get_xlim()
    periods = periods[(periods["end"] >= low) & (periods["start"] <= high)]
    if periods.empty:
        return 0
    starts, ends = periods["start"].clip(low).to_numpy(), periods["end"].clip(upper=high).to_numpy()
    tone = 1
    for at, shaded in enumerate(periods["shaded"]):
        # Shaded periods that touch take turns at two tones.
        tone = 1 - tone if shaded and at and np.isclose(starts[at], ends[at - 1]) else int(not shaded)
        if shaded:
            ax.axvspan(starts[at], ends[at], color=SHADES[tone], linewidth=0.5, zorder=0)
    return canvas.label_columns(ax, (starts + ends) / 2, periods["label"].tolist(), above=True)
