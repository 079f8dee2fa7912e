"""alevin-fry's USA mode: each gene has three columns, for its spliced, unspliced and ambiguous molecules."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from ..parsed import Parsed, Request

# Which thirds of the columns each choice sums. The first is alevin-fry's advice for whole cells, the last for nuclei.
_SUMS = {"spliced+ambiguous": (0, 2), "spliced": (0,), "unspliced": (1,), "ambiguous": (2,), "total": (0, 1, 2)}


def is_usa(labels: pd.Index) -> bool:
    genes = labels[: len(labels) // 3]
    return len(genes) > 0 and labels[len(genes) :].equals((genes + "-U").append(genes + "-A"))


def sum_usa(parsed: Parsed, path: Path, request: Request) -> Parsed:
    n_genes = len(parsed.features) // 3
    chosen = request.choose(_SUMS, next(iter(_SUMS)), "splicing state", path)
    first, *others = (parsed.matrix[:, third * n_genes : (third + 1) * n_genes] for third in _SUMS[chosen])
    return replace(parsed, format="alevin-fry, USA mode", matrix=sum(others, first), features=parsed.features[:n_genes])
