"""Find each topic's counterpart in another study's model, or among reference profiles."""

import numpy as np
import pandas as pd

from .._errors import InputError
from ..alignment.shared_features import shared_topics
from ..features.matching import feature_places
from ..model import TopicModel
from ..model.topic_model import check_model
from .directions import unit_rows

LOWEST_SIMILARITY, ALWAYS_ENOUGH = 0.25, 0.9
SHUFFLES, CHANCE = 200, 0.02
MIN_RELATIVE_WEIGHT = 0.1  # on the shared features, of the weight of the model's best-covered topic


def match(model: TopicModel, other: TopicModel | pd.DataFrame) -> pd.DataFrame:
    """Match each topic to the most similar topic or profile of another source, if any is similar enough.

    No shared samples are needed. Features meet by ID or by symbol, and only those that both have are used. Two topics
    may share a match. A match is evidence and not a name: a cell type that ``other`` lacks may match its closest kin.

    Parameters
    ----------
    model : TopicModel
    other : TopicModel or DataFrame
        Another model, or a table of profiles × features (or its transpose), such as each cell type's summed counts.
        Give all the profiles, as each is judged by how it differs from the rest.

    Returns
    -------
    DataFrame
        A row a topic: ``topic``; ``match``, which is missing where ``similarity`` is under ``needed``; ``similarity``,
        a cosine; ``nearest``, the profile that it refers to; ``runner_up`` and ``runner_up_similarity``; ``needed``;
        and ``shared_weight``, the part of the topic that lies on the shared features.
    """
    check_model(model)
    other = as_profiles(other, model)
    shared = shared_topics({"the model": model, "the other topics": other})
    ours, theirs = map(_distributions, shared)
    first, second = _contrasts(ours, theirs), _contrasts(theirs, ours)
    # A last column stands for the runner-up that a single profile lacks.
    cosines = np.column_stack([first @ second.T, np.full(model.k, np.nan)])
    names = np.append(other.memberships.columns.to_numpy(object), np.array([None]))
    best, next_best = np.argsort(-cosines, axis=1, kind="stable")[:, :2].T
    rows, needed = np.arange(model.k), _needed(first, second)
    table = {
        "topic": model.memberships.columns,
        "match": np.where(cosines[rows, best] >= needed, names[best], names[-1]),
        "similarity": cosines[rows, best],
        "nearest": names[best],
        "runner_up": names[next_best],
        "runner_up_similarity": cosines[rows, next_best],
        "needed": needed,
        "shared_weight": shared[0].sum(axis=1),
    }
    return pd.DataFrame(table)


def as_profiles(other: object, model: TopicModel) -> TopicModel:
    """``other`` as a model. A table is turned so that the features that it shares with ``model`` are its columns."""
    if isinstance(other, TopicModel):
        return other
    if not isinstance(other, pd.DataFrame):
        raise InputError(
            "other must be one TopicModel, such as ensemble[5], or a DataFrame of profiles × features, "
            f"not this {type(other).__name__}."
        )
    in_rows, in_columns = ((feature_places(model.features, pd.DataFrame(index=axis)) >= 0).sum() for axis in other.axes)
    return TopicModel.from_topics(other.T if in_rows > in_columns else other)


def _distributions(topics: np.ndarray) -> np.ndarray:
    """Rows that sum to 1, or zeros for a topic that the shared features barely touch."""
    weights = topics.sum(axis=1, keepdims=True)
    return np.divide(topics, weights, out=np.zeros_like(topics), where=weights > MIN_RELATIVE_WEIGHT * weights.max())


def _contrasts(topics: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The direction in which each topic departs from its own model's mean, which cancels most of a study's bias."""
    is_covered = topics.any(axis=1, keepdims=True)
    background = topics if is_covered.sum() > 1 else np.vstack([topics, others])  # one topic is its own mean
    mean = background.sum(axis=0) / background.sum()
    return unit_rows(np.divide(topics - mean, np.sqrt(mean), out=np.zeros_like(topics), where=is_covered & (mean > 0)))


def _needed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The similarity that each topic needs: more than it reaches by chance, when the features are shuffled."""
    rng = np.random.default_rng(0)
    n_features, theirs = first.shape[1], second.T.astype(np.float32)
    # Each rotation of a shuffle is another shuffle, and needs no copy. Small tables are shuffled anew each time.
    n_rotations = min(20, 1 + n_features // 1000)
    by_chance: list[np.ndarray] = []
    while len(by_chance) < SHUFFLES:
        twice = np.tile(first[:, rng.permutation(n_features)].astype(np.float32), 2)
        by_chance += [(twice[:, at : at + n_features] @ theirs).max(axis=1) for at in range(n_rotations)]
    return np.quantile(np.array(by_chance, float), 1 - CHANCE, axis=0).clip(LOWEST_SIMILARITY, ALWAYS_ENOUGH)
