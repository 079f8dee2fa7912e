"""A time course as plain data, which both the figure and the report's cards draw."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from .._errors import InputError, examples, warn
from .._level_sums import averaging
from ..columns.times import Clock, read_clock
from ..diagnostics._arguments import Column, Columns, columns
from ..labels import as_list, sample_column
from ..model import TopicModel
from ..results import Results
from .canvas import shown
from .grouping import crossed_levels, shown_levels, usable_rows
from .kept_apart import MOST_PANELS, MOST_PANELS_UNASKED, kinds_of_sample, n_panels, with_arms
from .periods import NO_PERIODS, are_periods, given_periods, subject_periods, typical_periods
from .styling import study_groups, styled_model

OWN_TIMES, POOLED_TIMES = 200, 40  # the most points in one subject's line, and in a mean; more are put in bins
FEWEST_SUBJECTS = 3  # behind a point of a mean

Periods: TypeAlias = Column | Mapping[Any, tuple[Any, Any]] | None


@dataclass(frozen=True, eq=False)
class Panel:
    """The course of one subject or group. At each point, each subject counts once, however many samples it gave."""

    title: str
    rows: np.ndarray  # the samples' positions in the model
    subjects: np.ndarray  # a code for each of those
    times: np.ndarray  # of the points, on the clock's scale
    n_samples: np.ndarray  # behind each point
    n_subjects: np.ndarray
    periods: pd.DataFrame  # label, start, end, shaded
    into_visits: sparse.csr_array  # averages a subject's samples at a point
    into_points: sparse.csr_array  # averages those over the subjects

    @property
    def pooled(self) -> bool:
        return bool(np.ptp(self.subjects))

    def means(self, memberships: np.ndarray) -> np.ndarray:
        """Points × topics, from all of a model's samples × topics."""
        return self.into_points @ (self.into_visits @ memberships[self.rows])

    def standard_errors(self, memberships: np.ndarray) -> np.ndarray:
        """Those of `means`, with subjects as the units."""
        squares = self.into_points @ (self.into_visits @ memberships[self.rows]) ** 2
        spread = np.maximum(squares - self.means(memberships) ** 2, 0)
        return np.sqrt(spread / np.maximum(self.n_subjects - 1, 1)[:, None])


@dataclass(frozen=True, eq=False)
class TimeCourse:
    clock: Clock
    panels: list[Panel]
    notes: list[str]  # sentences on what was averaged, left out and shaded

    @property
    def span(self) -> tuple[float, float]:
        times = np.concatenate([self.clock.times[panel.rows] for panel in self.panels])
        return times.min(), times.max()


def run_time_course(results: Results) -> TimeCourse | None:
    """The time course of an analysis, which serves all its models. None where it has no usable time."""
    settings, model = results.settings, styled_model(results, None, None).model
    if settings.get("time") is None:
        return None
    try:
        return time_course(model, settings["time"], settings.get("subject"), groups=study_groups(results))
    except InputError:
        return None  # the figure gives the warning


def time_course(
    model: TopicModel,
    time: Column,
    subject: Column | None,
    *,
    groups: Sequence[str] = (),
    periods: Periods = None,
    by: Columns = None,
    subjects: Iterable[Any] | None = None,
) -> TimeCourse:
    """The arguments are those of `timeseries`. An analysis's ``groups`` stand in for ``periods`` and ``by``."""
    who = pd.Series("", model.samples.index) if subject is None else sample_column(model.samples, subject, "subject")
    clock = read_clock(sample_column(model.samples, time, "time"), who)
    rows, notes = _chosen_rows(model, who, subjects, clock)
    samples, who, times = model.samples.iloc[rows], who.iloc[rows], clock.times[rows]
    codes = shown_levels(who)[0]
    declared = [samples[name] for name in groups if name not in (who.name, clock.title)]

    phases = None
    if periods is None:
        phases = next((column for column in declared if are_periods(column, times, codes)), None)
    elif not isinstance(periods, Mapping):
        phases = sample_column(model.samples, periods, "periods").iloc[rows]
    runs = None if phases is None else subject_periods(phases, times, codes)
    others = [column for column in declared if phases is None or column.name != phases.name]

    if by is not None:
        apart = [column.iloc[rows] for column in columns(model.samples, by, "by")]
    else:
        apart = kinds_of_sample(samples, others, times, codes, model.memberships.to_numpy()[rows])
        one_by_one = subject is not None and (subjects is not None or who.nunique() <= MOST_PANELS_UNASKED)
        if one_by_one and n_panels([who, *apart]) <= MOST_PANELS:
            apart = [who, *apart]
        else:
            apart = with_arms(apart, others if phases is None else [phases, *others], times, codes)
    places, titles = crossed_levels(apart, len(rows), named=True)
    if len(titles) > MOST_PANELS:
        names = examples(column.name for column in apart)
        raise InputError(f"by: {names} would need {len(titles):,} panels, and at most {MOST_PANELS} fit.")

    given = given_periods(periods, clock) if isinstance(periods, Mapping) else NO_PERIODS
    panels = []
    for place, title in enumerate(titles):
        own = places == place
        shading = given if runs is None else typical_periods(runs[runs["subject"].isin(codes[own])])
        panels.append(_panel(title, rows[own], times[own], codes[own], shading))
    if runs is not None and periods is not None and all(panel.periods.empty for panel in panels):
        warn("No periods are shaded, as no order of them is shared by most subjects. Pick some with subjects=.")
    if phases is not None and (shaded := [panel for panel in panels if panel.periods["shaded"].any()]):
        usual = ", in their usual order and at their median timing" if any(panel.pooled for panel in shaded) else ""
        notes.append(f"Shading: periods of {shown(phases.name)}{usual}.")
    if mixed := [shown(column.name) for column in others if _mixes(column, panels, places, times)]:
        notes.append(f"Means run across the values of {', '.join(mixed)}.")
    return TimeCourse(clock, panels, notes)


def _chosen_rows(
    model: TopicModel, who: pd.Series, subjects: Iterable[Any] | None, clock: Clock
) -> tuple[np.ndarray, list[str]]:
    wanted = np.ones(len(who), bool)
    if subjects is not None:
        names, texts = [str(one) for one in as_list(subjects)], who.astype(str)
        if absent := sorted(set(names) - set(texts.unique())):
            raise InputError(
                f"subjects: there is no {examples(absent)}. The subjects are: {examples(texts.unique(), 10)}."
            )
        wanted = texts.isin(names).to_numpy()
    kept, notes = usable_rows(model, [who, pd.Series(clock.times)], wanted)
    if not len(kept):
        raise InputError("No sample has both a time and a subject to show.")
    if clock.from_rows:
        notes.append("The times' labels give no order, so they are in that of the table's rows.")
    return kept, notes


def _mixes(column: pd.Series, panels: list[Panel], places: np.ndarray, times: np.ndarray) -> bool:
    """Whether samples with different values are averaged together."""
    pooled = np.array([panel.pooled for panel in panels])[places]
    return bool(column.groupby([places, np.where(pooled, 0, times)]).nunique().max() > 1)


def binned(times: np.ndarray, most: int) -> np.ndarray:
    """Each time itself or, where there are too many, the mean time in its bin."""
    if len(pd.unique(times)) <= most:
        return times
    bins = most // 2
    number = np.minimum((times - times.min()) / np.ptp(times) * bins, bins - 1).astype(int)
    return (np.bincount(number, times) / np.maximum(np.bincount(number), 1))[number]


def _panel(title: str, rows: np.ndarray, times: np.ndarray, subjects: np.ndarray, periods: pd.DataFrame) -> Panel:
    who = pd.factorize(subjects)[0]
    n_all = who.max() + 1
    # Subjects that seldom share a time get wider bins, until most samples lie behind a mean of several.
    for most in [OWN_TIMES] if n_all == 1 else [POOLED_TIMES, *[n for n in (20, 10, 4) if n < len(set(times))]]:
        at, point = np.unique(binned(times, most), return_inverse=True)
        pairs, visit = np.unique(point * n_all + who, return_inverse=True)
        n_subjects = np.bincount(pairs // n_all)
        kept = n_subjects >= min(FEWEST_SUBJECTS, n_all, n_subjects.max())
        if (n_subjects >= min(FEWEST_SUBJECTS, n_all))[point].mean() > 0.5:
            break
    into_visits, into_points = averaging(visit).tocsr(), averaging(pairs // n_all).tocsr()[np.flatnonzero(kept)]
    return Panel(
        title, rows, subjects, at[kept], np.bincount(point)[kept], n_subjects[kept], periods, into_visits, into_points
    )
