"""Turn another tool's tables into memberships and topics, where only one reading of them is possible."""

import logging
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._errors import InputError, examples, warn
from ..labels import as_labels, positions
from ..limits import MAX_K

logger = logging.getLogger(__name__)

ROUNDING = 0.05  # how far from 1 the sum of probabilities saved to a few digits may be
EXACT = 1e-12  # a table that sums to 1 this closely is kept bit for bit

Tables = tuple[pd.DataFrame, pd.DataFrame | None]


def topic_ids(k: int) -> pd.Index:
    return pd.Index([f"k{k}_t{number}" for number in range(1, k + 1)], dtype=object)


def unlabelled(axis: pd.Index) -> bool:
    return isinstance(axis, pd.RangeIndex) and axis.start == 0 and axis.step == 1


def as_distributions(memberships: Any, topics: Any) -> Tables:
    """Samples × topics and topics × features, with rows that sum to 1 and the same topics in the same order."""
    if (
        isinstance(memberships, pd.DataFrame)
        and isinstance(topics, pd.DataFrame)
        and memberships.shape == (0, len(topics))
    ):
        return memberships, as_profiles(topics)
    memberships, topics = prepare(memberships, topics)
    if not proportional(memberships) and (topics is None or not proportional(topics)):
        raise InputError(
            f"Each sample's memberships must sum to 1, but {_sums(memberships)}. If these are the loadings of a "
            "factorisation (NMF), use TopicModel.from_factors(loadings, factors), since the factors' scale matters. "
            "Otherwise divide each row by its sum."
        )
    for name, table in ("memberships", memberships), ("topics", topics):
        if table is not None and not _sums_to_one(table):
            warn(f"The rows of the {name} do not sum to 1 ({_sums(table)}), so each was divided by its sum.")
    return normalise(memberships, topics)


def as_profiles(profiles: Any) -> pd.DataFrame:
    """Topics × features, with rows that sum to 1."""
    table = non_negative(_numbers(profiles, "profiles"), "profiles")
    if len(table) > MAX_K or (len(table) > table.shape[1] and not proportional(table)):
        raise InputError(
            f"The profiles have {len(table):,} rows and {table.shape[1]:,} columns. They should have a row for each "
            f"topic or cell type ({MAX_K} at most) and a column for each feature: transpose them if need be."
        )
    if (empty := ~table.to_numpy().any(axis=1)).any():
        raise InputError(f"These profiles are all 0: {examples(table.index[empty])}. Leave them out.")
    names = topic_ids(len(table)) if unlabelled(table.index) else as_labels(table.index, "topic")
    return _divide_rows(table, np.ones(1)).set_axis(names)


def scale_factors(loadings: Any, factors: Any) -> Tables:
    """The topic model that has the same expected proportions as ``loadings @ factors``."""
    loadings, factors = prepare(loadings, factors)
    if factors is None:
        raise InputError("A factorisation needs its factors as well as its loadings.")
    return normalise(loadings * factors.to_numpy().sum(axis=1), factors)


def normalise(memberships: pd.DataFrame, topics: pd.DataFrame | None) -> Tables:
    """Divide each row by its sum. An empty sample is spread evenly over the topics that have mass."""
    has_mass = memberships.to_numpy().any(axis=0)
    if not has_mass.any():
        raise InputError("The memberships are all 0.")
    if (empty := ~memberships.to_numpy().any(axis=1)).any():
        warn(f"These samples belong to no topic, so they get even memberships: {examples(memberships.index[empty])}.")
    memberships = _divide_rows(memberships, has_mass)
    if topics is None:
        return memberships, None
    if (blank := has_mass & ~topics.to_numpy().any(axis=1)).any():
        raise InputError(
            f"Samples belong to topics whose weights are all 0: {examples(topics.index[blank])}. "
            "Check that both tables come from the same fit."
        )
    return memberships, _divide_rows(topics, topics.to_numpy().any(axis=0))


def _divide_rows(table: pd.DataFrame, empty_row: np.ndarray) -> pd.DataFrame:
    values = table.to_numpy()
    sums = values.sum(axis=1, keepdims=True)
    if np.abs(sums - 1).max() <= EXACT:
        return table
    values = np.where(sums > 0, values, empty_row)
    return pd.DataFrame(values / values.sum(axis=1, keepdims=True), table.index, table.columns)


def prepare(memberships: Any, topics: Any) -> Tables:
    """Non-negative tables, the right way round, that name their topics alike."""
    first = non_negative(_numbers(memberships, "memberships"), "memberships")
    second = None if topics is None else non_negative(_numbers(topics, "topics"), "topics")
    first, second = _orient(first, second)
    if first.shape[1] > MAX_K:
        raise InputError(
            f"The memberships have {first.shape[1]:,} columns, past the limit of {MAX_K} topics. "
            "They should be samples × topics: check that these are not the topics or the counts."
        )
    names = as_labels(first.columns, "topic")
    if second is not None:
        own = as_labels(second.index, "topic")
        if set(own) == set(names) or not (unlabelled(first.columns) or unlabelled(second.index)):
            second = second.iloc[positions(names, own, "topic", wanted_by="the memberships", found_in="the topics")]
        elif unlabelled(first.columns):
            names = own
    if names.equals(as_labels(range(len(names)), "topic")) and not isinstance(memberships, pd.DataFrame):
        names = topic_ids(len(names))
    return first.set_axis(names, axis=1), None if second is None else second.set_axis(names)


def _numbers(values: Any, name: str) -> pd.DataFrame:
    if hasattr(values, "components_"):
        raise InputError("This is a scikit-learn estimator. Use TopicModel.from_sklearn(estimator, counts).")
    if not isinstance(values, pd.DataFrame):
        try:
            array = np.array(values.toarray() if sparse.issparse(values) else values, dtype=np.float64)
        except (TypeError, ValueError):
            array = np.empty(0)
        if array.ndim != 2:
            raise InputError(
                f"The {name} must be a two-dimensional DataFrame or array of numbers, not this "
                f"{type(values).__name__}. To read files, use read_models."
            )
        values = pd.DataFrame(array)
    if values.empty:
        raise InputError(f"The {name} are empty: their shape is {values.shape}.")
    if text := {dtype for dtype in set(values.dtypes) if not pd.api.types.is_numeric_dtype(dtype)}:
        columns = [column for column, dtype in values.dtypes.items() if dtype in text]
        raise InputError(f"These columns of the {name} are not numbers: {examples(columns)}. Move labels to the index.")
    table = pd.DataFrame(values.to_numpy(np.float64, na_value=np.nan, copy=True), values.index, values.columns)
    if (bad := ~(table.to_numpy() < np.inf)).any():
        raise InputError(f"The {name} have missing or infinite values ({_first(table, bad)}). Drop or refit them.")
    return table


def non_negative(table: pd.DataFrame, name: str) -> pd.DataFrame:
    low = table.to_numpy().min()
    if low >= -EXACT:
        return table if low >= 0 else table.clip(lower=0)
    if table.to_numpy().max() <= ROUNDING:
        for base in np.e, 2.0, 10.0:
            powers = pd.DataFrame(base ** table.to_numpy(), table.index, table.columns)
            if _sums_to_one(powers) or _sums_to_one(powers.T):
                logger.info("The %s are log-probabilities, so they were exponentiated.", name)
                return powers
    raise InputError(
        f"The {name} have negative values ({_first(table, table.to_numpy() < 0)}), and are not log-probabilities, "
        "whose exponentials would sum to 1. Give probabilities, not scores or log-fold changes."
    )


def _orient(memberships: pd.DataFrame, topics: pd.DataFrame | None) -> Tables:
    """Of the ways round that agree on K, take the one that the sums, and then the topics' labels, support."""
    options: list[Tables]
    if topics is None:
        options = [(memberships, None)] + [(memberships.T, None)] * (len(memberships) <= memberships.shape[1])
    else:
        ways = product([memberships, memberships.T], [topics, topics.T])
        options = [(first, second) for first, second in ways if first.shape[1] == len(second)]
        if not options:
            raise InputError(
                f"The memberships have shape {memberships.shape} and the topics {topics.shape}, so they do not agree "
                "on the number of topics. They should be samples × topics and topics × features, from the same fit."
            )

    def support(option: Tables) -> tuple[int, bool]:
        first, second = option
        same_labels = second is not None and set(map(str, first.columns)) == set(map(str, second.index))
        return sum(proportional(table) for table in option if table is not None), same_labels

    chosen = max(options, key=support)
    for name, given, table in zip(["memberships", "topics"], [memberships, topics], chosen, strict=True):
        if given is None or table is None:
            continue
        if not proportional(table) and _sums_to_one(table.T):
            raise InputError(
                f"The {name}, of shape {given.shape}, sum to 1 in the wrong direction, so they seem to be transposed "
                "or mixed up. Give the memberships first, as samples × topics, then the topics, as topics × features."
            )
        if table is not given:
            logger.info("The %s were the other way round, so they were transposed.", name)
    return chosen


def _row_sums(table: pd.DataFrame) -> np.ndarray:
    sums = table.to_numpy().sum(axis=1)
    return sums[sums > 0]


def _sums_to_one(table: pd.DataFrame, total: float = 1) -> bool:
    sums = _row_sums(table)
    return bool(len(sums) and (np.abs(sums / total - 1) <= ROUNDING).all())


def proportional(table: pd.DataFrame) -> bool:
    """Whether the rows are probabilities or percentages."""
    return _sums_to_one(table) or _sums_to_one(table, 100)


def _sums(table: pd.DataFrame) -> str:
    sums = table.to_numpy().sum(axis=1)
    at = np.abs(sums - 1).argmax()
    return f"row {examples([table.index[at]])} sums to {sums[at]:.4g}"


def _first(table: pd.DataFrame, marked: np.ndarray) -> str:
    row, column = np.unravel_index(marked.argmax(), marked.shape)
    place = f"row {examples([table.index[row]])}, column {examples([table.columns[column]])}"
    return f"{table.iat[row, column]:.4g} at {place}"
