"""Which samples meet conditions such as ``site=gut,skin`` or ``day>=3``."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from .._errors import InputError, examples
from ..labels import as_list, sample_column

Where: TypeAlias = str | Iterable[str] | Mapping[str, Any] | pd.Series

CONDITION = re.compile(r"\s*(.+?)\s*(==|!=|<=|>=|=|<|>)\s*(.*?)\s*")
_COMPARISONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge"}


def conditions(samples: pd.DataFrame, where: Where | None) -> list[tuple[str, np.ndarray]]:
    """Each condition in words, and which samples meet it."""
    if isinstance(where, pd.Series):
        if not pd.api.types.is_bool_dtype(where):
            raise InputError(f"where must be a Series of True and False, not of {where.dtype}.")
        return [("chosen by where", sample_column(samples, where, "where").to_numpy(dtype=bool, na_value=False))]
    if isinstance(where, Mapping):
        return [
            (f"{name}={','.join(map(str, wanted))}", _among(sample_column(samples, name, "where"), wanted))
            for name, wanted in ((name, as_list(values)) for name, values in where.items())
        ]
    return [(text, _meets(samples, text)) for text in as_list(where)]


def _meets(samples: pd.DataFrame, condition: object) -> np.ndarray:
    if not isinstance(condition, str) or not (found := CONDITION.fullmatch(condition)):
        raise InputError(f"where: {condition!r} is not a condition such as 'site=gut,skin', 'site!=blank' or 'day>=3'.")
    name, sign, value = found.groups()
    column = sample_column(samples, name, "where")
    if sign in _COMPARISONS:
        if column.dtype.kind not in "iufM":
            raise InputError(f"where: {sign} needs numbers or dates, but {name!r} holds {examples(column.unique())}.")
        column, bound = _comparable(column, value)
        return getattr(column, _COMPARISONS[sign])(bound).to_numpy(dtype=bool, na_value=False)
    values = [value] if (column.astype(str) == value).any() else [part.strip() for part in value.split(",")]
    return _among(column, values) ^ (sign == "!=")


def _among(column: pd.Series, values: list[Any]) -> np.ndarray:
    among = np.zeros(len(column), bool)
    for value in values:
        comparable, meant = _comparable(column, value)
        if not (equal := comparable.isin([meant]).to_numpy(dtype=bool)).any():
            found = examples(column.dropna().unique(), 20)
            raise InputError(f"where: no sample has {value!r} in {column.name!r}. Its values are {found}.")
        among |= equal
    return among


def _comparable(column: pd.Series, value: Any) -> tuple[pd.Series, Any]:
    """The column and the value, in one type. A date stands for its whole day, and ``2024-01`` for its whole month."""
    try:
        if column.dtype.kind == "M":
            moment = pd.to_datetime(value, format="ISO8601")
            if moment.tz and column.dt.tz:
                return column, moment
            period = pd.Period(str(value))
            return column.dt.tz_localize(None).dt.to_period(period.freq), period
        if column.dtype.kind in "iuf":
            return column, float(value)
    except (TypeError, ValueError):
        what = "dates, written like 2024-01-31" if column.dtype.kind == "M" else "numbers"
        raise InputError(f"where: {column.name!r} holds {what}, and {value!r} is not one.") from None
    texts, text = column.astype(object).map(str, na_action="ignore"), str(value)
    is_boolean = text.lower() in ("true", "false") and not (texts == text).any()
    return texts, text.capitalize() if is_boolean else text
