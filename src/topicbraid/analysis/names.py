"""The user's own names for topics."""

import os
from collections.abc import Iterable, Mapping
from typing import TypeAlias

import pandas as pd

from .._errors import InputError, examples
from ..io.table.sheet import read_table

Names: TypeAlias = Mapping[str, str] | pd.Series | str | os.PathLike[str]


def topic_names(names: Names | None, topics: Iterable[str]) -> dict[str, str]:
    """Names by topic, from a mapping or a table of two columns, checked against the topics that there are."""
    known = dict.fromkeys(topics)
    if isinstance(names, str | os.PathLike):
        pairs = _read_pairs(names, known)
    elif isinstance(names, Mapping | pd.Series):
        pairs = [(str(topic), str(name)) for topic, name in names.items() if not pd.isna(name)]
    elif names is None:
        pairs = []
    else:
        raise InputError("names must be a dict, such as {'k5_t1': 'B cells'}, or the path of a table with two columns.")
    pairs = list(dict.fromkeys((topic, name) for topic, name in pairs if name))
    if unknown := [topic for topic, _ in pairs if topic not in known]:
        raise InputError(
            f"Names were given to topics that are not in the models: {examples(unknown)}. "
            f"Put each topic's ID first, then its name. The IDs look like {examples(reversed(known))}."
        )
    found = dict(pairs)
    if twice := [topic for topic, name in pairs if found[topic] != name]:
        raise InputError(f"These topics have two names: {examples(twice)}. Keep one for each.")
    return found


def _read_pairs(path: str | os.PathLike[str], known: Mapping[str, None]) -> list[tuple[str, str]]:
    table = read_table(path)
    headings = {str(heading).lower(): heading for heading in table.columns}
    if {"topic", "name"} <= headings.keys():
        table = table[[headings["topic"], headings["name"]]]
    if table.shape[1] != 2:
        raise InputError(
            f"{os.fspath(path)} has {table.shape[1]} column(s). A table of names has two: each topic's ID and its name."
        )
    rows = list(table.itertuples(index=False, name=None))
    # The header is optional, and a mistyped first ID must not pass for one.
    first = str(table.columns[0])
    is_data = first in known or any(map(str.isdigit, first))
    return [tuple(table.columns), *rows] if is_data else rows
