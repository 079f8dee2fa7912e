"""Split many rows of text at once with NumPy, and store each cell as the code of its text in a sparse matrix.

Most cells of a count table are zero, and the rest are short and repeat, so few need a Python string of their own.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import count

import numpy as np
import pandas as pd
from scipy import sparse

_SHORT = 8  # a cell of up to 8 bytes is packed into one 64-bit integer
_FIRST_BYTES = np.array([256**size - 1 for size in range(_SHORT + 1)], "<u8")
_NEWLINE, _SPACE, _QUOTE, _DELETE = b'\n "\x7f'


@dataclass
class Block:
    text: bytes
    starts: np.ndarray  # of the cells, row after row
    sizes: np.ndarray
    lines: np.ndarray


def split_block(run: str, separator: str, width: int, first_line: int) -> Block | None:
    """None unless every line is a row of data with ``width`` cells, and quotes only enclose whole, plain cells."""
    if width < 2 or separator + " " in run:  # such spaces are not part of a cell
        return None
    text = run.encode() + bytes(_SHORT)
    data = np.frombuffer(text, np.uint8)
    is_newline = data == _NEWLINE
    ends, n_rows = np.flatnonzero(is_newline | (data == ord(separator))), np.count_nonzero(is_newline)
    if len(ends) != n_rows * width or not is_newline[ends[width - 1 :: width]].all():
        return None
    starts = np.append(0, ends[:-1] + 1)
    sizes = ends - starts
    if separator == " " and not (sizes.all() and run.replace("\n", "").isprintable()):  # nor are blanks around a line
        return None
    if '"' in run:
        quoted = np.flatnonzero(data[starts] == _QUOTE)
        closed = (data[ends[quoted] - 1] == _QUOTE) & (sizes[quoted] > 1)
        if not closed.all() or 2 * len(quoted) != np.count_nonzero(data == _QUOTE):
            return None
        starts[quoted] += 1
        sizes[quoted] -= 2
    # Blank rows and comments have nothing in their second cell, nor in their last.
    first_bytes = [np.where(sizes[at::width], data[starts[at::width]], 0) for at in (1, width - 1)]
    if not np.any([(first > _SPACE) & (first < _DELETE) for first in first_bytes], axis=0).all():
        return None
    return Block(text, starts, sizes, np.arange(first_line, first_line + n_rows))


class Vocabulary:
    """Gives each distinct text a code, so that it is parsed once. ``zero`` gets the code 0, which takes no room."""

    def __init__(self, zero: str, width: int) -> None:
        self.width = width
        self.codes: dict[str, int] = defaultdict(count(1).__next__, {zero: 0})
        self.parts: list[sparse.csr_array] = []

    def add_cells(self, cells: list[str]) -> None:
        self.parts.append(sparse.csr_array(self._coded(cells).reshape(-1, self.width)))

    def add_block(self, block: Block) -> None:
        text, is_long = block.text, block.sizes > _SHORT
        from_every_byte = np.ndarray(len(text) - _SHORT + 1, "<u8", text, strides=(1,))
        positions, packed = pd.factorize(from_every_byte[block.starts] & _FIRST_BYTES[block.sizes * ~is_long])
        codes = self._coded(list(map(bytes.decode, packed.astype("<u8").view("S8").tolist())))[positions]
        spans = zip(block.starts[is_long].tolist(), block.sizes[is_long].tolist(), strict=True)
        codes[is_long] = self._coded([text[start : start + size].decode() for start, size in spans])
        self.parts.append(sparse.csr_array(codes.reshape(-1, self.width)))

    def _coded(self, cells: list[str]) -> np.ndarray:
        return np.fromiter(map(self.codes.__getitem__, cells), np.int32, len(cells))
