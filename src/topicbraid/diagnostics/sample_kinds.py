"""Find the columns, such as the body site, that tell apart the samples of one visit, which must not be averaged."""

import numpy as np
import pandas as pd

from .comparison import combinations

MOST_KINDS = 12
MOST_SAMPLES_A_VISIT = 24  # more are cells, which a user expects to be averaged
APART = 0.25  # of the variance within visits; a column that explains this much marks different kinds of sample
SHARED = 0.25  # of the samples; where fewer share a visit, they are stray repeats


def sample_kinds(
    samples: pd.DataFrame, groups: list[pd.Series], subjects: np.ndarray, times: np.ndarray, memberships: np.ndarray
) -> list[pd.Series]:
    """The groups that differ within visits, and the one other column, if any, that explains much of what is left."""
    visits = combinations(subjects, times)
    kinds = [
        column
        for column in groups
        if column.nunique() <= MOST_KINDS and (column.groupby(visits).transform("nunique") > 1).mean() > SHARED
    ]
    visits = combinations(visits, *(column.to_numpy() for column in kinds))
    sizes = np.bincount(visits)[visits]
    if (sizes > 1).mean() > SHARED and np.median(sizes) <= MOST_SAMPLES_A_VISIT:
        # Cells such as lists cannot be counted as they are.
        plain = (one.map(str, na_action="ignore") if one.dtype == object else one for _, one in samples.items())
        few = [column for column in plain if 1 < column.nunique() <= MOST_KINDS]
        scores = [explained(column, visits, memberships) for column in few]
        if max(scores, default=0) > APART:
            kinds.append(few[int(np.argmax(np.round(scores, 9)))])
    return kinds


def explained(column: pd.Series, units: np.ndarray, memberships: np.ndarray) -> float:
    """The adjusted R² of a column's levels, for the memberships' variation within units."""
    codes, labels = pd.factorize(column, use_na_sentinel=False)
    design, values = (
        (table - table.groupby(units).transform("mean")).to_numpy()
        for table in (pd.DataFrame(np.eye(len(labels))[codes]), pd.DataFrame(memberships))
    )
    effects, _, rank, _ = np.linalg.lstsq(design, values, rcond=1e-8)
    freedom, total = len(units) - len(np.unique(units)), (values**2).sum()
    if freedom <= rank or total == 0:
        return 0
    return 1 - ((values - design @ effects) ** 2).sum() / (freedom - rank) / (total / freedom)
