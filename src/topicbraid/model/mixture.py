"""What a model expects of the samples that share one set of topics."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Mixture:
    """Sample ``rows[i]`` has the expected proportions ``memberships[i] @ topics``. Rows of both tables sum to 1."""

    rows: np.ndarray  # positions in the model
    places: np.ndarray  # positions among the rows that were asked for
    memberships: np.ndarray  # rows × K
    topics: np.ndarray  # K × features, with the batch's factors applied
    yields: np.ndarray | None = None  # how the batch's factors scale each topic's total; None without correction

    def corrected(self, memberships: np.ndarray) -> np.ndarray:
        """Turn memberships of these topics (on the last axis) into memberships of the model's own."""
        if self.yields is None:
            return memberships
        scaled = memberships / self.yields
        return scaled / scaled.sum(axis=-1, keepdims=True)
