"""The run's time course, laid out for the cards: a narrow strip for each of its panels."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..counts.record import plural
from ..plot.canvas import spaced
from ..plot.time_axis import time_ticks
from ..plot.time_course import Panel, run_time_course
from ..results import Results
from .formatting import listed, polyline

WIDTH = 400  # of a strip's SVG coordinates
LETTER = 1 / 56  # the part of a strip that a letter takes on a phone

Labels = list[tuple[float, str]]  # each one's centre, from 0 to 1, and its text


@dataclass(frozen=True)
class Strip:
    title: str
    support: str  # how many samples lie behind a point
    counts: Labels  # the same under each point, where they differ and there is room
    shaded: list[tuple[int, int]]
    periods: list[Labels]  # rows of names
    places: list[int]  # of the points
    lines: dict[tuple[Any, str], str]  # SVG points, by model and topic


@dataclass(frozen=True)
class TimeStrips:
    title: str
    ticks: Labels
    strips: list[Strip]
    notes: list[str]


def time_strips(results: Results) -> TimeStrips | None:
    """None where the run has fewer than two times."""
    if (course := run_time_course(results)) is None:
        return None
    first, last = course.span
    if first == last:
        return None

    def scaled(times: Any) -> np.ndarray:
        return np.clip((np.asarray(times, float) - first) / (last - first), 0, 1)

    strips = [_strip(panel, scaled, results) for panel in course.panels]
    times = time_ticks(course.clock, first, last, 7)
    ticks = _fitting(scaled([at for at, _ in times]), [text for _, text in times])
    notes = list(course.notes)
    if course.clock.steps and len(ticks) < len(times):
        notes.append(f"The visits, evenly spaced, are {listed(text for _, text in times)}.")
    if any(sum(map(len, strip.periods)) < len(strip.shaded) for strip in strips):
        shaded = [panel.periods.loc[panel.periods["shaded"], "label"] for panel in course.panels]
        notes.append(f"The shaded periods are {listed(dict.fromkeys(name for own in shaded for name in own))}.")
    return TimeStrips(course.clock.title, ticks, strips, notes)


def _strip(panel: Panel, scaled: Callable[[Any], np.ndarray], results: Results) -> Strip:
    x, periods = scaled(panel.times), panel.periods[panel.periods["shaded"]]
    starts, ends = scaled(periods["start"]), scaled(periods["end"])
    counts = _fitting(x, [f"{n:,}" for n in panel.n_samples])
    support = _between(panel.n_samples, "sample")
    if panel.pooled and _between(panel.n_subjects, "sample") != support:
        support += f" of {_between(panel.n_subjects, 'subject')}"
    lines = {
        (name, topic): polyline(WIDTH * x, means)
        for name, model in results.models.items()
        for topic, means in zip(model.memberships, panel.means(model.memberships.to_numpy()).T, strict=True)
    }
    return Strip(
        title=panel.title,
        support=f"{support} a point",
        counts=counts if len(counts) == len(x) and np.ptp(panel.n_samples) else [],
        shaded=[(round(WIDTH * start), round(WIDTH * end)) for start, end in zip(starts, ends, strict=True)],
        periods=_in_rows((starts + ends) / 2, periods["label"].tolist()),
        places=np.rint(WIDTH * x).astype(int).tolist(),
        lines=lines,
    )


def _fitting(centres: np.ndarray, labels: Iterable[str]) -> Labels:
    """The labels that have room, with those at the ends moved inside the strip."""
    texts = [str(label) for label in labels]
    halves = np.minimum([LETTER * len(text) / 2 for text in texts], 0.5)
    centres = np.clip(centres, halves, 1 - halves)
    return [(round(centres[at], 3), texts[at]) for at in spaced(centres, 2 * halves + LETTER / 2)]


def _in_rows(centres: np.ndarray, labels: list[str]) -> list[Labels]:
    """One row of labels or, where they do not all fit, two that take turns."""
    if len(row := _fitting(centres, labels)) == len(labels):
        return [row]
    return [_fitting(centres[first::2], labels[first::2]) for first in (0, 1)]


def _between(counts: np.ndarray, noun: str) -> str:
    most = plural(int(counts.max()), noun)
    return most if counts.min() == counts.max() else f"{counts.min():,}–{most}"
