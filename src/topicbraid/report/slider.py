"""A topic's prevalence at each step of its card's slider, in all samples and by group."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..diagnostics.prevalence import prevalence_curve
from ..model import TopicModel
from ..results import Results
from .formatting import percent, polyline

N_LEVELS = 12


@dataclass(frozen=True)
class Bar:
    group: str
    n_above: str
    n_samples: int


@dataclass(frozen=True)
class Grouping:
    bars: list[Bar]  # those that are highest at the run's threshold
    n_levels: int


@dataclass(frozen=True)
class Slider:
    """Steps are joined by spaces: a value for each hundredth from 0 to 1, and last one for the run's own threshold."""

    n_above: str
    percents: str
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
        curves = prevalence_curve(model, thresholds)
        n_above, fractions = (curves[column].to_numpy().reshape(model.k, -1) for column in ("n_above", "prevalence"))
        grouped = {by: _groupings(model, thresholds, by) for by in columns}
        for at, topic in enumerate(model.memberships):
            found[name, topic] = Slider(
                n_above=_counts(n_above[at]),
                percents=" ".join(map(percent, fractions[at].tolist())),
                points=polyline(100 * steps, fractions[at, :-1]),
                groupings={by: groupings[at] for by, groupings in grouped.items()},
            )
    return found


def _groupings(model: TopicModel, thresholds: list[float], by: str) -> list[Grouping]:
    """One for each topic."""
    curves = prevalence_curve(model, thresholds, by=by)
    levels = curves.drop_duplicates("group")
    names, sizes = levels["group"].tolist(), levels["n_samples"].tolist()
    groupings = []
    for n_above in curves["n_above"].to_numpy().reshape(model.k, len(names), len(thresholds)):
        highest = np.sort(np.argsort(-n_above[:, -1] / sizes, kind="stable")[:N_LEVELS])
        groupings.append(Grouping([Bar(names[at], _counts(n_above[at]), sizes[at]) for at in highest], len(names)))
    return groupings


def _counts(numbers: np.ndarray) -> str:
    return " ".join(map("{:,}".format, numbers.tolist()))
