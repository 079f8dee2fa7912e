"""The features that describe each topic."""

import numpy as np
import pandas as pd

from .._errors import InputError
from ..counts import Counts, CountsLike
from ..features.taxonomy import feature_labels, taxon_at
from ..limits import check_whole
from ..model import TopicModel, check_model
from ._arguments import indicator, matched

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
        ``topic``, ``rank`` (from 1), ``feature``, ``label``, ``weight`` and ``score``. A topic has fewer than ``n``
        rows where fewer features qualify.
    """
    check_model(model)
    check_whole("n", n, 1)
    if score not in SCORES:
        raise InputError(f"score must be one of {', '.join(SCORES)}, not {score!r}.")
    model, counts = (model, None) if counts is None else matched(model, counts)
    topics = model.require_topics("top_features")
    weights, overall = topics.to_numpy(), overall_frequencies(model, counts)
    if taxon_rank is None:
        return ranked_features(topics, feature_labels(model.features), overall, n, score)
    codes, taxa = pd.factorize(taxon_at(model.features, taxon_rank))
    summing = indicator(codes, len(taxa)).T
    summed = pd.DataFrame(weights @ summing, index=topics.index, columns=taxa)
    return ranked_features(summed, pd.Series(taxa), overall @ summing, n, score)


def overall_frequencies(model: TopicModel, counts: Counts | None) -> np.ndarray:
    """Each feature's share of the counts, given or fitted, or else of the mean sample that the model implies."""
    if counts is not None:
        return counts.frequencies
    if model.record is not None and model.record.frequencies is not None:
        return model.record.frequencies
    return model.shares.to_numpy() @ model.require_topics("this diagnostic").to_numpy()


def ranked_features(topics: pd.DataFrame, labels: pd.Series, overall: np.ndarray, n: int, score: str) -> pd.DataFrame:
    """The table of `top_features`, given a label and an overall frequency for each column of ``topics``."""
    weights = topics.to_numpy()
    scores = feature_scores(weights, overall, score)
    chosen = [highest(row, n) for row in scores]
    rows, features = np.repeat(np.arange(len(chosen)), [len(row) for row in chosen]), np.concatenate(chosen)
    return pd.DataFrame(
        {
            "topic": topics.index[rows],
            "rank": np.concatenate([np.arange(len(row)) + 1 for row in chosen]),
            "feature": topics.columns[features],
            "label": labels.iloc[features].to_numpy(),
            "weight": weights[rows, features],
            "score": scores[rows, features],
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
