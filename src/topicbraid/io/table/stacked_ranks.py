"""Refuse a table that lists clades and also their parts, and so counts each read more than once."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from ..._errors import InputError, examples
from ..known_names import are_features
from ..parsed import Parsed

_RANKS = ("domain", "kingdom", "phylum", "class", "order", "family", "genus", "species")
_DEPTHS = {name: depth for depth, rank in enumerate(_RANKS) for name in (rank, rank[0])} | {"superkingdom": 0}
_REMEDY = "Topic models need raw counts at one rank, so that each read is counted once."


def refuse_stacked_ranks(parsed: Parsed, path: Path, by_rank_column: bool) -> None:
    unit = "relative abundances, not counts, at" if (parsed.matrix.data[:10_000] % 1).any() else "counts at"
    labels, sums = parsed.features.index.tolist(), parsed.matrix.sum(axis=0)
    if pair := _clade_and_part(labels, sums):
        raise InputError(f"{path.name} holds {unit} several ranks at once: {pair[0]!r} includes {pair[1]!r}. {_REMEDY}")
    for name, column in parsed.features.select_dtypes(exclude="number").items() if by_rank_column else ():
        if _are_stacked(column, parsed.matrix) and not are_features(labels):
            raise InputError(
                f"{path.name} holds {unit} several ranks at once: its column {name!r} has "
                f"{examples(column.dropna().unique())}, and each rank's total includes the next. {_REMEDY} Keep one "
                "rank's rows, or if no read is in two rows, pass annotations=[] (--all-counts)."
            )


def _clade_and_part(labels: list[str], sums: np.ndarray) -> tuple[str, str] | None:
    """Where the labels are lineages, as in MetaPhlAn's tables and Kraken's in that style."""
    if not any("|" in label or ";" in label for label in labels[:50]):
        return None
    position = {label: at for at, label in enumerate(labels)}
    parents = np.array([position.get(re.sub(r"[|;][^|;]*$", "", label), at) for at, label in enumerate(labels)])
    children = np.flatnonzero(parents != np.arange(len(labels)))
    parts = np.bincount(parents[children], sums[children], len(labels))
    if 2 * len(children) >= len(labels) and (parts <= 1.01 * sums).all():
        return labels[parents[children[0]]], labels[children[0]]
    return None


def _are_stacked(column: pd.Series, matrix: sparse.csr_array) -> bool:
    """Whether the column names ranks, and in every sample a rank has no fewer reads than the one below it."""
    names = column.astype(str).str.lower()
    may_be_letters = re.search("rank|lvl|level", str(column.name), re.IGNORECASE)
    depths = names.map(_DEPTHS).where(names.str.len() > (0 if may_be_letters else 1))
    present = sorted(set(depths.dropna()) - {_DEPTHS["kingdom"]})  # most bacteria have no kingdom
    if len(present) < 2 or 3 * depths.count() < len(depths):
        return False
    totals = np.array([matrix @ (depths == depth).to_numpy(float) for depth in present])
    return bool((totals[1:] <= 1.1 * totals[:-1]).all())  # some clades skip a rank
