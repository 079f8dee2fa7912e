"""Split text into rows of cells, at the separator that its first lines show."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TypeAlias

from ..._errors import InputError
from .tokeniser import Block, split_block

Row: TypeAlias = tuple[int, list[str]]  # a line's number and its cells

HEAD_ROWS, HEAD_CELLS = 60, 100_000  # how much of a table is looked at to find its layout


class Delimited:
    """Text that comes in runs of whole lines. Each run is read once: by `rows`, or in between by `blocks`."""

    def __init__(self, runs: Iterator[str], path: Path) -> None:
        self.runs, self.path = runs, path
        self.waiting: deque[str] = deque()
        head: list[str] = []
        while len(head) < HEAD_ROWS and (len(head) <= 4 or sum(map(len, head)) <= 2 * HEAD_CELLS):
            if not (run := next(runs, "")):
                break
            self.waiting.append(run)
            head += islice(io.StringIO(run), HEAD_ROWS - len(head))
        self.head, self.separator = head, _separator(head)
        self.n_split = self.n_in_blocks = 0  # lines that were handed to the reader of rows, and that were not
        self.last_of_run = 0  # the line of the latest row, if it ended a run

    def rows(self) -> Iterator[Row]:
        lines = chain.from_iterable(map(self._lines, iter(self._next_run, "")))
        trimmed = map(str.strip, lines) if self.separator == " " else lines
        reader = csv.reader(trimmed, delimiter=self.separator, skipinitialspace=True, strict=True)
        n_read = 0
        try:
            for cells in reader:
                line, n_read = n_read + self.n_in_blocks + 1, reader.line_num
                self.last_of_run = line if n_read == self.n_split else 0
                yield line, cells
        except csv.Error as error:
            raise InputError(
                f"{self.path.name}, line {n_read + self.n_in_blocks + 1}: cannot split this into cells ({error}). "
                "Look there for a stray quote."
            ) from error

    def blocks(self, width: int) -> Iterator[Block]:
        """The regular runs that come next. Call it only after the row on `last_of_run`; `rows` goes on behind them."""
        while run := self._next_run():
            block = split_block(run, self.separator, width, self.n_split + self.n_in_blocks + 1)
            if block is None:
                self.waiting.appendleft(run)
                return
            self.n_in_blocks += len(block.lines)
            yield block

    def _next_run(self) -> str:
        run = self.waiting.popleft() if self.waiting else next(self.runs, "")
        return run if run.endswith("\n") or not run else run + "\n"

    def _lines(self, run: str) -> io.StringIO:
        self.n_split += run.count("\n")
        return io.StringIO(run)


def _separator(head: list[str]) -> str:
    """The mark that splits most lines into equally many cells. Spaces count only where nothing else does."""
    text = re.sub(r'"[^"]*"', "x", "".join(head))
    lines = [line for line in text.split("\n") if line.strip() and not line.startswith(("# ", "```", "sep="))]
    if 2 * sum("\t" in line.strip(" ") for line in lines) >= max(1, len(lines)) and _agreement(lines, "\t"):
        return "\t"
    best = max(";,|", key=lambda mark: _agreement(lines, mark))
    if 2 * sum(best in line for line in lines) >= len(lines):
        return best
    words = Counter(len(line.split()) for line in lines).most_common(1)[0]
    return " " if words[0] > 1 and 2 * words[1] >= len(lines) else ","


def _agreement(lines: list[str], mark: str) -> tuple[int, int] | tuple[()]:
    """How many lines have the mark, and how many of those have it equally often."""
    numbers = Counter(line.count(mark) for line in lines if mark in line)
    return (numbers.total(), max(numbers.values())) if numbers else ()
