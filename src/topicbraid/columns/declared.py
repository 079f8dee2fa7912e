"""The types that a user, or a QIIME 2 metadata file, declares for columns."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import pandas as pd

from .._errors import InputError, examples
from ..counts.record import Record
from ..labels import level_name, levels, sample_column
from .kinds import is_numeric
from .parsing import as_numbers

_Q2_MISSING = {
    "INSDC:missing": re.compile("|not applicable|missing|not collected|not provided|restricted access"),
    "blank": re.compile(""),
    "no-missing": re.compile(""),
}


@dataclass(frozen=True)
class Declared:
    """Columns by name: "categorical" or "numeric", and the pattern of their missing values."""

    types: dict[str, str] = field(default_factory=dict)
    missing: dict[str, re.Pattern[str]] = field(default_factory=dict)

    @classmethod
    def by_user(cls, categorical: Iterable[str], numeric: Iterable[str]) -> "Declared":
        types = dict.fromkeys(categorical, "categorical")
        if both := [name for name in numeric if _key(name) in map(_key, types)]:
            raise InputError(f"{examples(both)} is declared both categorical and numeric. Choose one.")
        return cls(types | dict.fromkeys(numeric, "numeric"))

    def with_directives(self, table: pd.DataFrame) -> "Declared":
        """Add a table's ``#q2:types`` and ``#q2:missing`` rows, found in its index. The user's word comes first."""
        types, missing = {}, {}
        for label, row in table[table.index.str.lower().isin(["#q2:types", "#q2:missing"])].iterrows():
            for name, value in row[row != ""].items():
                if label.lower() == "#q2:types" and value.lower() in ("categorical", "numeric"):
                    types[name] = value.lower()
                elif label.lower() == "#q2:missing" and value in _Q2_MISSING:
                    missing[name] = _Q2_MISSING[value]
                else:
                    raise InputError(f"QIIME 2 has no {label} of {value!r} (column {name!r}). Correct or empty it.")
        ours = {_key(name): kind for name, kind in self.types.items()}
        return Declared(types | {name: ours[_key(name)] for name in table if _key(name) in ours}, missing)

    def apply(self, samples: pd.DataFrame, record: Record) -> pd.DataFrame:
        """Convert the columns, wherever they came from, and keep the record's list of numeric ones up to date."""
        samples = samples.copy()
        for wanted, kind in self.types.items():
            column = sample_column(samples, wanted, f"{kind}= (--{kind})")
            if kind == "numeric":
                record.numeric.append(str(column.name))
                if not is_numeric(column):
                    texts = column.astype(object).map(level_name, na_action="ignore").fillna("")
                    samples[column.name] = column.astype(int) if column.dtype == bool else as_numbers(texts, "\t")
            elif not isinstance(column.dtype, pd.CategoricalDtype):
                samples[column.name] = pd.Categorical.from_codes(*levels(column))
        record.numeric = [name for name in samples if name in record.numeric and is_numeric(samples[name])]
        return samples


def _key(name: str) -> str:
    return name.strip().casefold()
