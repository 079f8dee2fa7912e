"""Which samples a time course must not average: different kinds of sample, and the arms of a study."""

import numpy as np
import pandas as pd

from .grouping import crossed_levels, shown_levels
from .periods import are_periods, arms, subject_periods

MOST_PANELS = 24
MOST_PANELS_UNASKED = 8
MOST_SAMPLES_A_VISIT = 24  # more are cells, which a user expects to be averaged
APART = 0.25  # of the variance within visits; a column that explains this much marks different kinds of sample


def n_panels(apart: list[pd.Series]) -> int:
    return len(crossed_levels(apart, len(apart[0]))[1])


def kinds_of_sample(
    samples: pd.DataFrame, declared: list[pd.Series], times: np.ndarray, subjects: np.ndarray, memberships: np.ndarray
) -> list[pd.Series]:
    """Columns such as the body site, whose values run side by side in one subject.

    These are the analysis's groups that differ within visits, or that alternate between visits and explain much of a
    subject's variation. Any other column that explains much of the variation within visits counts too.
    """
    visits = pd.DataFrame({"subject": subjects, "time": times}).groupby(["subject", "time"]).ngroup().to_numpy()
    kinds = []
    for column in declared:
        if column.nunique() > MOST_PANELS // 2:
            continue
        runs = subject_periods(column, times, subjects)
        alternate = len(runs) >= 1.5 * len(runs.drop_duplicates(["subject", "label"]))
        differs = (column.groupby(visits).transform("nunique") > 1).mean() > 1 / 4
        if differs or (alternate and _explained(column, subjects, memberships) > APART):
            kinds.append(column)
    for column in kinds:
        visits = pd.factorize(visits * MOST_PANELS + shown_levels(column)[0])[0]
    sizes = np.bincount(visits)[visits]
    if (sizes > 1).mean() > 1 / 4 and np.median(sizes) <= MOST_SAMPLES_A_VISIT:
        # Cells such as lists cannot be counted as they are.
        plain = (one.map(str, na_action="ignore") if one.dtype == object else one for _, one in samples.items())
        few = [column for column in plain if 1 < column.nunique() <= MOST_PANELS // 2]
        scores = [_explained(column, visits, memberships) for column in few]
        if max(scores, default=0) > APART:
            kinds.append(few[int(np.argmax(np.round(scores, 9)))])
    return kinds


def _explained(column: pd.Series, units: np.ndarray, memberships: np.ndarray) -> float:
    """The adjusted R² of a column's levels, for the memberships' variation within units."""
    codes, labels = shown_levels(column)
    design, values = (
        (table - table.groupby(units).transform("mean")).to_numpy()
        for table in (pd.DataFrame(np.eye(len(labels))[codes]), pd.DataFrame(memberships))
    )
    effects, _, rank, _ = np.linalg.lstsq(design, values, rcond=1e-8)
    freedom, total = len(units) - len(np.unique(units)), (values**2).sum()
    if freedom <= rank or total == 0:
        return 0
    return 1 - ((values - design @ effects) ** 2).sum() / (freedom - rank) / (total / freedom)


def with_arms(
    apart: list[pd.Series], groups: list[pd.Series], times: np.ndarray, subjects: np.ndarray
) -> list[pd.Series]:
    """Add the groups that divide the subjects, by value or by the treatments ever had, while panels are few."""
    n_kinds = len(apart)
    for column in groups:
        if column.groupby(subjects).nunique().max() <= 1:
            arm = column.groupby(subjects).transform("first")
        elif are_periods(column, times, subjects):
            arm = pd.Series(subjects, column.index, name=column.name).map(
                arms(subject_periods(column, times, subjects))
            )
        else:
            continue
        most = MOST_PANELS if len(apart) == n_kinds else MOST_PANELS_UNASKED
        if 1 < arm.nunique() <= MOST_PANELS_UNASKED and n_panels([*apart, arm]) <= most:
            apart = [*apart, arm]
    return apart
