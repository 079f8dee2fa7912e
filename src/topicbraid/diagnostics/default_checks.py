"""The predictive checks that every run makes."""

from typing import Any

import numpy as np
import pandas as pd

from .. import checks
from ..counts import Counts
from ..model import TopicModel
from .predictive_check import predictive_check

DRAWS = 100  # the fewest that can show a tail below 0.01
SET_SAMPLES, TABLE_SAMPLES = 2_000, 150
MOST_LEVELS = 20  # of a grouping whose levels are checked one by one


def default_checks(
    model: TopicModel,
    counts: Counts,
    sets: dict[str, np.ndarray],
    groupings: list[pd.Series],
    rng: int,
    threads: int | None,
    notes: list[str],
) -> list[pd.DataFrame]:
    """Check the whole table, each technical set and the depths. Each subsample adds a sentence to ``notes``."""
    by = list({values.name: values for values in groupings if values.nunique() <= MOST_LEVELS}.values())
    tables = []

    def check(statistics: list[checks.Statistic], **options: Any) -> None:
        result = predictive_check(model, counts, statistics, draws=DRAWS, rng=rng, threads=threads, **options)
        tables.append(result.table)
        notes.extend(result.notes)

    check([checks.pearson(), checks.leftover_structure()], max_samples=TABLE_SAMPLES)
    if in_sets := [checks.set_fraction(mask, name=name) for name, mask in sets.items() if counts.totals[mask].any()]:
        check(in_sets, max_samples=SET_SAMPLES, by=by)
    rarefied = counts.depths.var() <= counts.depths.mean() / 2  # far more even than Poisson counts
    if not rarefied:
        check([checks.depth()], max_samples=SET_SAMPLES, by=by, depth="simulated")
    return tables
