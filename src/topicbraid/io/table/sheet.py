"""Any table as a header and rows of text: delimited text, a workbook, an R object or a QIIME 2 taxonomy."""

import datetime
import re
import unicodedata
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, compress, count, islice
from operator import countOf
from pathlib import Path
from typing import Any

import pandas as pd

from ..._errors import InputError, examples
from ...storage.tsv import unguard
from ..files import PathLike, existing, kind_of, open_zip, read_artifact, reading
from ..known_names import names_ids
from ..text import read_runs
from .delimited import HEAD_CELLS, HEAD_ROWS, Delimited, Row

_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|\0+\Z|[\u200b\ufeff]")


@dataclass
class Sheet:
    """``header`` is the first row below any title. Whether it names the columns is for the caller to judge."""

    header: list[str]
    line: int
    rows: Iterator[Row]
    separator: str  # empty where numbers were stored as numbers
    corner_added: bool  # R's write.table leaves out the corner cell
    notes: list[str] = field(default_factory=list)
    text: Delimited | None = None  # where the rows come from, if they come unchanged


def clean(cell: str) -> str:
    visible = cell if cell.isprintable() else _INVISIBLE.sub("", cell)
    return unguard(unicodedata.normalize("NFC", visible).strip())


def read_table(path: PathLike) -> pd.DataFrame:
    """Read a table as people save them: any usual separator, gzipped, .xlsx, .rds, with a title or empty rows.

    Every cell is text, and an empty one is ``""``. The header gives the columns, and the name of a blank or absent
    corner is ``""``. ``attrs`` holds the ``separator`` and ``notes`` on what was skipped.
    """
    path = existing(path)
    with reading(path):
        sheet = open_sheet(path)
        rows = [list(map(clean, cells)) for _, cells in full_rows(sheet, path)]
    table = pd.DataFrame(rows, columns=pd.Index(sheet.header, dtype=object), dtype=object)
    table = table.loc[:, (table.columns != "") | (table != "").any().to_numpy()]
    table.attrs = {"separator": sheet.separator, "notes": sheet.notes}
    return table


def open_sheet(path: Path, name: str | None = None) -> Sheet:
    """Open a table. ``name`` picks a workbook's sheet."""
    kind = kind_of(path)
    notes: list[str] = []
    if kind == "xlsx":
        return find_header(_workbook(path, name, notes), path, notes)
    if kind == "rds":
        from ..rds import read_frame

        return frame_sheet(read_frame(path), path)
    if kind not in ("text", "qza"):
        raise InputError(f"{path.name} is not a table of rows and columns. Give CSV, TSV or .xlsx.")
    runs = read_runs(path) if kind == "text" else iter([read_artifact(path, "taxonomy.tsv", "a taxonomy").decode()])
    text = Delimited(runs, path)
    return find_header(text.rows(), path, notes, text)


def frame_sheet(table: pd.DataFrame, path: Path) -> Sheet:
    """A data frame as R's write.csv would write it."""
    values = table.astype(object).where(table.notna(), None).itertuples(name=None)
    rows = ([cell_text(value) for value in row] for row in chain([("", *table.columns)], values))
    return find_header(enumerate(rows, 1), path, [])


def find_header(rows: Iterator[Row], path: Path, notes: list[str], text: Delimited | None = None) -> Sheet:
    separator = text.separator if text else ""
    head: list[Row] = []
    for row in rows:
        if not _is_blank(row[1]):
            head.append(row)
            if len(head) == HEAD_ROWS or (len(head) > 4 and sum(len(cells) for _, cells in head) > HEAD_CELLS):
                break
    if not head:
        raise InputError(f"{path.name} is empty. Export the table again.")
    if margin := _margin([cells for _, cells in head]):
        head = [(line, cells[margin:] if any(cells[margin:]) else cells) for line, cells in head]
        rows = ((line, cells[margin:] or [""]) for line, cells in rows)
    filled = [len(cells) - countOf(map(str.strip, cells), "") for _, cells in head]
    start = 0
    while start + 1 < len(head) and _is_title(head[start][1], head[start + 1][1], filled[start], max(filled[start:])):
        start += 1
    if titles := [" ".join(cells).strip() for _, cells in head[:start] if not _is_remark(cells[0])]:
        notes.append(f"Lines above the header of {path.name} were skipped: {examples(titles)}.")
    line, header = head[start]
    body = [row for row in head[start + 1 :] if not _is_comment(row[1])]
    corner_added = bool(separator) and _lacks_corner(header, [cells for _, cells in body])
    if not separator:  # a workbook leaves out the empty cells that end a row
        header = header + [""] * (max(len(cells) for _, cells in head[start:]) - len(header))
    rest = chain(body, (row for row in rows if not (_is_blank(row[1]) or _is_comment(row[1]))))
    header = [""] * corner_added + list(map(clean, header))
    return Sheet(header, line, rest, separator, corner_added, notes, None if margin else text)


def full_rows(sheet: Sheet, path: Path) -> Iterator[Row]:
    """The rows, each as wide as the header."""
    width = len(sheet.header)
    for line, cells in sheet.rows:
        if len(cells) != width:
            if not _is_blank(cells[width:]):
                raise InputError(
                    f"{path.name}, line {line}: there are more cells than the {width} of the header on line "
                    f"{sheet.line}. Name every column, and put quotes around text that contains the separator."
                )
            cells = cells[:width] + [""] * (width - len(cells))
        yield line, cells


def _margin(head: list[list[str]]) -> int:
    """How many columns to the left of the table are empty, but for titles."""
    filled = (list(islice(compress(count(), map(str.strip, cells)), 2)) for cells in head)
    return min((positions[0] for positions in filled if len(positions) > 1), default=0)


def _is_blank(cells: list[str]) -> bool:
    return not any(map(str.strip, cells))


def _is_remark(cell: str) -> bool:
    return cell.startswith(("#", "```", "sep="))


def _is_comment(cells: list[str]) -> bool:
    return _is_remark(cells[0]) and not any(cells[1:])


def _is_title(cells: list[str], below: list[str], filled: int, widest: int) -> bool:
    if _is_comment(cells):
        return widest > 1 or not names_ids(cells[0])
    if names_ids(cells[0]) and (filled > 2 or not names_ids(below[0])) and (filled > 1 or widest <= 2):
        return False
    numbers_below = any(cell.replace(".", "").strip().isdigit() for cell in below[1:])
    if cells[0].startswith("# ") and not (numbers_below and filled == len(below) and not names_ids(below[0])):
        return True  # else it is a header, such as HUMAnN's
    if names_ids(below[0]) and any(below[1:]) and not numbers_below:
        return True
    if below[0].strip() and len(cells) == len(below) - 1 == filled:
        return False
    if filled > 2 and 2 * filled > widest:
        return False
    return max(at for at, cell in enumerate(cells) if cell.strip()) + 1 < widest


def _lacks_corner(header: list[str], body: list[list[str]]) -> bool:
    longer = [cells for cells in body if len(cells) == len(header) + 1]
    only_a_trailing_separator = bool(header[-1].strip()) and not any(cells[-1].strip() for cells in longer)
    return bool(header[0].strip()) and 2 * len(longer) > len(body) and not only_a_trailing_separator


def _workbook(path: Path, name: str | None, notes: list[str]) -> Iterator[Row]:
    import openpyxl

    with open_zip(path), reading(path), path.open("rb") as stream:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions that it does not keep
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        sheets = {sheet.title: sheet for sheet in book.worksheets if sheet.sheet_state == "visible"}
        if name is not None and name not in sheets:
            raise InputError(f"{path.name} has no sheet {name!r}. Sheets found: {examples(sheets, 20)}.")
        for sheet in sheets.values():
            sheet.reset_dimensions()  # some programs declare a wrong size
        widths = {title: _width(sheet) for title, sheet in sheets.items()}
        used = sorted(filter(widths.get, sheets), key=lambda title: widths[title] == 1)  # cover sheets last
        if name is None and len(used) > 1:
            notes.append(f"The sheet {used[0]!r} of {path.name} was read, and not {examples(used[1:], 10)}.")
        for title in used[:1] if name is None else [name]:
            for line, values in enumerate(sheets[title].values, 1):
                yield line, [cell_text(value) for value in values]


def _width(sheet: Any) -> int:
    return max((len(row) - row.count(None) for row in islice(sheet.values, HEAD_ROWS)), default=0)


def cell_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return "" if value is None else str(value)
