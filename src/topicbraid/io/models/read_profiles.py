"""Read profiles over features: another tool's topics, or a table of cell types' mean expression."""

import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from ..._errors import InputError, examples
from ...features.matching import feature_places
from ...limits import MAX_K
from ...model import topic_ids
from ...model.conversion import non_negative, proportional, unlabelled
from ..files import PathLike, existing, kind_of
from ..known_names import are_features, names_features
from ..table.sheet import read_table
from .model_tables import from_long, table_numbers
from .read_models import read_models

_TOPIC_LABEL = re.compile(r"(?:k\d+_t|k|v|topic|factor|cluster|program|gep)?[ _.-]?\d{1,3}", re.IGNORECASE)
_NAMES_PROFILES = re.compile(r"(?:topic|profile|cluster|cell[ _.]?type)s?", re.IGNORECASE)


def read_profiles(path: PathLike, features: pd.DataFrame | None = None) -> pd.DataFrame:
    """Profiles × features, from a table either way round, or from the one model that a file or folder holds.

    ``features`` are those that the profiles will be compared with. Their labels show which way round a table is.
    """
    path = existing(path)
    if path.is_dir() or kind_of(path) == "hdf5" or _holds_fits(path):
        return _model_topics(path)
    cells = read_table(path)
    long = from_long(cells, path)
    try:
        table = non_negative(table_numbers(cells, path) if long is None else long, "profiles")
    except InputError as error:
        raise InputError(str(error) if path.name in str(error) else f"{path.name}: {error}") from None
    if table.empty:
        raise InputError(f"{path.name} has no numbers. Give a table with a row or a column for each profile.")
    if long is None and _feature_axis(table, str(cells.columns[0]), features, path) == 0:
        table = table.T
    if unlabelled(table.columns):
        raise InputError(f"The features of {path.name} have no labels. Add their IDs or symbols.")
    if unlabelled(table.index):
        table.index = topic_ids(len(table))
    # Two IDs may share a symbol, and a profile's weights add up.
    return table if table.columns.is_unique else table.T.groupby(level=0, sort=False).sum().T


def _holds_fits(path: Path) -> bool:
    if kind_of(path) != "rds":
        return False
    from .r_fits import read_r_fits

    return bool(read_r_fits(path.name, path))


def _model_topics(path: Path) -> pd.DataFrame:
    models = read_models(path)
    if len(models) > 1:
        raise InputError(
            f"{path.name} holds {len(models)} models ({examples(models, 10)}). Name the file of one model's topics."
        )
    (model,) = models.values()
    if model.topics is None:
        raise InputError(f"{path.name} holds memberships, but no topics. Name a table of topics × features.")
    return model.topics


def _feature_axis(table: pd.DataFrame, corner: str, features: pd.DataFrame | None, path: Path) -> int:
    """0 if the features are the rows, and 1 if they are the columns."""
    if features is not None:
        found = [
            (feature_places(features, pd.DataFrame(index=axis.map(str).unique())) >= 0).sum() for axis in table.axes
        ]
        if max(found) > 10 * min(found):
            return found.index(max(found))
    if min(table.shape) <= MAX_K < max(table.shape):
        return table.shape.index(max(table.shape))
    if len(axes := set(_clues(table, corner))) != 1:
        raise InputError(
            f"Cannot tell whether the features of {path.name} are its rows ({examples(table.index)}) or its columns "
            f"({examples(table.columns)}). Put the features in rows, and head their labels 'feature'."
        )
    return axes.pop()


def _clues(table: pd.DataFrame, corner: str) -> Iterator[int]:
    """The axis that each piece of evidence takes for the features."""
    if names_features(corner):
        yield 0
        return
    if _NAMES_PROFILES.fullmatch(corner):
        yield 1
    for axis, labels in enumerate([table.index.map(str).tolist(), table.columns.map(str).tolist()]):
        if are_features(labels):
            yield axis
        elif all(map(_TOPIC_LABEL.fullmatch, labels)):
            yield 1 - axis
    if proportional(table) != proportional(table.T):
        yield int(proportional(table))
