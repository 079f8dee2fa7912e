"""Make what `read` returns writable by anndata, which knows neither dates nor every type of text column."""

from contextlib import suppress
from typing import Any

import h5py
import pandas as pd
import zarr
from anndata._io.specs import _REGISTRY
from anndata.experimental import IOSpec


def writable(table: pd.DataFrame) -> pd.DataFrame:
    """The table with plain text labels, and each column in a type that h5ad can hold."""
    table = table.set_axis(table.index.astype(object))
    for at, (_, column) in enumerate(table.items()):
        table.isetitem(at, _writable_column(column))
    return table


def with_dates(table: pd.DataFrame) -> pd.DataFrame:
    """Turn ordered categories of ISO dates, which is how dates are written, back into dates."""
    table = table.copy(deep=False)
    for name, column in table.select_dtypes("category").items():
        if column.cat.ordered and column.cat.categories.astype(str).str.match(r"\d{4}-\d\d-\d\d").all():
            with suppress(ValueError):
                table[name] = pd.to_datetime(column.astype(object), format="ISO8601")
    return table


def _writable_column(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = column.cat.categories
        return (
            column if levels.dtype.kind in "biuf" else column.cat.rename_categories(levels.astype(str).astype(object))
        )
    if not pd.api.types.is_string_dtype(column.dtype):
        return column
    column = column.astype(object)
    match pd.api.types.infer_dtype(column):
        case "date" | "datetime":
            return pd.to_datetime(column)
        case "boolean":
            return column.astype("boolean")
        case "integer" | "floating" | "mixed-integer-float" | "integer-na":
            return pd.to_numeric(column)
        case "string" if not column.hasnans:
            return column
    return _as_categories(column)


def _as_categories(column: pd.Series, ordered: bool = False) -> pd.Series:
    """h5ad stores text with gaps in no other way."""
    texts = column.astype(str).astype(object).where(column.notna())
    return texts.astype(pd.CategoricalDtype(pd.Index(sorted(texts.dropna().unique()), dtype=object), ordered))


def _write_dates(group: Any, key: str, dates: Any, *, _writer: Any, dataset_kwargs: Any) -> None:
    _writer.write_elem(group, key, _as_categories(pd.Series(dates), ordered=True).array, dataset_kwargs=dataset_kwargs)


# Dates stay dates in memory, and are written as ordered categories of ISO text, which any reader of h5ad can open.
# This fills a gap in anndata's registry, so copies and subsets can be written too, and replaces no writer of its own.
if pd.arrays.DatetimeArray not in _REGISTRY.write_specs:
    for _store in h5py.Group, zarr.Group:
        _REGISTRY.register_write(_store, pd.arrays.DatetimeArray, IOSpec("categorical", "0.2.0"))(_write_dates)
