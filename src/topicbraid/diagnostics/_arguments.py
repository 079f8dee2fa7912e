"""Arguments that several diagnostics take, checked in one way."""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from numbers import Real
from typing import TypeAlias

import numpy as np
import pandas as pd

from .._errors import InputError, examples
from ..counts import Counts, CountsLike
from ..labels import levels, sample_column
from ..limits import MAX_LEVELS
from ..model import TopicModel

Column: TypeAlias = str | pd.Series  # a metadata column's name, or a Series indexed by sample
Columns: TypeAlias = Column | Iterable[Column] | None


def check_level(level: object) -> None:
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.9 for a 90% interval, not {level!r}.")


def matched(model: TopicModel, counts: CountsLike) -> tuple[TopicModel, Counts]:
    """The model and its counts, each with the annotations of both: the counts may have gained some since the fit."""

    def merged(own: pd.DataFrame, given: pd.DataFrame) -> pd.DataFrame:
        missing = own.columns.difference(given.columns, sort=False)
        return given.join(own[missing]) if len(missing) else given

    found, model = model.match(counts), copy(model)
    model.samples = merged(model.samples, found.samples)
    if model.topics is None:
        return model, found
    model.features = merged(model.features, found.features)
    return model, replace(found, features=model.features)


def columns(samples: pd.DataFrame, wanted: Columns, option: str) -> list[pd.Series]:
    """The values of none, one or several metadata columns."""
    if wanted is None:
        return []
    several = isinstance(wanted, Iterable) and not isinstance(wanted, str | pd.Series | np.ndarray)
    return [sample_column(samples, column, option) for column in (wanted if several else [wanted])]


def few_levels(values: pd.Series) -> tuple[np.ndarray, list[str]]:
    """`levels`, for work that grows with their number."""
    codes, names = levels(values)
    if len(names) > MAX_LEVELS:
        raise InputError(
            f"{values.name!r} has {len(names):,} levels ({examples(names)}), past the limit of {MAX_LEVELS:,}. If they "
            "are numbers, convert them; if they name who was sampled, pass the column as subject."
        )
    return codes, names
