"""Draw the counts that a fitted model would give if it were true."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .._level_sums import indicator
from ..checks import Tables
from ..counts import Counts
from ..model import TopicModel
from ..simulate.drawing import draw_counts
from .posterior import draw_memberships, root_factors
from .sample_blocks import Block, map_blocks, model_rows


@dataclass(frozen=True)
class View:
    """The observed counts and the topics' posterior, with the features summed into pools or left whole."""

    observed: np.ndarray | sparse.csr_array
    batches: list[tuple[np.ndarray, np.ndarray]]  # each one's samples, and its Dirichlet parameters, topics × pools
    frequencies: np.ndarray


class Replicator:
    """The posterior of a model, for the samples of ``checked``: some or all of those in ``counts``."""

    def __init__(
        self, model: TopicModel, counts: Counts, checked: Counts, simulate_depth: bool, threads: int | None
    ) -> None:
        self.model, self.counts, self.checked, self.simulate_depth = model, counts, checked, simulate_depth
        self.rows = model_rows(model, checked)
        n, k = len(self.rows), model.k
        self.memberships, self.factors = np.empty((n, k)), np.empty((n, k, k))

        def posterior(block: Block) -> tuple[np.ndarray, np.ndarray]:
            return block.mixture.memberships, root_factors(model, block)

        for places, found in map_blocks(posterior, model, checked, threads):
            self.memberships[places], self.factors[places] = found
        # A topic is as certain as its effective number of counts (Kish's, under the depth cap), plus η a feature.
        weights, memberships = model.sample_weights * counts.depths, model.memberships.to_numpy()
        squares = (weights * model.sample_weights) @ memberships
        effective = (weights @ memberships) ** 2 / np.maximum(squares, 1e-300)
        self.sizes = effective + model.eta * np.count_nonzero(counts.totals)

    def view(self, pools: np.ndarray | None) -> View:
        """Sums of Dirichlet or multinomial variables are of the same kind, so pooling first is exact."""
        summing = sparse.eye_array(self.counts.shape[1]) if pools is None else indicator(pools, pools.max() + 1).T
        observed = self.checked.matrix if pools is None else (self.checked.matrix @ summing).toarray()
        batches = [
            (mixture.places, mixture.topics @ summing * self.sizes[:, None])
            for mixture in self.model.mixtures(self.rows)
        ]
        return View(observed, batches, self.counts.frequencies @ summing)

    def observed(self, view: View, probabilities: np.ndarray | None = None) -> Tables:
        counts = [view.observed] if sparse.issparse(view.observed) else view.observed[None]
        return Tables(counts, probabilities, view.frequencies, self.model, self.rows)

    def draw(self, views: list[View], n: int, rng: np.random.Generator) -> list[Tables]:
        """``n`` replicates for each view."""
        memberships, depths = draw_memberships(self.memberships, self.factors, n, rng), self._depths(n, rng)
        return [self._draw_view(view, memberships, depths, rng) for view in views]

    def _draw_view(self, view: View, memberships: np.ndarray, depths: np.ndarray, rng: np.random.Generator) -> Tables:
        n, places = len(depths), [own for own, _ in view.batches]
        gammas = (rng.gamma(each, size=(n, *each.shape)) for _, each in view.batches)
        batches = [(own, each / each.sum(axis=2, keepdims=True)) for own, each in zip(places, gammas, strict=True)]
        order = np.argsort(np.concatenate(places))
        if sparse.issparse(view.observed):
            parts = [
                [draw_counts(rng, depths[at, own], memberships[at, own], topics[at]) for own, topics in batches]
                for at in range(n)
            ]
            matrices = [sparse.vstack(table, format="csr")[order] for table in parts]
            return Tables(matrices, None, view.frequencies, self.model, self.rows)
        chances = np.hstack([memberships[:, own] @ topics for own, topics in batches])[:, order].clip(max=1)
        return Tables(rng.multinomial(depths, chances), chances, view.frequencies, self.model, self.rows)

    def _depths(self, n: int, rng: np.random.Generator) -> np.ndarray:
        observed = self.checked.depths
        depths = np.tile(np.rint(observed), (n, 1))
        if self.simulate_depth:
            # A negative binomial with the observed mean and variance, or a Poisson where the variance is too small.
            mean, extra = observed.mean(), observed.var() - observed.mean()
            rates = rng.gamma(mean**2 / extra, extra / mean, depths.shape) if extra > 0 else mean
            depths = rng.poisson(rates, depths.shape)
        return np.maximum(depths, 1).astype(np.int64)
