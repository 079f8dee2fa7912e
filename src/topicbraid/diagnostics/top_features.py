"""The features that describe each topic."""

import numpy as np
import pandas as pd

from .._errors import InputError
from .._level_sums import indicator
from ..counts import Counts, CountsLike
from ..features.display_names import feature_labels
from ..features.taxonomy import taxon_at
from ..limits import check_whole
from ..model import TopicModel, check_model
from ._arguments import matched
from .support import feature_support, is_few

SCORES = ("weight", "distinctive", "elevated", "excess")
WEIGHT_FLOOR = 1e-12


def top_features(
    model: TopicModel,
    n: int = 10,
    *,
    score: str = "weight",
    taxon_rank: str | None = None,
    counts: CountsLike | None = None,
) -> pd.DataFrame:
    """List the features that best describe each topic.

    Parameters
    ----------
    model : TopicModel
    n : int, default 10
        The most features to list for a topic.
    score : {"weight", "distinctive", "elevated", "excess"}
        ``weight`` is the feature's probability β in the topic. ``distinctive`` is the least Poisson divergence from
        any other topic, among the features that are highest in this one. ``elevated`` is the divergence from the
        overall frequency, among the features above it. ``excess`` is the weight less that in all other topics.
        With one topic there is nothing to compare, and each is the weight.
    taxon_rank : str, optional
        A rank such as ``"Genus"``, within which features are summed first.
    counts : AnnData, DataFrame or array, optional
        Gives ``elevated`` its overall frequencies. Without it they are those that the fit recorded or, for another
        tool's model, the topics' mean weighted by share.

    Returns
    -------
    DataFrame
        ``topic``, ``rank`` (from 1), ``feature``, ``label``, ``weight``, ``score``, ``support`` (the effective number
        of samples that hold the feature, where the fit or ``counts`` tells it) and ``few_samples``. A topic has fewer
        than ``n`` rows where fewer features qualify.
    """
    check_model(model)
    check_whole("n", n, 1)
    if score not in SCORES:
        raise InputError(f"score must be one of {', '.join(SCORES)}, not {score!r}.")
    model, counts = (model, None) if counts is None else matched(model, counts)
    topics = model.require_topics("top_features")
    overall, support = overall_frequencies(model, counts), feature_support(model, counts)
    if taxon_rank is None:
        labels = feature_labels(model.features).to_numpy()
    else:
        codes, labels = pd.factorize(taxon_at(model.features, taxon_rank).to_numpy())
        summing = indicator(codes, len(labels)).T
        topics = pd.DataFrame(topics.to_numpy() @ summing, topics.index, labels)
        overall, support = overall @ summing, None
    scores = feature_scores(topics.to_numpy(), overall, score)
    chosen = [highest(row, n) for row in scores]
    return feature_table(topics, labels, chosen, scores, support, model.memberships.to_numpy().sum(axis=0))


def overall_frequencies(model: TopicModel, counts: Counts | None) -> np.ndarray:
    """Each feature's share of the counts, given or fitted, or else of the mean sample that the model implies."""
    if counts is not None:
        return counts.frequencies
    if model.record is not None and model.record.frequencies is not None:
        return model.record.frequencies
    return model.shares.to_numpy() @ model.require_topics("this diagnostic").to_numpy()


def feature_table(
    topics: pd.DataFrame,
    labels: np.ndarray,
    chosen: list[np.ndarray],
    scores: np.ndarray,
    support: np.ndarray | None,
    sizes: np.ndarray,
) -> pd.DataFrame:
    """The table of `top_features`, given the positions of each topic's features, and its summed membership."""
    rows, features = np.repeat(np.arange(len(chosen)), [len(row) for row in chosen]), np.concatenate(chosen)
    held = np.full(len(rows), np.nan) if support is None else support[features]
    return pd.DataFrame(
        {
            "topic": topics.index[rows],
            "rank": np.concatenate([np.arange(len(row)) + 1 for row in chosen]),
            "feature": topics.columns[features],
            "label": labels[features],
            "weight": topics.to_numpy()[rows, features],
            "score": scores[rows, features],
            "support": held,
            "few_samples": is_few(held, sizes[rows]),
        }
    )


def feature_scores(weights: np.ndarray, overall: np.ndarray, score: str) -> np.ndarray:
    """A score for each topic and feature: minus infinity where the feature does not qualify."""
    if score == "weight" or len(weights) == 1:
        return np.where(weights > 0, weights, -np.inf)
    if score == "excess":
        return np.where(weights > 0, 2 * weights - weights.sum(axis=0), -np.inf)
    # The divergence falls as the other weight rises towards ours, so its least value is against the runner-up.
    against = overall if score == "elevated" else np.partition(weights, -2, axis=0)[-2]
    own, other = np.maximum(weights, WEIGHT_FLOOR), np.maximum(against, WEIGHT_FLOOR)
    return np.where(own > other, own * np.log(own / other) + other - own, -np.inf)


def highest(scores: np.ndarray, n: int) -> np.ndarray:
    """The positions of the ``n`` highest finite scores, best first. Ties go to the earlier position."""
    cut = np.partition(scores, -n)[-n] if n < len(scores) else -np.inf
    candidates = np.flatnonzero((scores >= cut) & np.isfinite(scores))
    return candidates[np.argsort(-scores[candidates], kind="stable")[:n]]
