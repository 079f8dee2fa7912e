"""A table's labels, and which of its rows and columns hold numbers."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, takewhile
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..._errors import InputError, examples
from ...counts.record import Record
from ...labels import column_key
from ..known_names import names_ids
from ..parsed import Request
from .grid import ABSENT, TEXT, Grid, read_grid
from .headings import has_header, label_column, n_row_counters
from .sheet import Sheet

_FOOTNOTE = re.compile(r"[*†‡]|(?:notes?|source|abbreviations)\b", re.IGNORECASE)


@dataclass
class Table:
    """An open table, and what was asked of it."""

    sheet: Sheet
    path: Path
    request: Request

    @property
    def header(self) -> list[str]:
        return self.sheet.header

    @property
    def first_lines(self) -> list[str]:
        """As they are in the file, if it is text."""
        return self.sheet.text.head if self.sheet.text else []

    @cached_property
    def keys(self) -> list[str]:
        return list(map(column_key, self.header))

    @cached_property
    def grid(self) -> Grid:
        """Every cell, those of the header too. This uses up the sheet's rows."""
        return read_grid(self.sheet, self.path)

    @cached_property
    def body(self) -> Grid:
        if len(self.grid.lines) == 1:
            raise InputError(f"{self.path.name} has a header ({examples(self.header)}) but no rows of counts.")
        return self.grid.select(slice(1, None))

    def has(self, *keys: str) -> bool:
        return all(key in self.keys for key in keys)

    def find(self, *keys: str) -> list[int]:
        """The positions of those of these columns that it has."""
        return [self.keys.index(key) for key in keys if key in self.keys]


@dataclass
class Axis:
    """The rows or the columns. Each is a line of counts, or a description of the other axis, or is left out."""

    kind: str
    labels: list[str]
    labelled: bool
    counts: np.ndarray
    describes: np.ndarray
    by_user: np.ndarray = field(init=False)  # named in annotations=

    def names(self, mask: np.ndarray) -> list[str]:
        return list(compress(self.labels, mask.tobytes()))

    def mark_descriptions(self, mask: ArrayLike) -> None:
        self.describes |= self.counts & mask
        self.counts &= ~self.describes

    def declare(self, counts: dict[int, str], describes: Iterable[int] = ()) -> None:
        """Keep only these lines of counts, under these labels, and these descriptions besides any that are text."""
        positions = np.arange(len(self.labels))
        self.mark_descriptions(np.isin(positions, list(describes)))
        self.counts = np.isin(positions, list(counts)) & ~self.by_user
        self.describes &= ~self.counts
        self.labels = [counts.get(at, label) for at, label in enumerate(self.labels)]


@dataclass
class Layout:
    table: Table
    grid: Grid  # without the header
    rows: Axis
    columns: Axis
    corner: str  # the heading of the row labels

    def axes(self, side: str) -> tuple[Axis, Axis]:
        """The samples and the features, if the samples are on this side."""
        return (self.rows, self.columns) if side == "rows" else (self.columns, self.rows)

    def set_aside(self, axis: Axis, mask: ArrayLike, reason: str) -> None:
        found = axis.counts & mask
        self.table.request.record.set_aside(axis.kind, axis.names(found), reason)
        axis.counts &= ~found


def find_layout(table: Table, headed: bool | None = None, labels: int | list[str] | None = None) -> Layout:
    """A format may declare whether it has a header, and the column of row labels or the labels themselves."""
    sheet, path, request = table.sheet, table.path, table.request
    headed = has_header(table.grid, path, request) if headed is None else headed
    header = list(sheet.header) if headed else [""] * len(sheet.header)
    grid = table.body if headed else table.grid
    n_rows = len(grid.lines)
    texts, absent = grid.tally(TEXT, 0), grid.tally(ABSENT, 0)
    is_text = texts > n_rows - texts - absent
    used = (absent < n_rows) | np.array([bool(name) for name in header])
    at = _label_column(table, grid, headed, is_text, used) if labels is None else labels
    if isinstance(at, int):
        used[at] = False
    columns = Axis("column", header, headed, used & ~is_text, used & is_text)
    if not columns.counts.any():
        raise InputError(
            f"{path.name} has no column of counts: line {sheet.line} is {examples(sheet.header, 5)}, and line "
            f"{grid.lines[0]} is {examples(grid.row(0), 5)}. Check that this is the count table, with one separator."
        )
    _mark_named(columns, request)
    names = grid.column(at) if isinstance(at, int) else at or [""] * n_rows
    rows, corner = _rows(grid, names, at is not None, columns, request.record)
    _mark_named(rows, request)
    if isinstance(at, int):
        _refuse_unaligned(grid, rows, columns, at, path)
        corner = corner or header[at]
    return Layout(table, grid, rows, columns, corner)


def _label_column(table: Table, grid: Grid, headed: bool, is_text: np.ndarray, used: np.ndarray) -> int | None:
    """The column of row labels, if there is one. Columns of row numbers are marked as not ``used``."""
    sheet, path, header = table.sheet, table.path, table.header
    if not headed:
        if not is_text[0] and len(header) > 2:
            raise InputError(
                f"{path.name} starts with numbers ({examples(header, 4)}), and has no header or row labels to say "
                "what they are. Add a header and a first column of labels; if it has both, empty the corner cell."
            )
        return 0
    n_counters = n_row_counters(header, grid)
    at = label_column(header, grid, is_text, n_counters, path, table.request)
    if sheet.corner_added and at == 0 and names_ids(header[1]) and not is_text[1]:
        raise InputError(
            f"{path.name}: the header on line {sheet.line} starts with {header[1]!r}, but has one cell fewer than "
            "the rows below it. Name every column."
        )
    if at == n_counters:
        used[:at] = False
    # Away from the labels, X1 with small counts is more likely a sample.
    elif at and n_counters and header[0] != "X1" and len(set(grid.column(0))) == len(grid.lines):
        used[0] = False
    return at


def _mark_named(axis: Axis, request: Request) -> None:
    """Take out the lines that the user named as annotations."""
    named = set(request.annotations or ()).intersection(axis.labels)
    axis.by_user = np.array([label in named for label in axis.labels], dtype=bool)
    axis.mark_descriptions(axis.by_user)
    request.annotated.update(named)


def at_edges(marked: np.ndarray) -> np.ndarray:
    """The marks in an unbroken run from the first line, or from the last."""
    return np.minimum.accumulate(marked) | np.minimum.accumulate(marked[::-1])[::-1]


def _refuse_unaligned(grid: Grid, rows: Axis, columns: Axis, at: int, path: Path) -> None:
    """Tables pasted side by side each bring their labels, and may have them in another order."""
    heading = columns.labels[at]
    for other in np.flatnonzero(columns.describes).tolist():
        if heading and re.fullmatch(rf"{re.escape(heading)}(?:\.+\d+)?", columns.labels[other]):
            cells = np.array(grid.column(other), dtype=object)
            differing = np.flatnonzero((cells != rows.labels) & rows.counts)
            if len(differing) and not set(cells[differing]).isdisjoint(rows.labels):
                row = differing[0]
                raise InputError(
                    f"{path.name}, line {grid.lines[row]}: column {at + 1} has {rows.labels[row]!r}, but column "
                    f"{other + 1} has {cells[row]!r} under the same heading. If these are tables side by side, their "
                    "rows do not line up: give each as a file of its own."
                )


def _rows(grid: Grid, labels: list[str], labelled: bool, columns: Axis, record: Record) -> tuple[Axis, str]:
    """The rows, and their heading if it has a row of its own. Text above or below the counts describes the columns."""
    numbers = grid.select(slice(None), np.flatnonzero(columns.counts))
    texts, absent = numbers.tally(TEXT, 1), numbers.tally(ABSENT, 1)
    no_numbers = texts + absent == columns.counts.sum()
    nameless = no_numbers & labelled & (np.array(labels, dtype=object) == "")
    # Below a header of several rows, pandas gives the index's name a row. The corner cell then names the columns.
    words = takewhile(lambda at: not re.search(r"\d", labels[at]), range(min(4, len(labels))))
    heading = next((at for at in words if absent[at] == columns.counts.sum() and names_ids(labels[at])), None)
    # A last label with no values may be a file cut short, so a footnote needs a gap above it or its usual start.
    for at in np.flatnonzero(np.minimum.accumulate(absent[::-1] == columns.counts.sum())[::-1] & ~nameless).tolist():
        if at and (grid.lines[at] > grid.lines[at - 1] + 1 or _FOOTNOTE.match(labels[at])):
            record.note(f"Lines below the table were skipped: {examples(labels[at:])}.")
            nameless[at:] = True
            break
    describes = at_edges(no_numbers) & (texts > 1) & ~nameless
    if heading is not None:
        describes[:heading], nameless[heading] = ~nameless[:heading], True
    return Axis("row", labels, labelled, ~describes & ~nameless, describes), "" if heading is None else labels[heading]
