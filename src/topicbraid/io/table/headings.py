"""Find a count table's labels: whether its first row names the columns, and which column names the rows."""

import re
from itertools import takewhile
from pathlib import Path

import numpy as np

from ..._errors import InputError, examples
from ...columns.numbers import MISSING, is_number
from ...features.display_names import SYMBOL_COLUMNS
from ...features.taxonomy import LINEAGE_COLUMNS
from ...labels import column_key
from ..known_names import (
    are_barcodes,
    are_features,
    is_row_counter,
    is_summary,
    names_ids,
    names_row_numbers,
    without_numbering,
)
from ..parsed import Request
from .grid import TEXT, Grid

_DESCRIPTIONS = LINEAGE_COLUMNS + SYMBOL_COLUMNS
_ID_LIKE = re.compile(r".*(?:id|name|number|label)|no|nr|subject|patient|donor|mouse|site|plot|station|group")


def has_header(grid: Grid, path: Path, request: Request) -> bool:
    """Samples may be named 1, 2, 3, so a first row of numbers is not yet a row of counts."""
    corner, *names = first = grid.row(0)
    is_text = 2 * grid.select(slice(1, None)).tally(TEXT, 0) > len(grid.lines) - 1
    names = [name for name, text in zip(names, is_text[1:], strict=True) if name and not text]
    if not names or not all(is_number(name) or MISSING.fullmatch(name) for name in names):
        return True
    if not corner or names_ids(corner) or _padded(names) or not all(map(is_number, names)):
        return True
    labels = grid.column(0)[1:]
    if len(names) == 1 or any(map(is_summary, [corner, *labels[-6:]])):
        return False
    if len(set(names)) < len(names) or _alike(corner, labels) or are_features([corner]):
        return False
    if _ID_LIKE.fullmatch(column_key(corner)) or are_features(labels) or request.lists(names):
        return True
    raise InputError(
        f"{path.name}, line {grid.lines[0]}: cannot tell whether {examples(first, 4)} is a header or a row of counts. "
        "If it is the header, empty its first cell or write id there; if not, add a header."
    )


def label_column(
    header: list[str], body: Grid, is_text: np.ndarray, behind: int, path: Path, request: Request
) -> int | None:
    """The column of row labels, or None if the rows have none. The first ``behind`` columns may be row numbers."""
    first = body.column(0)
    candidates = {*np.flatnonzero(is_text).tolist(), 0 if is_text[0] else len(header) - 1}
    named = [at for at in sorted(candidates) if at and names_ids(header[at])]
    unique = [at for at in named if _distinct(body.column(at))]
    ids = [at for at in unique if column_key(header[at]) not in _DESCRIPTIONS]
    are_not_ids = first[0] in "01" or behind in ids or (behind in unique and "1" in first)
    if 0 < behind < len(header) - 1 and are_not_ids:
        second = body.column(behind)
        if names_ids(header[behind]) or are_features(second) or are_barcodes(second):
            return behind
        if is_text[behind] and request.lists(second) and not request.lists(first):
            return behind
    if (not header[0] or names_ids(header[0])) and column_key(header[0]) not in _DESCRIPTIONS:
        return 0 if all(first) else next((at for at in ids if all(body.column(at))), 0)  # some genes have no symbol
    if is_text[0] or names_ids(header[0]):
        return ids[0] if ids else unique[0] if unique and not _distinct(first) else 0
    if _ID_LIKE.fullmatch(column_key(header[0])) and not (ids and ids[0] == len(header) - 1):
        return 0
    if ids:
        return ids[0]
    if _padded(first):
        return 0
    if not _distinct(first) or _alike(header[0], header[1:]) or are_features(header[:1]) or request.lists(header[:1]):
        return next(iter(unique or np.flatnonzero(is_text).tolist()), None)
    if request.lists(first):
        return 0
    raise InputError(
        f"{path.name}: cannot tell whether the first column ({header[0]!r}: {examples(first)}) holds labels or counts. "
        "If labels, empty its heading or write id there; if counts, add a column of labels."
    )


def n_row_counters(header: list[str], body: Grid) -> int:
    """A table gains one in front each time that it is read and saved again."""
    named = takewhile(names_row_numbers, header[:4])
    return sum(takewhile(bool, (is_row_counter(name, body.column(at)) for at, name in enumerate(named))))


def _distinct(cells: list[str]) -> bool:
    return len(set(cells)) == len(cells)


def _padded(cells: list[str]) -> bool:
    return any(re.match(r"0\d", cell) for cell in cells)


def _alike(label: str, others: list[str]) -> bool:
    """Whether the label differs from most of the others only in its digits."""
    stem, *stems = map(without_numbering, [label, *others[:200]])
    return 2 * stems.count(stem) > len(stems)
