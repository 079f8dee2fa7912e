"""What a model expects of the samples that share one set of topics."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .correction import Correction


@dataclass(frozen=True, eq=False)
class Mixture:
    """Sample ``rows[i]`` has the expected proportions ``memberships[i] @ topics``. Rows of both tables sum to 1."""

    rows: np.ndarray  # positions in the model
    places: np.ndarray  # positions among the rows that were asked for
    memberships: np.ndarray  # rows × K
    topics: np.ndarray  # K × features, with the batch's factors applied
    weights: np.ndarray | None = None  # by feature: the memberships are the mode for counts and topics times these
    yields: np.ndarray | None = None  # how the batch's factors scale each topic's total; None without correction

    def corrected(self, memberships: np.ndarray) -> np.ndarray:
        """Turn memberships of these topics (on the last axis) into memberships of the model's own."""
        if self.yields is None:
            return memberships
        scaled = memberships / self.yields
        return scaled / scaled.sum(axis=-1, keepdims=True)


def mixtures(
    rows: np.ndarray,
    memberships: np.ndarray,
    topics: np.ndarray,
    weights: np.ndarray | None,
    correction: Correction | None,
) -> Iterator[Mixture]:
    """One for each batch among these rows. ``memberships`` are those rows' own."""
    if correction is None:
        yield Mixture(rows, np.arange(len(rows)), memberships, topics, weights)
        return
    for code, places in pd.Series(rows).groupby(correction.codes[rows]).indices.items():
        factors = correction.factors[code].astype(np.float64)
        yields = topics @ factors
        own = memberships[places] * yields
        own /= own.sum(axis=1, keepdims=True)
        own_weights = (1 if weights is None else weights) / factors
        yield Mixture(rows[places], places, own, topics * factors / yields[:, None], own_weights, yields)
