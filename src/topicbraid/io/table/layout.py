"""A table's labels, and which of its rows and columns hold numbers."""

import re
from dataclasses import dataclass
from itertools import compress, takewhile
from pathlib import Path

import numpy as np

from ..._errors import InputError, examples
from ...counts.record import Record
from ..known_names import names_ids
from ..parsed import Request
from .grid import ABSENT, TEXT, Grid, read_grid
from .headings import has_header, label_column, n_row_counters
from .sheet import Sheet
from .tools import is_summary

_FOOTNOTE = re.compile(r"[*†‡]|(?:notes?|source|abbreviations)\b", re.IGNORECASE)


@dataclass
class Axis:
    """The rows or the columns. Each is a line of counts, or a description of the other axis, or is left out."""

    kind: str
    labels: list[str]
    labelled: bool
    counts: np.ndarray
    describes: np.ndarray

    def names(self, mask: np.ndarray) -> list[str]:
        return list(compress(self.labels, mask.tobytes()))

    def mark_descriptions(self, mask: np.ndarray) -> None:
        self.describes |= self.counts & mask
        self.counts &= ~mask


@dataclass
class Layout:
    grid: Grid  # without the header
    rows: Axis
    columns: Axis
    corner: str  # the heading of the row labels


def find_layout(sheet: Sheet, path: Path, request: Request) -> Layout:
    grid = read_grid(sheet, path)
    headed = has_header(grid, path, request)
    header = list(sheet.header) if headed else [""] * len(sheet.header)
    grid = grid.select(slice(int(headed), None))
    n_rows = len(grid.lines)
    if not n_rows:
        raise InputError(f"{path.name} has a header ({examples(header)}) but no rows of counts. Export it again.")
    texts, absent = grid.tally(TEXT, 0), grid.tally(ABSENT, 0)
    is_text = texts > n_rows - texts - absent
    if not headed and not is_text[0] and len(header) > 2 and not any(map(is_summary, grid.column(0)[-6:])):
        raise InputError(
            f"{path.name} starts with numbers ({examples(sheet.header, 4)}), and has no header or row labels to say "
            "what they are. Add a header and a first column of labels; if it has both, empty the corner cell."
        )
    n_counters = n_row_counters(header, grid) if headed else 0
    at = label_column(header, grid, is_text, n_counters, path, request) if headed else 0
    if sheet.corner_added and at == 0 and names_ids(header[1]) and not is_text[1]:
        raise InputError(
            f"{path.name}: the header on line {sheet.line} starts with {header[1]!r}, but has one cell fewer than "
            "the rows below it. Name every column."
        )
    used = (absent < n_rows) | np.array([bool(name) for name in header])
    if at is not None:
        used[at] = False
        if at == n_counters:
            used[:at] = False
        # Away from the labels, X1 with small counts is more likely a sample.
        elif at and n_counters and header[0] != "X1" and len(set(grid.column(0))) == n_rows:
            used[0] = False
    columns = Axis("column", header, headed, used & ~is_text, used & is_text)
    if not columns.counts.any():
        raise InputError(
            f"{path.name} has no column of counts: line {sheet.line} is {examples(sheet.header, 5)}, and line "
            f"{grid.lines[0]} is {examples(grid.row(0), 5)}. Check that this is the count table, with one separator."
        )
    labels = [""] * n_rows if at is None else grid.column(at)
    rows, own_heading = _rows(grid, labels, at is not None, columns, request.record)
    if at is None:
        return Layout(grid, rows, columns, "")
    _refuse_unaligned(grid, rows, columns, at, path)
    return Layout(grid, rows, columns, own_heading or header[at])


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
