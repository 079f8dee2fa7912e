"""Stand-ins for functions that are about to arrive in `diagnostics`."""

from typing import Any

from ..model import TopicModel
from ..plot.styling import top_labels


def rule_labels(_: Any, model: TopicModel) -> dict[str, str]:
    return {} if model.topics is None else top_labels(model)
