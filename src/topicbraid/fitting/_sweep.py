"""Fit one model, or one for each K."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from .._errors import examples, warn
from .._parallel import map_threads, thread_count
from ..counts import Counts, CountsLike, as_counts
from ..limits import check_whole
from ..model import Ensemble, FitRecord, Run, TopicModel, topic_ids
from .driver import Fitter
from .fit_options import Settings, check_ks
from .kernels.packing import normalised
from .optimiser import State


def sweep(
    counts: CountsLike,
    ks: Iterable[int],
    *,
    rng: int = 0,
    restarts: int = 4,
    layer: str | None = None,
    threads: int | None = None,
    alpha: float | None = None,
    eta: float | None = None,
    max_passes: int = 2000,
    estimated: bool = False,
    client: Any = None,
    on_fit: Callable[[TopicModel], None] | None = None,
) -> Ensemble:
    """Fit one topic model for each number of topics.

    Each K is fitted on its own. Its result depends on the counts and the settings, and not on the other Ks, the number
    of threads or where it runs.

    Parameters
    ----------
    counts : AnnData, DataFrame, or SciPy, NumPy or Dask array of shape (n_samples, n_features)
        Raw counts. Left unchanged. Samples with no counts are left out, with a warning.
    ks : iterable of int
        Numbers of topics, such as ``range(1, 11)``.
    rng : int, default 0
        Seeds every random choice.
    restarts : int, default 4
        Starts for each K. 1 is one plain start; more add a search by merging spare topics.
    layer : str, optional
        AnnData layer to read instead of ``X``.
    threads : int, optional
        By default, every core.
    alpha, eta : float, optional
        The pseudo-counts that are added to each membership, and to each feature of each topic. By default each is 0.1,
        or is learnt from the counts where those are few.
    max_passes : int, default 2000
        The cap on a run's passes over the counts. A fit that reaches it warns, and has ``converged=False``.
    estimated : bool, default False
        Admit any non-negative values, such as ambient-corrected counts.
    client : dask.distributed.Client, optional
        Spreads the Ks and restarts over its workers, and also the rows where the counts are a Dask array.
    on_fit : callable, optional
        Called with each model when it is ready.

    Returns
    -------
    Ensemble
        ``ensemble[k].memberships`` has shape (n_samples, k) and ``ensemble[k].topics`` (k, n_features); rows sum to 1.
    """
    settings, threads = Settings(rng, restarts, alpha, eta, max_passes), thread_count(threads)
    found = as_counts(counts, layer=layer, estimated=estimated)
    dropped = tuple(found.samples.index[found.depths == 0])
    found = found.select(found.depths > 0)
    ks = check_ks(ks, found.shape[0])
    if dropped:
        warn(f"{len(dropped):,} sample(s) have no counts and were left out: {examples(dropped)}.")
    fitter, frequencies = Fitter(found, settings, client), found.frequencies
    # Large data take one K at a time, to bound memory; the threads then share its blocks.
    at_once = 1 if fitter.subsampled else len(ks) if client is not None else min(threads, len(ks))

    def fit_one(k: int) -> TopicModel:
        priors, best, states = fitter.fit(k, max(1, threads // at_once))
        memberships, runs = _tabulate(found, fitter.order, best, states)
        record = FitRecord(priors.alpha, priors.eta, int(rng), found.layer, found.estimated, runs, dropped, frequencies)
        return TopicModel(memberships, runs[best].topics, samples=found.samples, features=found.features, record=record)

    models = []
    # Threads finish closer together when the slowest fits go first.
    for model in map_threads(fit_one, ks[::-1] if at_once > 1 else ks, at_once):
        if not model.converged:
            warn(f"The K={model.k} fit had not converged after {max_passes:,} passes. Raise max_passes.")
        models.append(model)
        if on_fit is not None:
            on_fit(model)
    return Ensemble(models)


def fit(
    counts: CountsLike,
    k: int,
    *,
    rng: int = 0,
    restarts: int = 4,
    layer: str | None = None,
    threads: int | None = None,
    **options: Any,
) -> TopicModel:
    """Fit one topic model with ``k`` topics. It takes every option of `sweep`.

    Returns
    -------
    TopicModel
        Its topics are named ``k5_t1``, ``k5_t2`` and so on, by falling share.
    """
    check_whole("K", k, 1)
    return sweep(counts, [k], rng=rng, restarts=restarts, layer=layer, threads=threads, **options)[k]


def _tabulate(
    counts: Counts, order: np.ndarray, best: int, states: list[State]
) -> tuple[pd.DataFrame, tuple[Run, ...]]:
    """The best start's memberships and every start's record, with topics named by falling share."""
    runs, names = [], topic_ids(states[best].k)
    for restart, state in enumerate(states):
        memberships = normalised(state.memberships)
        by_share = np.argsort(-memberships.mean(axis=0), kind="stable")
        topics = np.zeros((state.k, counts.shape[1]))
        topics[:, order] = normalised(state.topics.T[by_share])
        frame = pd.DataFrame(topics, index=names, columns=counts.features.index, copy=False)
        runs.append(Run(restart, frame, state.objective, state.passes, state.converged, restart == best))
        if restart == best:
            kept = pd.DataFrame(memberships[:, by_share], index=counts.samples.index, columns=names, copy=False)
    return kept, tuple(runs)
