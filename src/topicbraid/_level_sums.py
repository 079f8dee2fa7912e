"""Sparse matrices that sum or average the items of each level."""

import numpy as np
from scipy import sparse


def indicator(codes: np.ndarray, n_levels: int, weights: np.ndarray | None = None) -> sparse.csc_array:
    """The matrix of levels × items that sums the items of each level. A code of -1 is in none."""
    known = codes >= 0
    values = np.ones(known.sum()) if weights is None else weights[known]
    return sparse.csc_array((values, codes[known], np.append(0, known.cumsum())), shape=(n_levels, len(codes)))


def averaging(codes: np.ndarray) -> sparse.csc_array:
    """The same for each level's mean. Every item has a level."""
    sizes = np.bincount(codes)
    return indicator(codes, len(sizes), 1 / sizes[codes])
