"""Join tables that were made for several models."""

from collections.abc import Hashable, Iterable

import pandas as pd


def stack_by_model(tables: Iterable[tuple[Hashable, pd.DataFrame]]) -> pd.DataFrame:
    """The tables one under another, after a column ``model`` that holds each one's name."""
    models, parts = zip(*tables, strict=True)
    table = pd.concat(parts, ignore_index=True)
    table.insert(0, "model", pd.Index(models).repeat([len(part) for part in parts]))
    return table
