"""A whole table of text, held sparsely, so that its layout can be judged before any cell is taken as a count."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from ...columns.numbers import MISSING, is_number, parse_numbers
from .sheet import Sheet, clean, full_rows
from .tokeniser import Vocabulary

NUMBER, ABSENT, TEXT = range(3)
_BATCH_CELLS = 50_000


@dataclass(frozen=True)
class Grid:
    """Each cell is a position in ``words``. Position 0 is the table's spelling of zero, and is not stored."""

    codes: sparse.csr_array
    words: np.ndarray
    kinds: np.ndarray  # NUMBER, ABSENT or TEXT, for each word
    lines: np.ndarray  # each row's line in the file

    def row(self, at: int) -> list[str]:
        return self.words[self.codes[[at]].toarray().ravel()].tolist()

    def column(self, at: int) -> list[str]:
        return self.words[self.codes[:, [at]].toarray().ravel()].tolist()

    def select(self, rows: np.ndarray | slice, columns: np.ndarray | None = None) -> "Grid":
        codes = self.codes[rows]
        return replace(self, codes=codes if columns is None else codes[:, columns], lines=self.lines[rows])

    def factorize(self, at: int) -> tuple[np.ndarray, list[str]]:
        """A column's distinct texts, in order of appearance, and each row's position among them."""
        positions, codes = pd.factorize(self.codes[:, [at]].toarray().ravel())
        merged, texts = pd.factorize(self.words[codes])  # texts that differed only in padding
        return merged[positions], texts.tolist()

    def numbers(self, codes: sparse.csr_array, doubtful: str = "") -> np.ndarray:
        """The value of each word that these cells use, or NaN. They alone decide what the decimal mark is."""
        used = np.flatnonzero(np.bincount(codes.data, minlength=len(self.words)))
        values = np.zeros(len(self.words))
        values[used] = parse_numbers(self.words[used].tolist(), doubtful)
        return values

    def tally(self, kind: int, axis: int) -> np.ndarray:
        """How many ABSENT or TEXT cells each column (axis 0) or row (axis 1) has."""
        at = np.flatnonzero((self.kinds == kind).take(self.codes.data))
        places = self.codes.indices[at] if axis == 0 else np.searchsorted(self.codes.indptr, at, side="right") - 1
        return np.bincount(places, minlength=self.codes.shape[1 - axis])


def read_grid(sheet: Sheet, path: Path) -> Grid:
    """Every row, with the header first, since it may prove to be data."""
    width, text = len(sheet.header), sheet.text
    rows = full_rows(sheet, path)
    first = [(sheet.line, sheet.header), *islice(rows, 1 + 2000 // width)]
    common = Counter(chain.from_iterable(cells for _, cells in first[1:])).most_common(20)
    vocabulary = Vocabulary(next((word for word, _ in common if _is_zero(word.strip())), "0"), width)
    lines: list[int] = []
    batch: list[str] = []
    for line, cells in chain(first, rows):
        lines.append(line)
        batch += cells
        ends_run = text is not None and line == text.last_of_run
        if ends_run or len(batch) >= _BATCH_CELLS:
            vocabulary.add_cells(batch)
            batch = []
        for block in text.blocks(width) if text and ends_run else ():
            vocabulary.add_block(block)
            lines += block.lines.tolist()
    vocabulary.add_cells(batch)
    words = list(map(clean, vocabulary.codes))
    kinds = np.array([NUMBER if is_number(word) else ABSENT if MISSING.fullmatch(word) else TEXT for word in words])
    return Grid(sparse.vstack(vocabulary.parts, format="csr"), np.array(words, dtype=object), kinds, np.array(lines))


def _is_zero(word: str) -> bool:
    return word.startswith("0") and not word.strip("0.,eE+")
