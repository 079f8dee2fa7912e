"""Groups of similar samples, such as cell types, within which batches can be compared."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..model.topic_model import DEFAULT_PSEUDO_COUNT
from .backends.interface import Backend
from .batch_factors import TINY, Sums, factors_between_batches, members
from .count_blocks import hold_packed
from .feature_weights import balance_weights, batch_weights, largest, moments
from .inference import ROUGH_TOLERANCE, infer_memberships
from .kernels.packing import Weights, normalised, pack
from .optimiser import Ascent
from .search.seeding import seed
from .weighting import scale_rows

ROUNDS, PASSES_A_ROUND = 3, 20
MOST_STRATA, SAMPLES_A_STRATUM = 16, 15
DOMINANT = 0.1
DOMINANT_ROUNDS = 3


@dataclass(frozen=True, eq=False)
class Strata:
    """A rough fit to the most variable features. A sample's stratum is its largest membership."""

    columns: np.ndarray
    weights: np.ndarray  # of those columns
    factors: np.ndarray  # batches × those columns
    topics: np.ndarray  # over the corrected counts

    def _place(
        self, variable: sparse.csr_array, batches: np.ndarray, factors: np.ndarray, weights: np.ndarray | float
    ) -> np.ndarray:
        by_count = Weights(np.ones(len(batches)), batches, weights / factors)
        topics = normalised(self.topics * weights)
        return infer_memberships(variable, topics, DEFAULT_PSEUDO_COUNT, weights=by_count, tolerance=ROUGH_TOLERANCE)

    def sums(self, matrix: sparse.csr_array, capped: np.ndarray, batches: np.ndarray) -> Sums:
        matrix = scale_rows(matrix, capped)
        strata = self._place(matrix[:, self.columns], batches, self.factors, self.weights).argmax(axis=1)
        return Sums.of(matrix, batches, strata, (len(self.factors), len(self.topics)))

    def spare_dominant_features(self, matrix: sparse.csr_array, batches: np.ndarray, factors: np.ndarray) -> np.ndarray:
        """Keep only as much of a dominant feature's factor as the memberships cannot explain.

        A species that makes up most of a community is nearly a topic by itself, and a batch with more of it is more
        likely to have more of that community than to have measured it differently.
        """
        variable, own = matrix[:, self.columns], factors[:, self.columns]
        dominant = (moments(matrix)[2][self.columns] > DOMINANT) & (own != 1).any(axis=0)
        if not dominant.any():
            return factors
        in_batch, depths = members(batches, len(factors)), variable.sum(axis=1)
        observed, found = (in_batch @ variable[:, dominant]).toarray(), own[:, dominant]
        own[:, dominant] = 1
        for _ in range(DOMINANT_ROUNDS):
            placed = self._place(variable, batches, own, 1.0)
            yields = (placed * (own @ self.topics.T)[batches]).sum(axis=1)
            expected = in_batch @ (placed * (depths / yields)[:, None]) @ self.topics[:, dominant]
            own[:, dominant] = np.clip(
                (observed + TINY) / (expected + TINY), np.minimum(found, 1), np.maximum(found, 1)
            )
        factors = factors.copy()
        factors[:, self.columns] = own
        return factors


def stratify(
    matrix: sparse.csr_array,
    batches: np.ndarray,
    sizes: np.ndarray,
    balance: bool,
    rng: np.random.Generator,
    backend: Backend,
) -> tuple[Strata, np.ndarray, np.ndarray]:
    """Take turns at finding strata in the corrected counts, and factors within the strata, starting from one stratum.

    Gives the last fit, each sample's stratum, and the factors.
    """
    k, prior = int(np.clip(len(batches) // SAMPLES_A_STRATUM, 1, MOST_STRATA)), DEFAULT_PSEUDO_COUNT
    means, variation, _ = moments(matrix)
    columns = largest(means * variation)
    variable, balanced = matrix[:, columns], balance_weights(matrix)[columns] ** (1 if balance else 0.5)
    factors = factors_between_batches(Sums.of(matrix, batches, np.zeros_like(batches), (len(sizes), 1)))
    for number in range(ROUNDS):
        used = factors[:, columns]
        # The first factors also hold the batches' differences in composition, whose features must keep their weight.
        weights = balanced * (batch_weights(used, sizes) if number else 1)
        table = hold_packed(pack(variable, None, Weights(np.ones(len(batches)), batches, weights / used)), weights)
        start = seed(table, k, rng)
        ascent = Ascent(table, backend.rows(table, start.memberships, prior), start.topics, prior)
        state = ascent.state(0, ascent.run(0, PASSES_A_ROUND))
        strata = state.memberships.argmax(axis=1)
        factors = factors_between_batches(Sums.of(matrix, batches, strata, (len(sizes), k)))
    return Strata(columns, weights, used, normalised(state.topics.T / weights)), strata, factors
