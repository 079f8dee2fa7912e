"""The batches that a fit was corrected for."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Correction:
    """A sample of batch b expects proportions ∝ ``factors[b] * (memberships @ topics)``."""

    columns: tuple[str, ...]  # of the sample metadata; their combinations are the batches
    batches: tuple[str, ...]
    codes: np.ndarray  # each sample's position in ``batches``
    factors: np.ndarray  # batches × features
