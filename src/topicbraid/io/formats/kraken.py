"""Reports of Kraken, Kraken 2, KrakenUniq and Bracken, single or combined by KrakenTools' ``combine_kreports.py``.

A report is a tree, shown by indentation. Each taxon has its clade's reads and its own, and only its own are counts.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
from scipy import sparse

from ..._errors import InputError
from ..combine import sample_names
from ..parsed import Parsed, labelled, numbered
from ..table.layout import Table
from ..text import read_lines

_ROW = re.compile(r" *\d+\.\d+(?:\t\d+){2,}\t[-URDKPCOFGS]\d*\t\d+\t")
_PAIRS = re.compile(r"(?:\d{1,15} \d{1,15} )+")
_UNIQ_HEADER = "%\treads\ttaxReads\t"
_ENDINGS = r"(?i)(?:[._-](?:k2?report2?|report|kraken2?|krakenuniq))+$"
_LETTERS = {rank: rank[0] for rank in ("domain", "kingdom", "phylum", "class", "order", "family", "genus", "species")}
_LETTERS |= {letter.upper(): letter for letter in _LETTERS.values()} | {"superkingdom": "d"}


@dataclass
class _Taxon:
    id: str
    name: str
    rank: str
    depth: int
    lineage: str
    reads: np.ndarray  # for each sample, those of the clade and its own
    has_parts: bool = False


def read_report(table: Table) -> Parsed | None:
    head, path = table.first_lines, table.path
    is_uniq = any(line.startswith(_UNIQ_HEADER) for line in head)
    first = next((line for line in head if not line.startswith(("#", "perc\t")) and line.strip()), "")
    if not (is_uniq or _ROW.match(first)):
        return None
    width = first.count("\t") + 1
    # A combined report adds a pair of columns for each sample. Those of --report-minimizer-data are not reads.
    is_combined = not is_uniq and (width > 8 or (width == 8 and any("tot_all" in line for line in head)))
    columns = slice(3, -3) if is_combined else slice(1, 3)
    taxa, rows = [], []
    for taxon, reads in _own_reads(_taxa(path, width, columns, is_uniq)):
        if reads.any():
            taxa.append(taxon)
            rows.append(sparse.csr_array(reads[None]))
    if not taxa:
        raise InputError(f"{path.name} is a Kraken report with no reads. Leave it out.")
    described = {"feature_name": [taxon.name for taxon in taxa], "taxonomy": [taxon.lineage or None for taxon in taxa]}
    features = labelled([taxon.id for taxon in taxa], described)
    names = _combined_names(path, (width - 6) // 2) if is_combined else sample_names([path], _ENDINGS)
    table.request.record.note("Each read of a Kraken report counts once, for the taxon that it was assigned to.")
    return Parsed("Kraken report", sparse.vstack(rows).T.tocsr(), labelled(names), features, "columns")


def _taxa(path: Path, width: int, columns: slice, is_uniq: bool) -> Iterator[_Taxon]:
    ancestors: list[_Taxon] = []
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip() or line.startswith(("#", "perc\t", _UNIQ_HEADER)):
            continue
        cells = line.split("\t")
        if len(cells) != width or not _PAIRS.fullmatch("".join(f"{cell} " for cell in cells[columns])):
            raise InputError(f"{path.name}, line {number}: this is not a row of a Kraken report. Is the file whole?")
        rank, taxid = (cells[-2], cells[-3]) if is_uniq else (cells[-3], cells[-2])
        name, depth = cells[-1].strip(), len(cells[-1]) - len(cells[-1].lstrip(" "))
        ancestors = [
            taxon for taxon in ancestors if taxon.depth < depth and (taxon.rank != rank or rank not in _LETTERS)
        ]
        lineage = ""
        if ancestors:
            lineage, ancestors[-1].has_parts = ancestors[-1].lineage, True
        if rank in _LETTERS:
            lineage = f"{lineage};{_LETTERS[rank]}__{re.sub('^[a-z]__', '', name)}".removeprefix(";")
        ancestors.append(_Taxon(taxid, name, rank, depth, lineage, np.array(cells[columns], np.int64).reshape(-1, 2)))
        yield ancestors[-1]


def _own_reads(taxa: Iterator[_Taxon]) -> Iterator[tuple[_Taxon, np.ndarray]]:
    """A leaf keeps its clade's reads, which differ from its own where a report was cut down to one rank."""
    for taxon, _ in pairwise(chain(taxa, [None])):  # the next row shows whether this one has parts
        assert taxon is not None
        yield taxon, taxon.reads[:, int(taxon.has_parts or taxon.depth == 0)]


def _combined_names(path: Path, n_samples: int) -> list[str]:
    """The script calls its inputs S1, S2, ... unless given names, so then their files name them."""
    files = {}
    for line in read_lines(path):
        if not line.startswith("#"):
            break
        if len(cells := line[1:].split("\t")) == 2:
            files[cells[0]] = Path(cells[1])
    if len(files) != n_samples:
        return numbered(sample_names([path], _ENDINGS)[0], n_samples)
    is_default = list(files) == [f"S{number + 1}" for number in range(n_samples)]
    return sample_names(list(files.values()), _ENDINGS) if is_default else list(files)
