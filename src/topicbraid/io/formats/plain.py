"""Counts in a table of text or a workbook."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from ..._errors import InputError, examples
from ...columns.numbers import parse_numbers
from ...counts.record import Record
from ...features.taxonomy import column_key
from ..combine import source_name
from ..files import kind_of
from ..metadata import typed_table
from ..parsed import Parsed, Request, labelled, numbered
from ..table.extras import mark_extras, refuse_metadata, refuse_stacked_ranks, unnamed_total
from ..table.fractions import mark_fractional_lines
from ..table.grid import NUMBER, TEXT, Grid
from ..table.layout import Axis, Layout, find_layout
from ..table.orientation import orient
from ..table.sheet import Sheet, open_sheet
from ..table.tools import STAR, Tool, as_mothur_shared, find_tool, one_mothur_label

_UNNAMED_SAMPLE = ("", "x", "v2", "count", "counts", "reads", "readcount", "abundance", "value")


def read_plain(path: Path, request: Request) -> Parsed:
    sheet = open_sheet(path, request.layer)
    if shared := as_mothur_shared(sheet):
        sheet, request = one_mothur_label(shared, path, request), replace(request, layer=None, samples_in="rows")
        return replace(read_sheet(sheet, path, request, only_counts=True), format="mothur shared")
    return read_sheet(sheet, path, replace(request, layer=None) if kind_of(path) == "xlsx" else request)


def read_sheet(sheet: Sheet, path: Path, request: Request, only_counts: bool = False) -> Parsed:
    record = request.record
    record.notes += sheet.notes
    layout = find_layout(sheet, path, request)
    rows, columns = layout.rows, layout.columns
    tool = find_tool(columns.labels, rows.labels, path, request)
    if tool is None or tool.name != STAR:
        request.refuse_layer(path)
    if tool is None:
        candidates = columns.names(columns.counts & columns.labelled)
        alone = columns.counts.sum() == 1
        side = orient(
            rows.names(rows.counts & rows.labelled),
            candidates,
            layout.corner,
            path,
            request,
            "columns" if alone else None,
        )
    else:
        side = "columns"
        _keep_tool_columns(columns, tool)
    samples, features = (rows, columns) if side == "rows" else (columns, rows)
    if not only_counts:
        mark_extras(layout, samples, features, path, request)
        refuse_metadata(features, path, request)

    estimated = tool is not None and tool.estimated
    doubtful = "" if request.estimated or estimated else {";": ".,", ",": ""}.get(sheet.separator, ".")
    matrix = _numbers(layout, doubtful, path)
    expects_whole = not (only_counts or estimated or request.estimated)
    if expects_whole and matrix.dtype.kind == "f" and mark_fractional_lines(matrix, layout, samples, path, request):
        matrix = _numbers(layout, doubtful, path)
    matrix = matrix if only_counts else _without_totals(matrix, layout, request)
    _complete_labels(layout, samples, path)
    sample_table, feature_table = (
        _described(layout, axis, kind, sheet.separator, record)
        for axis, kind in ((samples, "sample"), (features, "feature"))
    )
    matrix = matrix if side == "rows" else matrix.T.tocsr()
    refuse_stacked_ranks(matrix, feature_table.index.tolist(), path)
    maybe_long = len(sample_table) == 1 and len(feature_table.columns) and not tool
    too_few = len(feature_table) - 1 if maybe_long else len(feature_table) // 2
    if not feature_table.index.is_unique and feature_table.index.nunique() <= too_few:
        repeated = feature_table.index[feature_table.index.duplicated()].unique()
        raise InputError(
            f"{path.name} has duplicate feature labels ({examples(repeated)}). If it has a row for each pair of "
            "sample and feature, pivot it; else give each feature its own label."
        )
    return Parsed(tool.name if tool else "table", matrix, sample_table, feature_table, side, estimated=estimated)


def _keep_tool_columns(columns: Axis, tool: Tool) -> None:
    if tool.samples:
        chosen = np.isin(np.arange(len(columns.labels)), list(tool.samples))
        columns.mark_descriptions(~chosen)
        columns.describes[tool.dropped] = False
        columns.labels = [tool.samples.get(at, label) for at, label in enumerate(columns.labels)]


def _numbers(layout: Layout, doubtful: str, path: Path) -> sparse.csr_array:
    grid = layout.grid.select(np.flatnonzero(layout.rows.counts), np.flatnonzero(layout.columns.counts))
    codes = grid.codes
    if 0 in codes.shape:
        raise InputError(
            f"{path.name} has no counts: its {'rows' if codes.shape[1] else 'columns'} hold other things. "
            "If it describes samples or features, give it as metadata= (--metadata) or taxonomy= (--taxonomy)."
        )
    used = np.flatnonzero(np.bincount(codes.data, minlength=len(grid.words)))
    values = np.zeros(len(grid.words))
    try:
        values[used] = parse_numbers(grid.words[used].tolist(), doubtful)
    except InputError as doubt:
        raise InputError(f"In {path.name}, {doubt} If they are decimals, pass estimated=True (--estimated).") from None
    if (failed := np.isnan(values)).any():
        raise InputError(_not_a_number(layout, grid, failed[codes.data], path))
    if (np.isfinite(values) & (values == np.rint(values))).all() and abs(values).max() < 2**31:
        values = values.astype(np.int32)
    matrix = sparse.csr_array((values[codes.data], codes.indices, codes.indptr), shape=codes.shape)
    matrix.eliminate_zeros()
    return matrix


def _not_a_number(layout: Layout, grid: Grid, failed: np.ndarray, path: Path) -> str:
    at = int(failed.argmax())
    row, code = np.searchsorted(grid.codes.indptr, at, side="right") - 1, grid.codes.data[at]
    column = np.flatnonzero(layout.columns.counts)[grid.codes.indices[at]]
    place = f"{path.name}, line {grid.lines[row]}, column {column + 1} ({examples([layout.columns.labels[column]])})"
    word = examples([grid.words[code]])
    more = f" There are {failed.sum():,} such cells." if failed.sum() > 1 else ""
    if grid.kinds[code] == TEXT:
        return f"{place}: {word} is not a number.{more} Correct it, or remove what is not counts."
    if grid.kinds[code] == NUMBER:
        return f"{place}: {word} has another decimal mark than other cells.{more} Write all numbers one way."
    return (
        f"{place}: the count is missing ({word if grid.words[code] else 'empty'}).{more} "
        "Put 0 where nothing was counted, and check that the file is whole."
    )


def _without_totals(matrix: sparse.csr_array, layout: Layout, request: Request) -> sparse.csr_array:
    for number, axis in enumerate([layout.rows, layout.columns]):
        positions = np.flatnonzero(axis.counts)
        label = axis.labels[positions[-1]]
        if axis.labelled and unnamed_total(matrix, label, number) and not (label and request.lists([label])):
            request.record.set_aside(axis.kind, [label], f"the sum of the other {axis.kind}s")
            axis.counts[positions[-1]] = False
            matrix = matrix[:-1] if number == 0 else matrix[:, :-1]
    return matrix


def _complete_labels(layout: Layout, samples: Axis, path: Path) -> None:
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


def _described(layout: Layout, axis: Axis, kind: str, separator: str, record: Record) -> pd.DataFrame:
    """An axis's labels, with what the other axis's descriptions say of each."""
    other, read = (layout.columns, layout.grid.column) if axis is layout.rows else (layout.rows, layout.grid.row)
    positions = np.flatnonzero(other.describes).tolist()
    cells = np.array([read(at) for at in positions], dtype=object).reshape(len(positions), len(axis.labels))
    # htseq-count's --additional-attr writes gene names second, with no heading.
    names = [other.labels[at] or ("symbol" if at == 1 and not other.labelled else "") for at in positions]
    texts = pd.DataFrame(cells.T[axis.counts], labelled(axis.names(axis.counts)).index, names, dtype=object)
    return typed_table(texts, separator, record, kind)
