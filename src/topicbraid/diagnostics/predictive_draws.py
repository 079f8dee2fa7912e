"""Draw the counts that a fitted model would give if it were true."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..checks import Tables
from ..counts import Counts
from ..model import TopicModel
from ..simulate.drawing import draw_counts
from ._arguments import indicator
from .intervals import draw_memberships, root_factors


@dataclass(frozen=True)
class View:
    """The observed counts and the topics' posterior, with the features summed into pools or left whole."""

    observed: np.ndarray | sparse.csr_array
    concentrations: np.ndarray  # topics × pools, of Dirichlet distributions
    frequencies: np.ndarray


class Replicator:
    """The posterior of a model, for the samples of ``checked``: some or all of those in ``counts``."""

    def __init__(
        self, model: TopicModel, counts: Counts, checked: Counts, simulate_depth: bool, threads: int | None
    ) -> None:
        self.model, self.counts, self.checked, self.simulate_depth = model, counts, checked, simulate_depth
        memberships, topics = model.memberships.to_numpy(), model.require_topics("a predictive check").to_numpy()
        self.memberships = memberships[model.memberships.index.get_indexer(checked.samples.index)]
        self.factors = np.concatenate([part for *_, part in root_factors(model, checked, self.memberships, threads)])
        # At the fit a topic is its expected counts plus η, scaled to sum to 1, so no pass is needed to recover them.
        sizes = counts.depths @ memberships + model.eta * np.count_nonzero(counts.totals)
        self.concentrations = topics * sizes[:, None]

    def view(self, pools: np.ndarray | None) -> View:
        """Sums of Dirichlet or multinomial variables are of the same kind, so pooling first is exact."""
        if pools is None:
            return View(self.checked.matrix, self.concentrations, self.counts.frequencies)
        summing = indicator(pools, pools.max() + 1).T
        observed = (self.checked.matrix @ summing).toarray()
        return View(observed, self.concentrations @ summing, self.counts.frequencies @ summing)

    def observed(self, view: View, probabilities: np.ndarray | None = None) -> Tables:
        counts = [view.observed] if sparse.issparse(view.observed) else view.observed[None]
        return Tables(counts, probabilities, view.frequencies, self.model)

    def draw(self, views: list[View], n: int, rng: np.random.Generator) -> list[Tables]:
        """``n`` replicates for each view."""
        memberships, depths = draw_memberships(self.memberships, self.factors, n, rng), self._depths(n, rng)
        batches = []
        for view in views:
            topics = rng.gamma(view.concentrations, size=(n, *view.concentrations.shape))
            topics /= topics.sum(axis=2, keepdims=True)
            if sparse.issparse(view.observed):
                matrices = [draw_counts(rng, *parts) for parts in zip(depths, memberships, topics, strict=True)]
                batches.append(Tables(matrices, None, view.frequencies, self.model))
            else:
                chances = np.minimum(memberships @ topics, 1)
                batches.append(Tables(rng.multinomial(depths, chances), chances, view.frequencies, self.model))
        return batches

    def _depths(self, n: int, rng: np.random.Generator) -> np.ndarray:
        observed = self.checked.depths
        depths = np.tile(np.rint(observed), (n, 1))
        if self.simulate_depth:
            # A negative binomial with the observed mean and variance, or a Poisson where the variance is too small.
            mean, extra = observed.mean(), observed.var() - observed.mean()
            rates = rng.gamma(mean**2 / extra, extra / mean, depths.shape) if extra > 0 else mean
            depths = rng.poisson(rates, depths.shape)
        return np.maximum(depths, 1).astype(np.int64)
