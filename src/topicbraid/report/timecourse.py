"""Each topic's mean membership over time, reduced to a few short lines however many samples there are."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates
from scipy import sparse

from .._errors import InputError
from ..model import TopicModel
from ..plot._timeseries import MOST_SUBJECTS, group_roles
from ..plot.canvas import few_ticks
from ..plot.periods import Clock, read_clock, subject_periods, typical_periods
from ..plot.styling import shown_levels
from ..results import Results
from .formatting import polyline

WIDTH = 400
MOST_TIMES, POOLED_TIMES = 100, 30  # in one subject's line, and in that of many


@dataclass(frozen=True)
class Strip:
    """One subject or group."""

    title: str
    shaded: list[tuple[str, float, float]]  # each period's label, start and end
    first: int
    last: int
    lines: dict[tuple[Any, str], str]  # SVG points, by model and topic


@dataclass(frozen=True)
class TimeCourse:
    title: str
    split_by: str | None
    ticks: list[tuple[float, str]]
    strips: list[Strip]

    @property
    def periods(self) -> list[str]:
        return list(dict.fromkeys(label for strip in self.strips for label, _, _ in strip.shaded))


def time_course(results: Results) -> TimeCourse | None:
    """A strip for each of a few subjects, or else for each level of a small group. None without two times."""
    samples, settings = next(iter(results.models.values())).samples, results.settings
    if settings.get("time") is None:
        return None
    try:
        clock = read_clock(samples[settings["time"]])
    except InputError:
        return None  # the time series figure has given the warning
    timed, subject = np.isfinite(clock.times), settings.get("subject")
    low, high = clock.times[timed].min(initial=np.inf), clock.times[timed].max(initial=-np.inf)
    if low >= high:
        return None
    x = WIDTH * (clock.times - low) / (high - low)
    subjects = shown_levels(samples[subject])[0] if subject else np.zeros(len(samples), int)
    period, group = group_roles(results, samples, clock, subjects)
    runs = subject_periods(samples[period], x, subjects) if period else None
    by_subject = subject and subjects.max() < MOST_SUBJECTS
    split_by = subject if by_subject else group
    codes, titles = shown_levels(samples[split_by]) if split_by else (np.zeros(len(samples), int), [""])

    strips = []
    for code in np.unique(codes[timed]):
        rows = np.flatnonzero(timed & (codes == code))
        means = _averaging(rows, x, MOST_TIMES if by_subject else POOLED_TIMES)
        places = means @ x
        lines = _lines(results.models, means, places)
        strips.append(Strip(titles[code], _shaded(runs, subjects[rows]), round(places[0]), round(places[-1]), lines))
    ticks = [((at - low) / (high - low), text) for at, text in _ticks(clock, low, high)]
    return TimeCourse(clock.title, split_by, ticks, strips)


def _averaging(rows: np.ndarray, x: np.ndarray, most: int) -> sparse.csr_array:
    """The matrix that averages these samples at each time or, of more times than ``most``, in bins of like size."""
    _, bins, sizes = np.unique(x[rows], return_inverse=True, return_counts=True)
    if len(sizes) > most:
        bins = np.unique((sizes.cumsum() - sizes) * most // len(rows), return_inverse=True)[1][bins]
    return sparse.csr_array((1 / np.bincount(bins)[bins], (bins, rows)), shape=(bins.max() + 1, len(x)))


def _lines(models: dict[Any, TopicModel], means: sparse.csr_array, places: np.ndarray) -> dict[tuple[Any, str], str]:
    return {
        (name, topic): polyline(places, means @ values.to_numpy())
        for name, model in models.items()
        for topic, values in model.memberships.items()
    }


def _shaded(runs: pd.DataFrame | None, subjects: np.ndarray) -> list[tuple[str, float, float]]:
    if runs is None:
        return []
    periods = typical_periods(runs[runs["subject"].isin(subjects)])
    return list(periods.loc[periods["shaded"], ["label", "start", "end"]].round(1).itertuples(index=False, name=None))


def _ticks(clock: Clock, low: float, high: float) -> list[tuple[float, str]]:
    if clock.steps:
        return [(at, clock.steps[int(at)]) for at in (low, high)]
    if clock.dated:
        return [(at, f"{dates.num2date(at):%Y-%m-%d}") for at in (low, high)]
    return [(at, f"{at:g}") for at in few_ticks(6).tick_values(low, high) if low <= at <= high]
