"""One table of memberships or topics, with or without labels, wide or long."""

import logging
import re
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from ..._errors import InputError, examples
from ...columns.numbers import MISSING, is_number, parse_numbers
from ...labels import column_key
from ..known_names import names_ids
from ..table.sheet import read_table

logger = logging.getLogger(__name__)

_MEMBERSHIP_VALUES, _TOPIC_VALUES = ("gamma", "membership"), ("beta", "weight")


def read_model_table(path: Path) -> pd.DataFrame:
    """The numbers of a table. An axis that has no labels in the file gets a RangeIndex."""
    return table_numbers(read_table(path), path)


def table_numbers(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    if (wide := from_long(table, path)) is not None:
        return wide
    cells = np.vstack([table.columns.to_numpy(object), table.to_numpy(object)])
    cells = _labels_first(cells)
    corner = cells[0, 0]
    has_corner = not corner or names_ids(corner) or column_key(corner) in ("topic", "topics")
    has_labels = cells.shape[1] > 1 and (has_corner or _are_labels(cells[1:, 0], cells[1:, 1:]))
    values = cells[:, int(has_labels) :]
    has_header = has_corner or _are_labels(values[0], values[1:])
    body = cells[int(has_header) :]
    frame = pd.DataFrame(
        body[:, int(has_labels) :], body[:, 0] if has_labels else None, values[0] if has_header else None, dtype=object
    )
    return _numbers(frame, path)


def match_numbered_topics(memberships: pd.DataFrame, topics: pd.DataFrame) -> pd.DataFrame:
    """R numbers a matrix's columns V1, V2 and its rows 1, 2. Give such topics the names that the memberships use."""
    for names, axis in product([memberships.columns, memberships.index], [0, 1]):
        if len(names) == topics.shape[axis]:
            given, own = _numbering(names), _numbering(topics.axes[axis])
            if given and given.keys() == own.keys():
                return topics.set_axis([given[number] for number in own], axis=axis)
    return topics


def _numbering(labels: pd.Index) -> dict[int, str]:
    """Labels by their numbers, where they differ in nothing else."""
    matches = [re.fullmatch(r"(\D*)(\d+)", label) for label in labels if isinstance(label, str)]
    numbered = {int(match[2]): match[0] for match in matches if match}
    return numbered if len(numbered) == len(labels) and len({match[1] for match in matches if match}) == 1 else {}


def _labels_first(cells: np.ndarray) -> np.ndarray:
    """A column such as ``sample`` holds the labels wherever it stands, and replaces R's or pandas' row numbers."""
    numbered = not cells[0, 0] and all(map(str.isdecimal, cells[1:, 0]))
    if numbered or (cells[0, 0] and not names_ids(cells[0, 0])):
        for at in range(1, cells.shape[1]):
            if names_ids(cells[0, at]) and _are_labels(cells[1:, at], cells[1:]):
                return np.hstack([cells[:, [at]], np.delete(cells, at, axis=1)[:, int(numbered) :]])
    return cells


def _are_labels(cells: np.ndarray, rest: np.ndarray) -> bool:
    """Whether the first row or column is mostly words, or a numbering, and so not values."""
    words = sum(not is_number(cell) and not MISSING.fullmatch(cell) for cell in cells[:50])
    if words > sum(is_number(cell) and not cell.isdecimal() for cell in cells[:50]):
        return True
    if not rest.size or not all(map(str.isdecimal, cells)) or len(set(cells)) < len(cells):
        return False
    if sorted(cells) in (["1"], ["0", "1"]) and np.isin(rest, ["0", "1"]).any():
        return False  # a sample wholly in one topic
    return list(map(int, cells)) == list(range(1, len(cells) + 1)) or not all(map(str.isdecimal, rest.flat))


def _numbers(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    cells = table.to_numpy()
    try:
        return pd.DataFrame(cells.astype(np.float64), table.index, table.columns)
    except ValueError:
        values = parse_numbers(cells.ravel().tolist()).reshape(cells.shape)
    text = np.isnan(values)
    notes = text.all(axis=0) & ~np.isin(cells, ["", "NA", "NaN"]).all(axis=0)
    if notes.all() or text[:, ~notes].any():
        row, column = np.argwhere(text & (notes.all() | ~notes))[0]
        place = f"row {examples([table.index[row]])}, column {examples([table.columns[column]])}"
        raise InputError(
            f"{path.name}: {examples([cells[row, column]])} is not a number ({place}). "
            "A table of memberships or topics needs a number in every cell."
        )
    if notes.any():
        logger.info("Text columns of %s were left out: %s.", path.name, examples(table.columns[notes]))
    return pd.DataFrame(
        values[:, ~notes], table.index, None if isinstance(table.columns, pd.RangeIndex) else table.columns[~notes]
    )


def from_long(table: pd.DataFrame, path: Path) -> pd.DataFrame | None:
    """Spread a row for each value, as tidytext writes: ``document, topic, gamma`` or ``topic, term, beta``."""
    if table.shape[1] not in (3, 4):
        return None
    columns = {column_key(name): name for name in table.columns if name}
    value = next((key for key in _MEMBERSHIP_VALUES + _TOPIC_VALUES if key in columns), None)
    if len(columns) != 3 or "topic" not in columns or value is None:
        return None
    numbers, topic = _numbers(table[[columns.pop(value)]], path).to_numpy().ravel(), columns.pop("topic")
    keys = pd.MultiIndex.from_frame(table[[*columns.values(), topic]])
    if keys.has_duplicates:
        raise InputError(f"{path.name} repeats {keys[keys.duplicated()][0]}. Save each model in its own file.")
    wide = (
        pd.Series(numbers, keys)
        .unstack(fill_value=0)
        .loc[keys.unique(0), keys.unique(1)]
        .rename_axis(index=None, columns=None)
    )
    return wide if value in _MEMBERSHIP_VALUES else wide.T
