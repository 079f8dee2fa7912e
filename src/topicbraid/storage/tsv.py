"""Tables as tab-separated text that a spreadsheet will not run."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

# Text that already has apostrophes before a formula gains one more, so that removing one always restores it.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*(?![+-]\d+\.?\d*\Z)[=+\-@])")
_DOUBTFUL_START = re.compile(r"\0['\s=+\-@]")
_NEEDS_QUOTES = '\t\r\n"'
_CELLS_AT_A_TIME = 200_000


def guard(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unguard(text: str) -> str:
    """Undo `guard`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def table_text(frame: pd.DataFrame) -> str:
    """The table without its index, with every number in full. A missing value is an empty cell."""
    return "".join(table_pieces(frame))


def matrix_pieces(matrix: pd.DataFrame, corner: str) -> Iterator[str]:
    """Memberships or topics with their labels, to 8 digits: past the precision of a fit, and twice as quick as all."""
    return table_pieces(matrix.reset_index(names=corner, allow_duplicates=True), "%.8g")


def write_pieces(path: Path, pieces: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(pieces)


def table_pieces(frame: pd.DataFrame, float_format: str = "%r") -> Iterator[str]:
    """`table_text`, some rows at a time. One ``%`` for a whole row is several times faster than ``to_csv``."""
    yield "\t".join(_cell(name) for name in frame.columns) + "\n"
    step = max(1, _CELLS_AT_A_TIME // max(1, frame.shape[1]))
    for start in range(0, len(frame), step):
        columns = [_column(column, float_format) for _, column in frame.iloc[start : start + step].items()]
        formats, cells = zip(*columns, strict=True)
        yield "".join(map(("\t".join(formats) + "\n").__mod__, zip(*cells, strict=True)))


def _column(column: pd.Series, float_format: str) -> tuple[str, list[object]]:
    """The column's ``%`` format and its values."""
    if column.dtype.kind in "biuf" and not column.hasnans:
        return float_format if column.dtype.kind == "f" else "%s", column.tolist()
    values = column.tolist()
    if set(map(type, values)) == {str} and _is_plain("\0".join(["", *values])):
        return "%s", values
    return "%s", ["" if absent else _cell(value) for value, absent in zip(values, column.isna(), strict=True)]


def _is_plain(joined: str) -> bool:
    """Whether `_cell` would change none of these cells. One look at them all is ten times quicker than one at each."""
    return not any(mark in joined for mark in _NEEDS_QUOTES) and not _DOUBTFUL_START.search(joined)


def _cell(value: object) -> str:
    if isinstance(value, int | float):
        return str(value)
    text = guard(str(value))
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in _NEEDS_QUOTES) else text
