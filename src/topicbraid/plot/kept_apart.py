"""Which samples a time course must not average: different kinds of sample, and the arms of a study."""

import numpy as np
import pandas as pd

from ..diagnostics.sample_kinds import APART, MOST_KINDS, explained, sample_kinds
from .grouping import crossed_levels
from .periods import are_periods, arms, subject_periods

MOST_PANELS = 24
MOST_PANELS_UNASKED = 8


def n_panels(apart: list[pd.Series]) -> int:
    return len(crossed_levels(apart, len(apart[0]))[1])


def kinds_of_sample(
    samples: pd.DataFrame, declared: list[pd.Series], times: np.ndarray, subjects: np.ndarray, memberships: np.ndarray
) -> list[pd.Series]:
    """Columns whose values run side by side in one subject: within its visits, or alternating between them."""
    kinds = sample_kinds(samples, declared, subjects, times, memberships)
    for column in declared:
        if column.nunique() <= MOST_KINDS and column.name not in [kind.name for kind in kinds]:
            runs = subject_periods(column, times, subjects)
            alternates = len(runs) >= 1.5 * len(runs.drop_duplicates(["subject", "label"]))
            if alternates and explained(column, subjects, memberships) > APART:
                kinds.append(column)
    return kinds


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
