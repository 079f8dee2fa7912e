"""What the report says of samples that were left out: how many and why, never which.

A report gets passed on, and a sample may have been left out because its donor withdrew consent.
"""

import re
from collections.abc import Iterable

import pandas as pd

from .._errors import examples
from ..filtering.conditions import CONDITION
from ..results import Results

_CONDITION = re.compile(f"not {CONDITION.pattern}")  # as `filter_counts` records one
_UNMET = {"=": "not", "==": "not", "<": "not below", "<=": "not at most", ">": "not above", ">=": "not at least"}
_REASONS = {"not chosen by where": "not selected", "named in drop_features": "removed by name"}

_REPEATS_THE_TABLE = re.compile(r"Set aside [\d,]+ samples? ")
_UNMATCHED_ROWS = re.compile(r"(matched no sample of the counts): .*")  # of the metadata; they are not in the table
_EMPTIED_LIST = re.compile(r": …(?:, (?:…|\.\.\.))*(?=\.)")


def set_aside_counts(results: Results) -> pd.DataFrame:
    """A row for each kind of thing that was left out and each reason: ``kind``, ``reason`` in words, and ``count``."""
    groups = _set_aside(results).groupby(["kind", "reason"], sort=False, observed=True)["label"]
    rows = [(kind, _in_words(reason, labels), len(labels)) for (kind, reason), labels in groups]
    return pd.DataFrame(rows, columns=["kind", "reason", "count"])


def without_sample_ids(sentences: Iterable[str], results: Results) -> list[str]:
    """Notes or warnings, less the IDs of the samples that were left out, which may also be in the names of files."""
    kept = [_UNMATCHED_ROWS.sub(r"\1.", sentence) for sentence in sentences if not _REPEATS_THE_TABLE.match(sentence)]
    table, text = _set_aside(results), " ".join(kept)
    labels = table.loc[table["kind"] == "sample", "label"].tolist()
    # A quick first cut, as there may be millions. Quoting shortens a long ID, and may put in a backslash.
    candidates = labels if "\\" in text else [label for label in labels if label[:30] in text]
    for label in sorted(candidates, key=len, reverse=True):
        if (quoted := examples([label])) in text or label in text:
            # A bare number is more likely a count than an ID, unless it starts a file's name.
            after = r"(?=[._][a-zA-Z])" if re.fullmatch(r"[\d.,]+", label) else r"(?![^\W_])"
            mention = re.compile(rf"{re.escape(quoted)}|(?<![^\W_]){re.escape(label)}{after}")
            kept = [mention.sub("…", sentence) for sentence in kept]
    return list(dict.fromkeys(_EMPTIED_LIST.sub("", sentence) for sentence in kept))


def _set_aside(results: Results) -> pd.DataFrame:
    return results.tables.get("set_aside", pd.DataFrame(columns=["kind", "label", "reason"]))


def _in_words(reason: str, labels: pd.Series) -> str:
    """Turn "not subject!=F" into "subject is F"."""
    if not (condition := _CONDITION.fullmatch(reason)):
        return _REASONS.get(reason, reason)
    column, sign, value = condition.groups()
    values = [part.strip() for part in value.split(",")]
    if sign != "!=":
        return f"{column} is {_UNMET[sign]} {' or '.join(values)}"
    if labels.isin([value, *values]).any():  # the condition lists the samples themselves
        return f"excluded by {column}"
    return f"{column} is {' or '.join(values)}"
