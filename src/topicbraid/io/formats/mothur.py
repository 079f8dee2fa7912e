"""mothur's .shared file, and its count table in the compressed form. The full form is a plain table."""

import re
from array import array
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
from scipy import sparse

from ..._errors import InputError
from ..parsed import Parsed, labelled
from ..table.counts import tool_counts
from ..table.delimited import Row
from ..table.layout import Table, find_layout
from ..text import read_lines

SHARED = "mothur shared"


def read_shared(table: Table) -> Parsed | None:
    if "daughterlevels" in table.keys:
        raise InputError(
            f"{table.path.name} holds mothur's summary of every rank at once, in which each read is counted many "
            "times. Give the .shared file, with the .cons.taxonomy as taxonomy= (--taxonomy)."
        )
    for start in 0, 1:  # R and pandas put row names in front on saving it again
        keys = table.keys[start : start + 3]
        if keys[:2] == ["label", "group"] and "".join(keys[2:]).startswith("num"):
            rows = _one_label(table, start)
            sheet = replace(table.sheet, header=next(rows)[1], rows=rows, corner_added=False, text=None)
            return tool_counts(find_layout(Table(sheet, table.path, table.request), True, 0), SHARED, "rows")
    return None


def _one_label(table: Table, start: int) -> Iterator[Row]:
    """The file stacks a table for each distance cutoff. Give the chosen one as a plain table."""
    header, path, layer = table.header[start:], table.path, table.request.layer
    labels: dict[str, None] = {}
    for line, whole in table.sheet.rows:
        cells = whole[start:]
        if cells[0] == table.header[start]:
            header = cells
            continue
        if len(cells) < 3 or not cells[2].isdecimal() or len(cells) < 3 + int(cells[2]):
            raise InputError(f"{path.name}, line {line}: there are fewer counts than numOtus. Is the file whole?")
        is_new = cells[0] not in labels
        labels[cells[0]] = None
        if cells[0] == (next(iter(labels)) if layer is None else layer):
            if is_new:
                yield line - 1, ["sample", *header[3 : 3 + int(cells[2])]]
            yield line, [cells[1], *cells[3:]]
    if not labels:
        raise InputError(f"{path.name} has a header but no rows. Export it again.")
    table.request.choose(labels, next(iter(labels)), "mothur label", path)


def read_compressed(table: Table) -> Parsed | None:
    """Comments number the samples, and each sequence has its total and then pairs of a sample's number and count."""
    if not "".join(table.first_lines[:1]).startswith("#Compressed Format"):
        return None
    samples: dict[str, str] = {}
    sequences, pairs, ends = [], array("q"), [0]
    for number, line in enumerate(read_lines(table.path), 1):
        if line.startswith("#"):
            samples |= dict(re.findall(r"(?:^#|\t)(\d+),([^\t]+)", line.rstrip()))
        elif line.strip() and not line.startswith("Representative_Sequence"):
            if not (found := re.fullmatch(r"(\S+)\s+(\d{1,15})((?:\s+\d{1,15},\d{1,15})*)\s*", line)):
                raise _damaged(table, number)
            cells = [cell.split(",") for cell in found[3].split()]
            if sum(int(count) for _, count in cells) != int(found[2]) or any(at not in samples for at, _ in cells):
                raise _damaged(table, number)
            sequences.append(found[1])
            pairs.extend(map(int, chain.from_iterable(cells)))
            ends.append(len(pairs) // 2)
    numbers = np.array(list(map(int, samples)))
    order = np.argsort(numbers)
    columns = order[np.searchsorted(numbers, pairs[::2], sorter=order)]
    matrix = sparse.csr_array((np.array(pairs[1::2]), columns, ends), shape=(len(sequences), len(samples)))
    return Parsed("mothur count table", matrix.T.tocsr(), labelled(samples.values()), labelled(sequences), "columns")


def _damaged(table: Table, line: int) -> InputError:
    return InputError(
        f"{table.path.name}, line {line}: the pairs of sample and count do not add up to the total. Is the file "
        "whole? In mothur, count.seqs(count=..., compress=f) writes the full table."
    )
