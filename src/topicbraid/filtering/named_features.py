"""The features that a user names: one by one, by a pattern, in a list file, or as a built-in set."""

import os
import re
from collections.abc import Iterable, Mapping
from itertools import zip_longest
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from .._errors import InputError, examples
from ..counts.record import Record
from ..features.display_names import symbols
from ..features.matching import expand_pattern, member_names, set_matrix
from ..features.technical import technical_sets
from ..io.text import read_text
from ..labels import as_list

FeatureNames: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def named_features(features: pd.DataFrame, given: Any, option: str, record: Record) -> np.ndarray:
    """A mask of the features named. Naming none of them is an error."""
    items = [given] if isinstance(given, pd.Series) else as_list(given)
    names = []
    for item in items:
        if isinstance(item, os.PathLike):
            names += _read_list(Path(item), features)
            record.remember_inputs([Path(item)])
        else:
            names += member_names(option, item if isinstance(item, pd.Series) else [item])
    sets = {name: expand_pattern(features, name) for name in names}
    found = set_matrix(features, sets)
    if not found.nnz:
        raise InputError(
            f"No feature has an ID, symbol or taxon named in {option} ({examples(names)}). "
            f"The features look like {examples(symbols(features))}."
        )
    if absent := [name for name, size in zip(sets, found.sum(axis=1), strict=True) if not size]:
        record.warn(f"{len(absent):,} of the names in {option} match no feature: {examples(absent)}.")
    return found.sum(axis=0) > 0


def named_sets(features: pd.DataFrame, sets: Any, record: Record) -> dict[str, np.ndarray]:
    """A mask for each of the user's own sets, or of the built-in sets named."""
    if isinstance(sets, Mapping):
        return {name: named_features(features, members, f"the set {name}", record) for name, members in sets.items()}
    if not (names := [str(name).lower().replace("hemo", "haemo") for name in as_list(sets)]):
        return {}
    known = technical_sets(features)
    for name in names:
        if name not in known:
            raise InputError(f"drop_sets: there is no set {name!r}. The built-in sets are {examples(known, 10)}.")
        if not known[name].any():
            record.warn(f"No {name} genes were found by symbol among features such as {examples(symbols(features))}.")
    return {name: known[name] for name in names}


def _read_list(path: Path, features: pd.DataFrame) -> list[str]:
    """A name a line or, where the file is a table, the column that names the most features."""
    lines = [line for line in read_text(path).splitlines() if line.strip() and not line.startswith("#")]
    rows = [re.split("[\t,;]", line) for line in lines]
    candidates = [lines, *(rows if len(rows) == 1 else zip_longest(*rows, fillvalue=""))]
    columns = [[name for cell in cells if (name := cell.strip().strip('"'))] for cells in candidates]
    found = set_matrix(features, {str(at): names for at, names in enumerate(columns)})
    return columns[int(found.sum(axis=1).argmax())]
