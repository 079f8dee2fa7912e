"""Named sets of genes, from GMT or GMX files or a mapping."""

import os
import re
from collections.abc import Iterable, Mapping
from itertools import zip_longest
from pathlib import Path
from typing import Any, TypeAlias

from .._errors import InputError, examples
from .files import PathLike
from .text import read_text

GeneSets: TypeAlias = PathLike | Mapping[str, Iterable[str]] | Iterable[PathLike]


def read_gene_sets(source: GeneSets) -> dict[str, Iterable[str]]:
    """The sets of a mapping, or of one or several GMT or GMX files, by name."""
    if isinstance(source, Mapping):
        if not source:
            raise InputError("The mapping of gene sets is empty. Give it a list of genes for each name.")
        return {str(name): members for name, members in source.items()}
    paths: list[Any] = list(source) if isinstance(source, list | tuple) else [source]
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError("Gene sets must be the path of a GMT file, a list of such paths, or a dict of name to genes.")
    sets: dict[str, Iterable[str]] = {}
    for path in map(Path, paths):
        for name, members in _read_sets(path):
            if set(sets.setdefault(name, members)) != set(members):
                raise InputError(f"{path.name}: two different sets are named {examples([name])}. Rename one.")
    return sets


def _has_row_of_descriptions(lines: list[list[str]]) -> bool:
    """GMX under another name, as a spreadsheet saves it: the second row is all "na" or links."""
    cells = [cell for line in lines[1:2] for cell in line if cell]
    return len(cells) > 1 and all(re.fullmatch(r"(?i)na|https?://.*", cell) for cell in cells)


def _read_sets(path: Path) -> list[tuple[str, list[str]]]:
    """A set is a name, a description and the genes: a line of a GMT file, or a column of a GMX file."""
    lines = [[cell.strip().strip('"') for cell in line.split("\t")] for line in read_text(path).split("\n")]
    is_gmx = ".gmx" in map(str.lower, path.suffixes) or _has_row_of_descriptions(lines)
    sets = []
    for name, *rest in zip_longest(*lines, fillvalue="") if is_gmx else lines:
        # Enrichr's libraries may put a weight after each gene, as in "CD3D,1.0".
        members = [cell.partition(",")[0] for cell in rest[1:] if cell]
        if members and not name.startswith("#"):
            sets.append((name, members))
    if not sets:
        raise InputError(
            f"{path.name} is not a GMT file: no line holds a set's name, a description and its genes, parted by tabs."
        )
    return sets
