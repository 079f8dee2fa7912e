"""R objects saved with saveRDS."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rdata

from .._errors import InputError, examples
from .files import read_bytes, reading


@dataclass
class RMatrix:
    values: Any  # an array, masked where R has NA, or the slots of a dgCMatrix
    row_names: list[str]
    column_names: list[str]


def read_rds(path: Path) -> RMatrix | pd.DataFrame:
    with reading(path), warnings.catch_warnings(action="ignore"):  # about classes that it has no Python type for
        parsed = rdata.parser.parse_data(read_bytes(path), extension=".rds")
        converter = rdata.conversion.SimpleConverter({**rdata.conversion.DEFAULT_CLASS_MAP, "Date": _dates})
        value = converter.convert(parsed)
        attributes = {} if parsed.object.attributes is None else converter.convert(parsed.object.attributes)
        if isinstance(value, pd.DataFrame):
            names = pd.Index(attributes["names"].tolist())
            if not names.is_unique:  # rdata would keep only the last
                raise InputError(f"{path.name} has duplicate column labels: {examples(names[names.duplicated()])}.")
            return value
        found = "".join(attributes.get("class", [])[:1])
        if found == "dgCMatrix":
            return RMatrix(value, *_names(attributes["Dimnames"]))
        if len(attributes.get("dim", ())) == 2:
            values = value.data if hasattr(value, "coords") else value
            return RMatrix(values.reshape(attributes["dim"], order="F"), *_names(attributes.get("dimnames")))
    raise InputError(
        f"{path.name} holds an R {found or 'list or vector'}, not a matrix, a dgCMatrix or a data frame. In R, save "
        "the table itself with saveRDS(): for example counts(x), LayerData(x, 'counts') or as(otu_table(x), 'matrix')."
    )


def _dates(days: Any, _: Any) -> Any:
    return pd.to_datetime(np.ma.filled(np.ma.asarray(days, float), np.nan), unit="D")


def _names(dimnames: Any) -> list[list[str]]:
    both = dimnames.values() if isinstance(dimnames, dict) else dimnames or [None, None]
    return [[] if names is None else list(map(str, names)) for names in both]


def as_frame(table: RMatrix | pd.DataFrame) -> pd.DataFrame:
    if isinstance(table, RMatrix):
        return pd.DataFrame(table.values, table.row_names or None, table.column_names or None)
    return table


def read_frame(path: Path) -> pd.DataFrame:
    """A data frame or a dense matrix."""
    return as_frame(read_rds(path))
