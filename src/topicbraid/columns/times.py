"""Put a column of times in order, whether it holds numbers, dates or labels such as "week 2"."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from .._errors import InputError, examples
from ..counts.record import Record
from ..labels import level_name, levels
from .parsing import typed

_NUMBER = r"-?\d+(?:\.\d+)?"
_MONTH_FORMATS = ("%m %Y", "%b %Y", "%B %Y", "%Y %b", "%Y %B")
_DAYS_IN = {
    r"min(ute)?s?": 1 / 1440,
    r"h((ou)?rs?|p[it])?": 1 / 24,
    r"d(ays?|p[it])?": 1,
    r"w((ee)?ks?|p[it])?": 7,
    r"m(os?|onths?)?": 30.44,
    r"y((ea)?rs?)?": 365.25,
}
# Labels without a number. Those up to 0 come before any label with one, and the others could lie anywhere among them.
_PHASES = {
    r"screen(ing)?|(pre|before|prior)( ?(to )?(treat\w*|dose|op|tx|intervention))?|early": -1,
    r"base ?line|bl": 0,
    r"(during|mid|middle|on)( ?(treat\w*|tx|intervention))?": 1,
    r"(post|after)( ?(treat\w*|dose|op|tx|intervention))?|late": 2,
    r"follow ?up": 3,
}


@dataclass(frozen=True, eq=False)
class Clock:
    """Each sample's time as a number (NaN if it has none), and what the numbers stand for."""

    title: str
    times: np.ndarray
    dated: bool = False  # the numbers are days since 1970
    steps: tuple[str, ...] = ()  # for labels, the one at 0, 1, 2, ...
    from_rows: bool = False  # the labels give no order, so it is that of the rows

    def place(self, value: Any) -> float:
        """The number that stands for a label, date or number."""
        if self.steps:
            return self.steps.index(level_name(value))
        return float(_days(pd.Series([pd.Timestamp(value)]))[0] if self.dated else value)

    def name(self, time: float) -> str:
        """The label, date or number that a time stands for."""
        if self.steps:
            return self.steps[round(time)]
        return f"{pd.Timestamp(time, unit='D'):%Y-%m-%d}" if self.dated else f"{round(time, 2):.10g}"


def read_clock(column: pd.Series, subjects: pd.Series | None = None) -> Clock:
    """Read numbers and dates, also where they are text. Other labels become evenly spaced steps.

    Labels take the order of an ordered categorical, or else the order that their text gives. Where it gives none, the
    subjects' rows must agree on one, or this raises `InputError`.
    """
    title = str(column.name)
    codes, found = pd.factorize(column)
    if not len(found):
        raise InputError(f"The column {column.name!r} has no values, so it cannot put the samples in order.")
    distinct = pd.Series(np.asarray(found), name=column.name)
    ordered = isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered
    if distinct.dtype.kind == "m":
        title, distinct = f"{title} (days)", distinct / pd.Timedelta(days=1)
    elif distinct.dtype.kind == "O" and (numbers := pd.to_numeric(distinct, errors="coerce")).notna().all():
        distinct = numbers
    elif distinct.dtype.kind == "O" and distinct.astype(str).str.contains(r"\d").all():
        distinct = typed(distinct.astype(str), "\t", Record(), categorical=ordered)
    if distinct.dtype.kind == "M":
        return Clock(title, np.append(_days(distinct), np.nan)[codes], dated=True)
    if distinct.dtype.kind in "biuf":
        times = np.append(distinct.to_numpy(float), np.nan)
        return Clock(title, np.where(np.isfinite(times), times, np.nan)[codes])

    codes, labels = levels(column)
    order = _text_order(labels)
    if ordered or (len(order) < len(labels) and _were_arranged(labels)):
        order = list(range(len(labels)))
    if from_rows := len(order) < len(labels):
        order = _row_order(codes, subjects, order, labels, title)
    steps = tuple(labels[code] for code in order)
    return Clock(title, np.append(np.argsort(order), np.nan)[codes], steps=steps, from_rows=from_rows)


def _days(dates: pd.Series) -> np.ndarray:
    return ((dates.dt.tz_localize(None) - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy(float)


def _were_arranged(labels: list[str]) -> bool:
    """Whether someone chose the order of these levels, as for an R factor. By default they would be sorted."""
    return labels != levels(pd.Series(labels, dtype=object))[1]


def _text_order(labels: list[str]) -> list[int]:
    """The positions of those labels whose order the text gives, earliest first."""
    # A hyphen after a letter is a minus sign in "D-7, D0, D7", but not in "day-1, day-7".
    signed = any(re.search(r"[a-z] ?\+?\d", label, re.IGNORECASE) for label in labels)
    separator = r"[\s_/+]+|-(?!\d)|(?<=\d)-" if signed else r"[\s_/+]+|-(?!\d)|(?<=\w)-"
    texts = {at: re.sub(separator, " ", label.casefold().replace("−", "-")).strip() for at, label in enumerate(labels)}
    numbered = {at: text for at, text in texts.items() if re.search(r"\d", text)}
    keys: dict[int, tuple[float, ...]] = _months(numbered) or _durations(numbered) or _serial_numbers(numbered)
    for at, text in texts.items():
        phase = next((rank for words, rank in _PHASES.items() if re.fullmatch(words, text)), None)
        if phase is not None and (phase <= 0 or not numbered):
            keys[at] = (-np.inf if phase < 0 else phase - 1e-9,)
    ties = Counter(keys.values())
    return sorted((at for at in keys if ties[keys[at]] == 1), key=keys.__getitem__)


def _months(texts: Mapping[int, str]) -> dict[int, tuple[float, ...]]:
    for form in _MONTH_FORMATS:
        dates = pd.to_datetime(pd.Series(texts, dtype=object), format=form, errors="coerce")
        if not dates.hasnans:
            return {at: (date.year, date.month) for at, date in dates.items()}
    return {}


def _durations(texts: Mapping[int, str]) -> dict[int, tuple[float, ...]]:
    """Days, where each label is a number and a unit, and any other words are the same in all."""
    days, rests = {}, set()
    units: dict[str, float] = {}
    for at, text in texts.items():
        words, numbers = re.findall(r"[^\W\d]+", text), re.findall(_NUMBER, text)
        found = {word: size for word in words for unit, size in _DAYS_IN.items() if re.fullmatch(unit, word)}
        if len(found) != 1 or len(numbers) != 1:
            return {}
        sign = -1 if {"before", "prior", "ago"} & set(words) else 1
        days[at] = sign * float(numbers[0]) * next(iter(found.values()))
        units |= found
        rests.add(frozenset(words) - {*found, "before", "prior", "ago", "to", "after"})
    minutes_or_months = "m" in units and min(units.values()) < 1
    return {} if len(rests) > 1 or minutes_or_months else {at: (value,) for at, value in days.items()}


def _serial_numbers(texts: Mapping[int, str]) -> dict[int, tuple[float, ...]]:
    """The numbers in labels of one pattern, such as "V2" or "cycle 1 day 8". A year counts first, as in "Q1 2024"."""
    patterns = {re.sub(rf" ?{_NUMBER}(?:st|nd|rd|th)? ?", "#", text) for text in texts.values()}
    if len(patterns) != 1 or re.fullmatch(r"\d\d? \d\d? \d+", next(iter(texts.values()))):  # day or month first?
        return {}
    numbers = {at: re.findall(_NUMBER, text) for at, text in texts.items()}
    is_year = re.compile(r"(19|20)\d\d").fullmatch
    return {at: tuple(map(float, sorted(found, key=lambda text: not is_year(text)))) for at, found in numbers.items()}


def _row_order(
    codes: np.ndarray, subjects: pd.Series | None, known: list[int], labels: list[str], title: str
) -> list[int]:
    """The one order that fits the text and each subject's rows. Where those leave it open, all the rows must too."""
    rows = pd.DataFrame({"subject": 0 if subjects is None else pd.factorize(subjects)[0], "code": codes})[codes >= 0]
    chains = {tuple(known)}
    for visits in rows, rows.assign(subject=0):
        # In shuffled rows, the labels' first appearances and their last are seldom in one order.
        for end in "first", "last":
            chains |= set(visits.drop_duplicates(keep=end).groupby("subject")["code"].agg(tuple))
        if order := _only_order(chains):
            return order
    raise InputError(
        f"The order of the times in {title!r} ({examples(labels, 6)}) is not known: the text does not give it, and the "
        "rows are in more than one order. Give the times as numbers, dates or numbered visits (V1, V2, ...). In "
        "Python, an ordered Categorical also works."
    )


def _only_order(chains: Iterable[tuple[int, ...]]) -> list[int]:
    """The order that keeps every chain's, if there is exactly one."""
    pairs = {pair for chain in chains for pair in pairwise(chain)}
    graph: TopologicalSorter[int] = TopologicalSorter({code: () for chain in chains for code in chain})
    for earlier, later in pairs:
        graph.add(later, earlier)
    try:
        order = list(graph.static_order())
    except CycleError:
        return []
    return order if pairs.issuperset(pairwise(order)) else []
