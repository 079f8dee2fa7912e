"""Whether each topic comes back in independent halves of the samples."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._errors import InputError
from .._parallel import serial_blas
from ..counts import CountsLike
from ..fitting import FitOptions
from ..labels import positions
from ..model import TopicModel
from .directions import ALIKE, nearly_empty, residuals, unit_rows
from .halves import HalfFits, Split, mean_with_interval

LEVEL = 0.95
MOST_IN_DOUBT = 0.1  # of the topics; where more have intervals that hold the bar, further splits are made
SPARE = ALIKE / 2  # a topic that scores less has plainly failed


@serial_blas()
def replication(
    ensemble: Mapping[Any, TopicModel] | TopicModel,
    counts: CountsLike,
    *,
    subject: str | pd.Series | None = None,
    rng: int = 0,
    independent: bool = False,
    max_samples: int | None = None,
    layer: str | None = None,
    threads: int | None = None,
) -> pd.DataFrame:
    """Score how well each topic comes back in both of two independent halves of the samples.

    The halves are fitted with the models' own depth cap, balance and batch correction. A topic that comes back may
    still be an artefact, such as a batch.

    Parameters
    ----------
    ensemble : Ensemble, mapping from name to TopicModel, or TopicModel
    counts : AnnData, DataFrame or array of shape (n_samples, n_features)
        The raw counts that the models were fitted to.
    subject, rng, independent, max_samples, layer, threads
        As in `choose_k`.

    Returns
    -------
    DataFrame
        A row a topic: ``model``, ``topic``, ``k``, ``replication`` (a cosine from 0 to 1, averaged over the splits),
        ``low`` and ``high`` (the 95% interval of that mean), and ``recurs`` (whether it is at least 0.5, or more
        where features are few). They are missing for a K too large to test. ``attrs["notes"]`` says how the samples
        were split.
    """
    from ..fitting.weighting import Weighting

    models = {ensemble.k: ensemble} if isinstance(ensemble, TopicModel) else ensemble
    if not isinstance(models, Mapping) or not models or not all(isinstance(m, TopicModel) for m in models.values()):
        raise InputError(f"replication needs the result of sweep or fit, not this {type(ensemble).__name__}.")
    first = next(iter(models.values()))
    first.require_topics("replication")
    if first.memberships.empty:
        raise InputError("This model has no samples to split. To look for its topics in your own model, use match.")
    found = first.match(counts, layer)
    halves = HalfFits(
        found,
        FitOptions(rng=rng),
        subject=subject,
        independent=independent,
        max_samples=max_samples,
        threads=threads,
        weighting=Weighting.of(first).select(found.depths > 0),
    )
    table, n_splits = replicate(halves, models)
    table.attrs["notes"] = halves.describe(n_splits)
    return table


def replicate(halves: HalfFits, models: Mapping[Any, TopicModel]) -> tuple[pd.DataFrame, int]:
    """The table of `replication` and its number of splits, from half-fits that may be shared with the choice of K."""
    ks = [model.k for model in models.values()]
    table = _table(halves, models, splits := halves.splits(ks))
    bars = table["k"].map({k: halves.needed_cosine(k) for k in halves.testable(ks)})
    is_in_doubt = (table["low"] < bars) & (bars < table["high"])
    if is_in_doubt.mean() > MOST_IN_DOUBT and len(more := halves.splits(ks, thorough=True)) > len(splits):
        return _table(halves, models, more), len(more)
    return table, len(splits)


def _table(halves: HalfFits, models: Mapping[Any, TopicModel], splits: list[Split]) -> pd.DataFrame:
    tables = []
    for name, model in models.items():
        if halves.testable([model.k]):
            low, mean, high = mean_with_interval(_scores(model, halves, splits), LEVEL).clip(0, 1)
            recurs = mean >= halves.needed_cosine(model.k)
        else:  # at K=1 every half has the one topic
            low = mean = high = recurs = np.full(model.k, 1.0 if model.k == 1 else np.nan)
        labels = {"model": name, "topic": model.memberships.columns, "k": model.k}
        columns = {"replication": mean, "low": low, "high": high, "recurs": pd.array(recurs, "boolean")}
        tables.append(pd.DataFrame(labels | columns))
    return pd.concat(tables, ignore_index=True)


def _scores(model: TopicModel, halves: HalfFits, splits: list[Split]) -> np.ndarray:
    """Splits × topics.

    A spare topic is nearly a blend of real ones, which then seem to be blends too. So topics that plainly fail are set
    aside one at a time, the nearest to a blend first, and each of the others keeps its best round.
    """
    topics = model.require_topics("replication")
    places = {"wanted_by": "the counts", "found_in": f"the K={model.k} model"}
    columns = positions(halves.counts.features.index, topics.columns, "feature", **places)
    pooled = halves.pooled.pool(topics.to_numpy()[:, columns])
    best, kept = np.zeros((len(splits), model.k)), np.flatnonzero(~nearly_empty(model.memberships.to_numpy()))
    while len(kept) >= splits[0].ks[0]:
        own = residuals(pooled[kept], halves.frequencies)
        directions = unit_rows(own).astype(np.float32)
        scores = np.array([split_scores(directions, split) for split in splits])
        is_better = scores.mean(axis=0) > best[:, kept].mean(axis=0)
        best[:, kept[is_better]] = scores[:, is_better]
        is_spare = best[:, kept].mean(axis=0) < SPARE
        if not is_spare.any():
            break
        kept = np.delete(kept, np.where(is_spare, np.linalg.norm(own, axis=1), np.inf).argmin())
    return best


def split_scores(directions: np.ndarray, split: Split) -> np.ndarray:
    """For each topic t, the best min(cos(t, a), cos(t, b), cos(a, b)) over topics a and b of the two halves.

    The model has seen both halves, so only cos(a, b) compares independent fits. The other two tie that pair to t. A
    half's topic counts only for the t nearest to it, or else a topic that was cut in two by chance would recur twice.
    """
    near = split.near(len(directions))
    first, second = split.first[near] @ directions.T, split.second[near] @ directions.T
    a, b = np.nonzero(first.argmax(axis=1)[:, None] == second.argmax(axis=1))
    t, scores = first.argmax(axis=1)[a], np.zeros(len(directions))
    np.maximum.at(scores, t, np.min([first[a, t], second[b, t], split.cosines[near, near][a, b]], axis=0))
    return scores.clip(0, 1)
