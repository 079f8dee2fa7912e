"""Topic models inside an R object: fastTopics' and topicmodels' fits, and lists of them such as alto's."""

import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rdata

from ..files import read_bytes, reading

Fit = tuple[str, str, pd.DataFrame, pd.DataFrame]  # its name, R's word for its memberships, and its two tables

_PARTS = [("L", "F"), ("gamma", "beta"), ("topics", "terms")]  # fastTopics, alto, and topicmodels' posterior()


def read_r_fits(name: str, path: Path) -> list[Fit]:
    with reading(path), warnings.catch_warnings(action="ignore"):  # about classes that it has no Python type for
        return list(_fits(name, rdata.conversion.convert(rdata.parser.parse_data(read_bytes(path), extension=".rds"))))


def _fits(name: str, value: Any) -> Iterator[Fit]:
    if hasattr(value, "gamma") and hasattr(value, "beta") and not isinstance(value, pd.DataFrame):
        # topicmodels keeps its labels in slots of their own.
        memberships, topics = pd.DataFrame(value.gamma), pd.DataFrame(value.beta)
        if np.shape(value.documents) == (len(memberships),):
            memberships.index = value.documents
        if np.shape(value.terms) == (topics.shape[1],):
            topics.columns = value.terms
        yield name, "gamma", memberships, topics
    elif isinstance(value, Mapping | list):
        parts = value if isinstance(value, Mapping) else dict(enumerate(value, 1))
        for first, second in _PARTS:
            if all(getattr(parts.get(key), "ndim", 0) == 2 for key in (first, second)):
                yield name, first, _table(parts[first]), _table(parts[second])
                return
        for key, part in parts.items():
            yield from _fits(f"{name}_{key}", part)


def _table(matrix: Any) -> pd.DataFrame:
    """rdata gives a matrix with dimnames as an xarray."""
    table = matrix.to_pandas() if hasattr(matrix, "to_pandas") else pd.DataFrame(matrix)
    return table.rename_axis(index=None, columns=None)
