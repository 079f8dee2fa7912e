"""What to call a feature: its gene symbol, and a short label."""

import re

import pandas as pd

from ..labels import column_key
from .taxonomy import feature_ids, known_taxa

SYMBOL_COLUMNS = (
    *("symbol", "symbols", "genesymbol", "genesymbols", "hgncsymbol", "mgisymbol"),
    *("genename", "genenames", "externalgenename", "geneshortname", "featurename"),
)
LONGEST_LABEL, LONGEST_ID = 48, 16


def symbols(features: pd.DataFrame) -> pd.Series:
    """Each feature's gene symbol, or its ID where it has none."""
    given = _given_symbols(features)
    return given.where(given.notna(), feature_ids(features)).rename("symbol")


def feature_labels(features: pd.DataFrame) -> pd.Series:
    """A short label for each feature: its gene symbol, else its lowest known taxon, else its ID. Labels may repeat."""
    labels = _given_symbols(features)
    for names in reversed(known_taxa(features).values()):
        labels = labels.where(labels.notna(), names)
    labels = labels.where(labels.notna(), feature_ids(features))
    return labels.map(_shorten).rename("label")


def short_id(feature: str, position: int) -> str:
    """A feature's ID or, if that is long, as a DNA sequence is, its number in the table."""
    return feature if len(feature) <= LONGEST_ID else f"#{position + 1}"


def _given_symbols(features: pd.DataFrame) -> pd.Series:
    columns = {column_key(name): name for name in features.columns}
    for key in SYMBOL_COLUMNS:
        if key in columns:
            given = features[columns[key]].astype(object).map(str, na_action="ignore").astype(object)
            return given.where(given != "")
    return pd.Series(None, index=features.index, dtype=object)


def _shorten(label: str) -> str:
    if len(label) > 24 and re.fullmatch("[ACGTUN]+", label, re.IGNORECASE):
        return f"{label[:10]}…{label[-10:]}"
    return label if len(label) <= LONGEST_LABEL else label[: LONGEST_LABEL - 1] + "…"
