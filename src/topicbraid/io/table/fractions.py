"""Rows or columns of fractions among whole counts, such as TPM, a p-value or a body weight."""

from pathlib import Path

import numpy as np
from scipy import sparse

from ..._errors import InputError, examples
from ..known_names import are_features, without_numbering
from ..parsed import Request
from .layout import Axis, Layout, at_edges

_FEWEST = 5  # fractions or features, below which chance could gather all the fractions at one edge
_LEAST_SHARE = 0.25


def mark_fractional_lines(
    matrix: sparse.csr_array, layout: Layout, samples: Axis, path: Path, request: Request
) -> bool:
    """Whether some were taken out of the counts. In estimated counts, fractions are spread over the whole table."""
    fractional = np.isfinite(matrix.data) & (matrix.data != np.rint(matrix.data))
    fractions = sparse.csr_array((fractional, matrix.indices, matrix.indptr), matrix.shape, copy=True)
    fractions.eliminate_zeros()
    for axis, across in (layout.rows, 1), (layout.columns, 0):
        n_values, n_fractions = (sparse.csr_matrix(some).getnnz(across) for some in (matrix, fractions))
        odd = _odd_lines(axis, n_values, n_fractions, are_samples=axis is samples)
        names = axis.names(odd)
        if not names or request.lists(names):
            continue
        if not request.lists(axis.names(axis.counts & ~odd)):
            raise InputError(
                f"{path.name} holds whole numbers in every {axis.kind} but {examples(names)}, which may be something "
                f"other than counts. If so, remove any such {axis.kind}; if not, pass estimated=True (--estimated)."
            )
        axis.mark_descriptions(odd)
        request.record.note(f"These {axis.kind}s hold fractions, and are not counts: {examples(names, 10)}.")
        return True
    return False


def _odd_lines(axis: Axis, n_values: np.ndarray, n_fractions: np.ndarray, are_samples: bool) -> np.ndarray:
    """The lines that hold every fraction, if each has many and none is named like the lines of whole numbers."""
    positions = np.flatnonzero(axis.counts)
    found = n_fractions > 0
    odd = np.isin(np.arange(len(axis.labels)), positions[found])
    concentrated = (
        n_fractions.sum() >= _FEWEST
        and (n_fractions >= _LEAST_SHARE * n_values)[found].all()
        and n_values[~found].sum() >= _LEAST_SHARE * n_values.sum()
    )
    if not are_samples:  # some genes always share their reads with their kin, so the evidence must be stronger
        concentrated &= (at_edges(found) & (n_fractions >= _FEWEST))[found].all() and (~found).sum() >= _FEWEST
    if not concentrated or are_features(axis.names(odd)):
        return np.zeros_like(odd)
    usual = set(map(without_numbering, axis.names(axis.counts & ~odd)))
    return odd & usual.isdisjoint(map(without_numbering, axis.names(odd)))
