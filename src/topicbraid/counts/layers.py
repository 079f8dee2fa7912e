"""Find which of an AnnData's matrices holds the counts, in memory or in a file."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from .row_sources import canonical

RUNS = 16  # places from which values are sampled


def find_counts(matrices: Mapping[str, Any], estimated: bool) -> str:
    """The name of the first with whole numbers among X, a layer called counts and raw; failing those, mostly whole."""
    named = [name for name in matrices if name.lower() == "counts"]
    candidates = [name for name in ["X", *named, "raw"] if name in matrices] or list(matrices)[:1]
    if len(candidates) == 1:
        return candidates[0]
    shares = {name: _whole_share(matrices[name]) for name in candidates}
    if estimated and shares[candidates[0]] >= 0:
        # Fractional values are expected, so a counts layer that has them is the one meant.
        return next((name for name in named if 0 <= shares[name] < 1 and shares.get("X") != 1), candidates[0])
    return max(candidates, key=lambda name: (shares[name] == 1, shares[name] > 0.5))


def _whole_share(matrix: Any) -> float:
    """The share of whole numbers among non-zeros from all over the matrix, or -1 if they cannot be counts."""
    if matrix is None or (not hasattr(matrix, "keys") and matrix.dtype.kind not in "biuf"):
        return -1
    if sparse.issparse(matrix):
        matrix = matrix.data
    elif hasattr(matrix, "keys"):  # a sparse matrix in HDF5 or Zarr
        matrix = matrix["data"]
    length, run = matrix.shape[0], 4096 if len(matrix.shape) == 1 else 8
    pieces = [matrix[start : start + run] for start in range(0, max(1, length), max(run, length // RUNS))]
    pieces = [piece.compute() if hasattr(piece, "dask") else piece for piece in pieces]
    values = np.concatenate([canonical(piece).data if sparse.issparse(piece) else np.ravel(piece) for piece in pieces])
    values = values[values != 0]
    return float(np.mean(values == np.rint(values))) if len(values) and (values > 0).all() else -1
