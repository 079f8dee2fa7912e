"""A topic's prevalence at each step of its card's slider, in all samples and by group."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..diagnostics.prevalence import prevalence_curve
from ..results import Results
from .formatting import percent, polyline

N_LEVELS = 12


@dataclass(frozen=True)
class Bar:
    group: str
    n_above: list[str]
    n_samples: int


@dataclass(frozen=True)
class Grouping:
    bars: list[Bar]  # those that are highest at the run's threshold
    n_levels: int


@dataclass(frozen=True)
class Slider:
    """Each list has a value for each hundredth from 0 to 1, and last the one for the run's own threshold."""

    n_above: list[str]
    percents: list[str]
    points: str  # of the curve, for SVG
    groupings: dict[str, Grouping]


def sliders(results: Results) -> dict[tuple[Any, str], Slider]:
    """By model and topic. The one topic of K=1 is in every sample, and gets none."""
    if "summary" not in results.tables:
        return {}
    steps = np.arange(101) / 100
    thresholds = [*steps, results.tables["summary"]["threshold"].iloc[0]]
    columns = results.tables["prevalence"]["by"].unique() if "prevalence" in results.tables else []
    found = {}
    for name, model in results.models.items():
        if model.k == 1:
            continue
        overall = _by_topic(prevalence_curve(model, thresholds))
        grouped = {by: _by_topic(prevalence_curve(model, thresholds, by=by)) for by in columns}
        for topic, rows in overall.items():
            fractions = rows["prevalence"].to_numpy()
            found[name, topic] = Slider(
                n_above=_counts(rows["n_above"].tolist()),
                percents=[percent(fraction) for fraction in fractions.tolist()],
                points=polyline(100 * steps, fractions[:-1]),
                groupings={by: _grouping(curves[topic], len(thresholds)) for by, curves in grouped.items()},
            )
    return found


def _grouping(rows: pd.DataFrame, n_steps: int) -> Grouping:
    """The rows run through the thresholds for one group after another."""
    n_above, last = rows["n_above"].to_numpy().reshape(-1, n_steps), rows.iloc[n_steps - 1 :: n_steps]
    groups, sizes = last["group"].tolist(), last["n_samples"].tolist()
    highest = np.sort(np.argsort(-last["prevalence"].to_numpy(), kind="stable")[:N_LEVELS])
    return Grouping([Bar(groups[at], _counts(n_above[at].tolist()), sizes[at]) for at in highest], len(groups))


def _by_topic(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return dict(list(table.groupby("topic", sort=False, observed=True)))


def _counts(numbers: Iterable[int]) -> list[str]:
    return [f"{number:,}" for number in numbers]
