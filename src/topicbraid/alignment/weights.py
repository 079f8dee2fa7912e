"""Weights between all the topics of several models, as one square matrix. Only its upper blocks are used."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from .._parallel import stop_if_cancelled
from ..divergence import jensen_shannon

_ROWS_AT_A_TIME = 4096


def product_weights(memberships: list[np.ndarray], orders: list[np.ndarray | None]) -> np.ndarray:
    """Γᵀ Γ / N between every pair of models. ``orders`` puts each model's samples in a common order."""
    n_samples, n_topics = len(memberships[0]), sum(table.shape[1] for table in memberships)
    weights = np.zeros((n_topics, n_topics))
    for start in range(0, n_samples, _ROWS_AT_A_TIME):
        stop_if_cancelled()
        rows = slice(start, start + _ROWS_AT_A_TIME)
        parts = [
            table[rows if order is None else order[rows]].T for table, order in zip(memberships, orders, strict=True)
        ]
        block = np.concatenate(parts, dtype=np.float64)
        weights += block @ block.T
    return weights / n_samples


def transport_weights(topics: list[np.ndarray], shares: list[np.ndarray], reg: float, threads: int) -> np.ndarray:
    """The cheapest plan that carries each model's shares onto each later model's."""
    from .transport import entropic_plan, exact_plans

    models = [_distinct(*model) for model in zip(topics, shares, strict=True)]
    pairs = list(combinations(range(len(models)), 2))
    problems = [
        (jensen_shannon(first.topics, second.topics, threads), first.mass, second.mass)
        for first, second in combinations(models, 2)
    ]
    plans = [entropic_plan(*problem, reg) for problem in problems] if reg else exact_plans(problems)
    ends = np.cumsum([0, *map(len, shares)])
    weights = np.zeros((ends[-1], ends[-1]))
    for (first, second), plan in zip(pairs, plans, strict=True):
        block = models[first].split.T @ plan @ models[second].split
        weights[ends[first] : ends[first + 1], ends[second] : ends[second + 1]] = block
    return weights


@dataclass(frozen=True)
class _Distinct:
    """A model's distinct topics that have mass."""

    topics: np.ndarray
    mass: np.ndarray
    split: np.ndarray  # distinct topics × the model's topics: how each one's mass divides among its copies


def _distinct(topics: np.ndarray, shares: np.ndarray) -> _Distinct:
    """Merge identical topics and sort the rest, so that ties between plans do not depend on the topics' order."""
    copies: dict[bytes, list[int]] = {}
    for topic in np.flatnonzero(shares).tolist():
        copies.setdefault(topics[topic].tobytes(), []).append(topic)
    groups = [copies[key] for key in sorted(copies, key=lambda key: (-shares[copies[key]].sum().round(12), key))]
    split = np.zeros((len(groups), len(shares)))
    for row, group in zip(split, groups, strict=True):
        row[group] = shares[group]
    mass = split.sum(axis=1)
    return _Distinct(topics[[group[0] for group in groups]], mass / mass.sum(), split / mass[:, None])
