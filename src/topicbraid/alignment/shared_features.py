"""Put the topics of models from different studies on the features that they all have."""

from collections.abc import Hashable, Mapping

import numpy as np

from .._errors import InputError, examples
from ..features.matching import feature_places
from ..model import TopicModel

MIN_SHARED_FEATURES = 10
MIN_SHARED_WEIGHT = (
    0.2  # in at least one model: a table of marker genes covers little of another model, but all of itself
)


def shared_topics(models: Mapping[Hashable, TopicModel]) -> list[np.ndarray]:
    """Each model's topics on the shared features, in the first model's order. Rows sum to the weight that is left."""
    names, (first, *others) = list(models), models.values()
    tables = [model.require_topics("comparing topics").to_numpy(np.float64) for model in models.values()]
    places = np.array([np.arange(len(first.features)), *(feature_places(m.features, first.features) for m in others)])
    is_shared = (places >= 0).all(axis=0)
    shared = [table[:, own[is_shared]] for table, own in zip(tables, places, strict=True)]
    n_shared, weight = is_shared.sum(), max(table.sum(axis=1).mean() for table in shared)
    needed = min(MIN_SHARED_FEATURES, max(table.shape[1] for table in tables))
    if n_shared < needed or weight < MIN_SHARED_WEIGHT:
        odd = 1 + (places[1:] >= 0).sum(axis=1).argmin()
        raise InputError(
            f"Too few features are shared: {n_shared:,}, which hold {weight:.0%} of the topics' weight, where at least "
            f"{needed} and {MIN_SHARED_WEIGHT:.0%} are needed. The features of {names[0]} look like "
            f"{examples(first.features.index)}, and those of {names[odd]} like "
            f"{examples(models[names[odd]].features.index)}. Features meet by ID or by symbol, so give both the same "
            "kind of label; for taxa, sum both tables to one rank."
        )
    return shared
