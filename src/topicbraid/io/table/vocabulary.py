"""Number the distinct texts of a table, so that each is judged once and zeros take no room."""

from collections import defaultdict
from itertools import count

import numpy as np
import pandas as pd
from scipy import sparse

from ..formats.arrays import nonzeros
from .tokeniser import Block, unpack


class Vocabulary:
    """Takes a table's rows in order. ``zero`` gets the code 0."""

    def __init__(self, zero: str, width: int) -> None:
        self.zero, self.width = zero, width
        self.codes: dict[str, int] = defaultdict(count(1).__next__, {zero: 0})
        self.parts: list[sparse.csr_array] = []
        # The short cells of blocks stay numbers until the end. Their codes are negative, and count into these.
        self.keys, self.n_keys = [np.empty(0, np.uint64)], 0

    def add_cells(self, cells: list[str]) -> None:
        self.parts.append(nonzeros(self._coded(cells).reshape(-1, self.width)))

    def add_block(self, block: Block) -> None:
        short, long = block.other_than(self.zero)
        positions, distinct = pd.factorize(block.packed(short))
        codes = np.zeros(len(block.starts), np.int32)
        codes[short], codes[long] = ~(self.n_keys + positions), self._coded(block.cells(long))
        self.keys.append(distinct)
        self.n_keys += len(distinct)
        self.parts.append(nonzeros(codes.reshape(-1, self.width)))

    def finish(self) -> tuple[sparse.csr_array, list[str]]:
        """Each cell's code, and each code's text. A text may have two codes."""
        positions, distinct = pd.factorize(np.concatenate(self.keys))
        final = np.append(np.arange(len(self.codes)), len(self.codes) + positions[::-1]).astype(np.int32)
        for part in self.parts:
            part.data = final[part.data]
        return sparse.vstack(self.parts, format="csr"), [*self.codes, *unpack(distinct)]

    def _coded(self, cells: list[str]) -> np.ndarray:
        return np.fromiter(map(self.codes.__getitem__, cells), np.int32, len(cells))
