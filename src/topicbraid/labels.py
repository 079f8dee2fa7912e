"""Labels are text, and tables meet by label."""

import re
import warnings
from collections.abc import Iterable
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from ._errors import InputError, examples


def as_texts(values: Iterable[object]) -> pd.Index:
    labels = values if isinstance(values, pd.Index) else pd.Index(list(values), dtype=object)
    if labels.inferred_type != "string" or (labels.dtype != object and labels.hasnans):
        return pd.Index(np.fromiter(map(str, labels.tolist()), object, len(labels)), dtype=object, name=labels.name)
    return labels


def as_labels(values: Iterable[object], kind: str) -> pd.Index:
    """Unique text labels. ``kind`` ("sample", "feature", "topic") names them in the error."""
    labels = as_texts(values)
    if not isinstance(values, pd.RangeIndex) and not labels.is_unique:
        repeated = labels[labels.duplicated()].unique()
        raise InputError(f"There are duplicate {kind} labels: {examples(repeated)}. Give each {kind} its own label.")
    return labels


def as_list(values: Any) -> list[Any]:
    """None, one or several values. A text is one value."""
    if values is None:
        return []
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def are_row_numbers(labels: pd.Index) -> bool:
    return labels[:1].tolist() == ["0"] and labels.equals(pd.RangeIndex(len(labels)).map(str))


def n_shared_words(names: Iterable[list[str]]) -> int:
    """With how many words all the names start."""
    return len(list(takewhile(lambda words: len(set(words)) == 1, zip(*names, strict=False))))


def made_unique(labels: pd.Index) -> pd.Index:
    """Repeated labels get ``-1``, ``-2`` and so on, exactly as ``var_names_make_unique`` gives them."""
    if labels.is_unique:
        return labels
    from anndata.utils import make_index_unique

    with warnings.catch_warnings(action="ignore"):  # that a suffix such as -1 is hard to interpret
        return make_index_unique(labels)


def as_categories(column: pd.Series, ordered: bool = False) -> pd.Series:
    """The column as categories of text, which is the only way that h5ad stores text with gaps."""
    texts = column.astype(str).astype(object).where(column.notna())
    return texts.astype(pd.CategoricalDtype(pd.Index(sorted(texts.dropna().unique()), dtype=object), ordered))


def positions(wanted: pd.Index, available: pd.Index, kind: str, *, wanted_by: str, found_in: str) -> np.ndarray:
    """Where each wanted label stands among the available ones. One that is absent is an error."""
    if wanted.equals(available):
        return np.arange(len(wanted))
    found = available.get_indexer(wanted)
    if (found < 0).any():
        raise InputError(
            f"{(found < 0).sum():,} of the {len(wanted):,} {kind} labels of {wanted_by} are not in {found_in}: "
            f"{examples(wanted[found < 0])}. The labels of {found_in} look like {examples(available)}. "
            f"{kind.capitalize()}s are matched by label, never by position, so give both the same labels."
        )
    return found


def column_key(name: object) -> str:
    """A column's name without case, spaces or punctuation, for matching it to a known name."""
    lower = str(name).lower()
    return lower if lower.isalnum() else re.sub(r"[\W_]", "", lower)


def sample_column(samples: pd.DataFrame, column: str | pd.Series, option: str) -> pd.Series:
    """One value for each row of ``samples``, from a column's name or a Series indexed by sample."""
    if isinstance(column, pd.Series):
        labels = as_labels(column.index, "sample")
        found = positions(samples.index, labels, "sample", wanted_by="the data", found_in=f"the {option} Series")
        return column.iloc[found].set_axis(samples.index).rename(option if column.name is None else column.name)
    if not isinstance(column, str):
        raise InputError(f"{option} must name a metadata column or be a Series indexed by sample.")
    alike = [name for name in samples.columns if str(name).strip().casefold() == column.strip().casefold()]
    if column not in samples.columns and len(alike) == 1:
        return samples[alike[0]]
    if column not in samples.columns:
        raise InputError(
            f"{option}: the sample metadata has no column {column!r}. Its columns are: {examples(samples.columns, 20)}."
        )
    return samples[column]


def levels(values: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each sample's level as a number, -1 where missing, and the levels' names, in category or natural order."""
    codes, found = pd.factorize(values)
    if isinstance(values.dtype, pd.CategoricalDtype) and not _alphabetical(values):
        order = np.argsort(values.cat.categories.get_indexer(np.asarray(found)))
    elif pd.api.types.is_numeric_dtype(np.asarray(found)):
        order = np.argsort(np.asarray(found))
    else:
        order = np.array(sorted(range(len(found)), key=lambda at: _natural_key(found[at])), int)
    return np.append(np.argsort(order), -1)[codes], [level_name(level) for level in found[order]]


def level_name(level: object) -> str:
    """A column of whole numbers turns to floats when one is missing, and batch 2 should not then read 2.0."""
    return f"{level:.15g}" if isinstance(level, float) else str(level)


def _alphabetical(values: pd.Series) -> bool:
    """Whether categories are in the order that pandas gives by default, which puts "day10" before "day2"."""
    return not values.cat.ordered and values.cat.categories.is_monotonic_increasing


def _natural_key(value: object) -> list[str | float]:
    parts = re.split(r"((?:(?<!\w)-)?\d+(?:\.\d+)?)", str(value).casefold())
    return [float(part) if at % 2 else part for at, part in enumerate(parts)]
