"""Find the features that a user names, by ID or by symbol."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from scipy import sparse

from .._errors import InputError, examples
from .taxonomy import symbols


def set_matrix(features: pd.DataFrame, sets: Mapping[str, Iterable[str]]) -> sparse.csr_array:
    """Which features (columns) belong to each set (rows), as ones and zeros.

    A name is an ID, a symbol or an Ensembl ID of any version. Letter case counts only where a feature has the name
    exactly, so that a list of human symbols also finds the mouse genes that are spelt alike.
    """
    members = [_names(name, listed) for name, listed in sets.items()]
    rows = np.repeat(np.arange(len(members)), [len(listed) for listed in members])
    codes, names = pd.factorize(np.array([name for listed in members for name in listed], dtype=object))
    exact: dict[str, set[int]] = {}
    loose: dict[str, set[int]] = {}
    ensembl = [features[column] for column in features if str(column).lower().startswith(("ensembl", "gene_id"))]
    for labels in features.index, symbols(features), *ensembl:
        for position, label in enumerate(labels.tolist()):
            if isinstance(label, str):
                exact.setdefault(label, set()).add(position)
                loose.setdefault(_loosen(label), set()).add(position)
    found = [exact.get(name) or loose.get(_loosen(name), ()) for name in names]
    columns = np.array([position for places in found for position in places], dtype=np.int64)
    starts = np.cumsum([0, *map(len, found)])
    named = sparse.csr_array((np.ones(len(columns)), columns, starts), shape=(len(names), len(features)))
    listed = sparse.csr_array((np.ones(len(rows)), (rows, codes)), shape=(len(members), len(names)))
    return (listed @ named).sign()


def set_mask(features: pd.DataFrame, name: str, members: Iterable[str]) -> np.ndarray:
    """A mask over ``features`` for one set, given as names or as a mask. A set that finds nothing is an error."""
    if (
        isinstance(members, np.ndarray)
        and members.dtype == bool
        and members.shape == (len(features),)
        and members.any()
    ):
        return members
    names = _names(name, members)
    mask = set_matrix(features, {name: names}).toarray()[0] > 0
    if not mask.any():
        raise InputError(
            f"No member of the set {name!r} ({examples(names)}) is among the features, whose IDs look like "
            f"{examples(features.index)}. Name features by ID or by symbol."
        )
    return mask


def _names(name: str, members: Iterable[str]) -> list[str]:
    if isinstance(members, str):
        return [members]
    if isinstance(members, pd.Series) and members.dtype == bool:
        members = members.index[members]
    if not isinstance(members, Iterable):
        raise InputError(f"The set {name!r} must be a list of feature IDs or symbols, not {members!r}.")
    return [str(member) for member in members]


def _loosen(name: str) -> str:
    name = name.strip().upper()
    return name.partition(".")[0] if name.startswith("ENS") else name
