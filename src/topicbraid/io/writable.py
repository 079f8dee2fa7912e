"""Make what `read` returns writable by anndata, which knows only some types of text column."""

from contextlib import suppress

import pandas as pd

from ..labels import as_categories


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
    return as_categories(column)
