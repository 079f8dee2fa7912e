"""What a run's second process does while the first reads the counts."""

import numpy as np
from scipy import sparse

from ..diagnostics._curvature import sandwich_sums
from ..divergence import jensen_shannon
from ..fitting.backends.local import SERIAL
from ..fitting.count_blocks import hold_packed
from ..fitting.inference import probabilities
from ..fitting.kernels.packing import pack
from ..fitting.optimiser import Ascent, State
from ..fitting.search.merging import merge_down


def compile_kernels() -> None:
    """On a first run, compile those kernels that do not depend on K. The first process then finds them in the cache."""
    ones = np.ones((2, 2))
    matrix = sparse.csr_array(ones)
    table = hold_packed(pack(matrix), ones[0])
    Ascent(table, SERIAL.rows(table, ones, 1), ones, 1)
    merge_down(State(ones, ones), 1)
    probabilities(matrix, ones, ones)
    jensen_shannon(ones, ones)
    sandwich_sums(matrix, ones, ones, ones[0])
