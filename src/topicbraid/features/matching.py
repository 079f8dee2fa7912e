"""The one rule for finding features by name.

A feature goes by its label, its gene ID and its symbol. A name that some feature has exactly finds only that one.
Otherwise letter case, underscores, a rank's prefix and the version of an Ensembl ID are ignored, so that human symbols
find the mouse genes that are spelt alike.
"""

import fnmatch
import re
from collections.abc import Iterable, Mapping
from itertools import product

import numpy as np
import pandas as pd
from scipy import sparse

from .._errors import InputError, examples
from ..labels import are_row_numbers, column_key, made_unique
from .display_names import symbols
from .lineages import bare
from .taxonomy import taxon_names

_ID_COLUMNS = ("ensembl", "geneid", "featureid")


def feature_places(ours: pd.DataFrame, theirs: pd.DataFrame) -> np.ndarray:
    """Each of their features' position among ours, or -1, by the two kinds of name under which the most match."""
    own, other = _name_columns(ours), _name_columns(theirs)
    if len(own) > 1 and len(other) > 1 and are_row_numbers(own[0]) and are_row_numbers(other[0]):
        own, other = own[1:], other[1:]
    if own[0].equals(other[0]):
        return np.arange(len(theirs))
    return max((_one_to_one(*pair) for pair in product(own, other)), key=lambda places: (places >= 0).sum())


def set_matrix(features: pd.DataFrame, sets: Mapping[str, Iterable[str]]) -> sparse.csr_array:
    """Which features (columns) belong to each set (rows), as ones and zeros. A taxon finds all its features."""
    members = [member_names(name, listed) for name, listed in sets.items()]
    rows = np.repeat(np.arange(len(members)), [len(listed) for listed in members])
    codes, names = pd.factorize(np.array([name for listed in members for name in listed], dtype=object))
    exact: dict[str, set[int]] = {}
    for labels in all_names(features):
        for position, label in enumerate(labels.tolist()):
            if isinstance(label, str):
                exact.setdefault(label, set()).add(position)
    loose: dict[str, set[int]] = {}
    for label, places in exact.items():
        loose.setdefault(_loosen(label), set()).update(places)
    found = [exact.get(name) or loose.get(_loosen(name), ()) for name in names]
    columns = np.array([position for places in found for position in places], dtype=np.int64)
    starts = np.cumsum([0, *map(len, found)])
    named = sparse.csr_array((np.ones(len(columns)), columns, starts), shape=(len(names), len(features)))
    listed = sparse.csr_array((np.ones(len(rows)), (rows, codes)), shape=(len(members), len(names)))
    return (listed @ named).sign()


def set_mask(features: pd.DataFrame, name: str, members: Iterable[str]) -> np.ndarray:
    """A mask over ``features`` for one set, given as names or as a mask. A set that finds nothing is an error."""
    if isinstance(members, np.ndarray) and members.dtype == bool and members.shape == (len(features),):
        if members.any():
            return members
        members = []
    names = member_names(name, members)
    mask = set_matrix(features, {name: names}).toarray()[0] > 0
    if not mask.any():
        raise InputError(
            f"No member of the set {name!r} ({examples(names)}) is among the features, whose IDs look like "
            f"{examples(features.index)}. Name features by ID or by symbol."
        )
    return mask


def expand_pattern(features: pd.DataFrame, name: str) -> list[str]:
    """The names that a pattern such as ``Blank-*`` or ``MT-ND?`` stands for. Any other name stands for itself."""
    if "*" not in name and "?" not in name:
        return [name]
    names = {label for labels in all_names(features) for label in labels.tolist() if isinstance(label, str)}
    if name in names:
        return [name]
    pattern = fnmatch.translate(name.replace("[", "[[]"))  # brackets are part of taxa such as [Ruminococcus]
    return list(filter(re.compile(pattern).match, names)) or list(filter(re.compile(pattern, re.I).match, names))


def member_names(name: str, members: Iterable[str]) -> list[str]:
    """The names in one set, which may be a boolean Series indexed by feature."""
    if isinstance(members, str):
        return [members]
    if isinstance(members, pd.Series) and pd.api.types.is_bool_dtype(members):
        members = members.index[members.to_numpy(dtype=bool, na_value=False)]
    if not isinstance(members, Iterable):
        raise InputError(f"The set {name!r} must be a list of feature IDs or symbols, not {members!r}.")
    listed = list(members)
    if any(isinstance(member, bool | np.bool_) for member in listed):
        raise InputError(f"The set {name!r} holds True and False with no labels. Give a Series indexed by feature.")
    return [str(member) for member in listed]


def all_names(features: pd.DataFrame) -> list[pd.Index | pd.Series]:
    """Every column by which features can be named: their own names, and their taxon at each rank."""
    return [*_name_columns(features), *taxon_names(features)]


def _name_columns(features: pd.DataFrame) -> list[pd.Index]:
    """The labels, any gene IDs and the symbols, each once. A feature with no such name keeps its label."""
    labels = pd.Index(features.index.map(str), dtype=object)
    ids = [values for name, values in features.items() if column_key(name).startswith(_ID_COLUMNS)]
    columns = [labels]
    for values in [*ids, symbols(features)]:
        names = pd.Index(np.where(values.isna(), labels, values.astype(str)), dtype=object)
        if not names.equals(labels):
            columns.append(names)
    return columns


def _one_to_one(ours: pd.Index, theirs: pd.Index) -> np.ndarray:
    places = made_unique(ours).get_indexer(made_unique(theirs))
    free, lacking = np.setdiff1d(np.arange(len(ours)), places), places < 0
    if len(free) and lacking.any():
        loose = made_unique(ours[free].map(_loosen)).get_indexer(made_unique(theirs[lacking].map(_loosen)))
        places[lacking] = np.where(loose >= 0, free[loose], -1)
    return places


def _loosen(name: str) -> str:
    name = bare(name).upper().replace("_", " ")
    return name.partition(".")[0] if name.startswith("ENS") else name
