"""Turn a table whose layout is settled into a matrix of counts, with tables of its samples and features."""

import numpy as np
import pandas as pd
from scipy import sparse

from ..._errors import InputError, examples
from ...labels import column_key
from ..combine import source_name
from ..metadata import typed_table
from ..parsed import Parsed, labelled, numbered
from .grid import ABSENT, NUMBER, TEXT, Grid
from .layout import Axis, Layout, Table

_UNNAMED_SAMPLE = ("", "x", "v2", "count", "counts", "reads", "readcount", "abundance", "value")


def tool_counts(layout: Layout, tool: str, side: str = "columns", **options: bool) -> Parsed:
    """The counts in a named tool's table. Only a total, added by hand, is taken out besides what the tool declared."""
    for axis in (layout.rows, layout.columns) if side == "columns" else ():
        if axis.counts.sum() > 1:
            layout.set_aside(axis, [label.lower() in ("total", "sum") for label in axis.labels], "totals")
    return read_counts(layout, tool, side, **options)


def read_counts(layout: Layout, name: str, side: str, estimated: bool = False, blank_is_zero: bool = False) -> Parsed:
    table, (samples, features) = layout.table, layout.axes(side)
    for axis, other in (samples, "features"), (features, "samples"):
        if names := [name for name in axis.names(axis.describes) if name]:
            table.request.record.note(f"These {axis.kind}s describe the {other}, not counts: {examples(names, 10)}.")
    if not (layout.rows.counts.any() and layout.columns.counts.any()):
        raise InputError(
            f"{table.path.name} has no counts: its {'columns' if layout.rows.counts.any() else 'rows'} hold other "
            "things. If it describes samples or features, give it as metadata= (--metadata) or taxonomy= (--taxonomy)."
        )
    rows = layout.grid.select(np.flatnonzero(layout.rows.counts))
    matrix = read_numbers(table, rows, np.flatnonzero(layout.columns.counts), estimated, blank_is_zero)
    _complete_labels(layout, samples)
    described = _described(layout, samples, "sample"), _described(layout, features, "feature")
    return Parsed(name, matrix if side == "rows" else matrix.T.tocsr(), *described, side, estimated=estimated)


def read_numbers(
    table: Table, rows: Grid, columns: np.ndarray, estimated: bool = False, blank_is_zero: bool = False
) -> sparse.csr_array:
    """These columns of the rows, or an error that gives the place of the first cell that is not a number."""
    codes = rows.codes[:, columns]
    doubtful = "" if table.request.estimated or estimated else {";": ".,", ",": ""}.get(table.sheet.separator, ".")
    try:
        values = rows.numbers(codes, doubtful)
    except InputError as doubt:
        message = f"In {table.path.name}, {doubt} If they are decimals, pass estimated=True (--estimated)."
        raise InputError(message) from None
    if blank_is_zero:
        values[rows.kinds == ABSENT] = 0
    if (failed := np.isnan(values)).any():
        raise InputError(_not_a_number(table, rows, codes, columns, failed[codes.data]))
    if (np.isfinite(values) & (values == np.rint(values))).all() and abs(values).max() < 2**31:
        values = values.astype(np.int32)
    matrix = sparse.csr_array((values[codes.data], codes.indices, codes.indptr), shape=codes.shape)
    matrix.eliminate_zeros()
    return matrix


def _not_a_number(table: Table, rows: Grid, codes: sparse.csr_array, columns: np.ndarray, failed: np.ndarray) -> str:
    at = int(failed.argmax())
    row, column, code = np.searchsorted(codes.indptr, at, side="right") - 1, columns[codes.indices[at]], codes.data[at]
    place = f"{table.path.name}, line {rows.lines[row]}, column {column + 1} ({examples([table.header[column]])})"
    word = examples([rows.words[code]])
    more = f" There are {failed.sum():,} such cells." if failed.sum() > 1 else ""
    otherwise = "If the row or column is not counts, name it with annotations= (--annotation)."
    if rows.kinds[code] == TEXT:
        return f"{place}: {word} is not a number.{more} Correct it. {otherwise}"
    if rows.kinds[code] == NUMBER:
        return f"{place}: {word} has another decimal mark than other cells.{more} Write all numbers one way."
    return (
        f"{place}: the count is missing ({word if rows.words[code] else 'empty'}).{more} "
        f"Put 0 where nothing was counted, and check that the file is whole. {otherwise}"
    )


def _complete_labels(layout: Layout, samples: Axis) -> None:
    path = layout.table.path
    for axis in layout.rows, layout.columns:
        positions = np.flatnonzero(axis.counts)
        if axis is samples and len(positions) == 1 and column_key(axis.labels[positions[0]]) in _UNNAMED_SAMPLE:
            axis.labels[positions[0]] = source_name(path)
        elif not axis.labelled:
            stem = source_name(path) if axis is samples else "feature"
            for at, label in zip(positions, numbered(stem, len(positions)), strict=True):
                axis.labels[at] = label
        elif blank := [at for at in positions.tolist() if not axis.labels[at]]:
            place = f"line {layout.grid.lines[blank[0]]}" if axis is layout.rows else f"column {blank[0] + 1}"
            raise InputError(f"{path.name}, {place}: these numbers have no label. Give them one, or remove them.")


def _described(layout: Layout, axis: Axis, kind: str) -> pd.DataFrame:
    """An axis's labels, with what the other axis's descriptions say of each."""
    other, read = (layout.columns, layout.grid.column) if axis is layout.rows else (layout.rows, layout.grid.row)
    positions = np.flatnonzero(other.describes).tolist()
    cells = np.array([read(at) for at in positions], dtype=object).reshape(len(positions), len(axis.labels))
    # htseq-count's --additional-attr writes gene names second, with no heading.
    names = [other.labels[at] or ("symbol" if at == 1 and not other.labelled else "") for at in positions]
    texts = pd.DataFrame(cells.T[axis.counts], labelled(axis.names(axis.counts)).index, names, dtype=object)
    return typed_table(texts, layout.table.sheet.separator, layout.table.request.record, kind)
