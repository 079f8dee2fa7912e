"""Where the Sankey's rectangles and ribbons go, as plain tables that any renderer can draw."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, permutations

import numpy as np
import pandas as pd

from ..alignment import Alignment

GAP_SHARE = 0.3  # of the tallest column's height, shared among the gaps between its topics
WIDEST_GAP = 0.05
STARTS = 12
MOST_TO_ENUMERATE = 5


@dataclass(frozen=True, eq=False)
class SankeyLayout:
    """Heights run from 0 at the top to 1 at the bottom, and ``column`` counts the models from 0.

    Attributes
    ----------
    nodes : DataFrame
        A row a topic, top to bottom within each column: ``Alignment.topics`` with ``column, top, bottom``.
    ribbons : DataFrame
        A row an edge between neighbouring models: ``Alignment.edges`` with the ``column`` and ``path`` of the topic
        that it leaves, the ``next_path`` that it reaches, ``top, bottom, next_top, next_bottom`` and ``opacity``.
    """

    nodes: pd.DataFrame
    ribbons: pd.DataFrame


def sankey_layout(alignment: Alignment) -> SankeyLayout:
    """Size topics by share and ribbons by weight, and order the topics so that little weight crosses."""
    column_of = {name: column for column, name in enumerate(alignment.models)}
    columns = [alignment.topics[alignment.topics["model"] == name] for name in column_of]
    edges = alignment.edges.assign(column=alignment.edges["model"].map(column_of).astype(int))
    edges = edges[edges["next_model"].map(column_of).astype(int) == edges["column"] + 1]
    weights = [
        _weight_matrix(edges[edges["column"] == column], left, right)
        for column, (left, right) in enumerate(pairwise(columns))
    ]
    orders = _orders(tuple(tuple(map(tuple, each.tolist())) for each in weights)) or [np.arange(len(columns[0]))]

    most_gaps = max(map(len, columns)) - 1
    gap = min(WIDEST_GAP, GAP_SHARE / max(most_gaps, 1))
    scale = 1 - gap * most_gaps
    placed = []
    for column, (topics, order) in enumerate(zip(columns, orders, strict=True)):
        heights = scale * topics["share"].to_numpy()[order]
        bottom = np.cumsum(heights + gap) - gap
        bottom += (1 - bottom[-1]) / 2
        placed.append(topics.iloc[order].assign(column=column, top=bottom - heights, bottom=bottom))
    nodes = pd.concat(placed, ignore_index=True)
    return SankeyLayout(nodes, _attach_ribbons(edges[edges["weight"] > 0], nodes, scale))


@lru_cache(maxsize=4)
def _orders(weights: tuple[tuple[tuple[float, ...], ...], ...]) -> list[np.ndarray]:
    """Remembered, since a run draws each alignment several times."""
    return untangle([np.array(matrix) for matrix in weights]) if weights else []


def _weight_matrix(edges: pd.DataFrame, left: pd.DataFrame, right: pd.DataFrame) -> np.ndarray:
    weights = np.zeros((len(left), len(right)))
    rows = pd.Index(left["topic"]).get_indexer(edges["topic"])
    weights[rows, pd.Index(right["topic"]).get_indexer(edges["next_topic"])] = edges["weight"]
    return weights


def _attach_ribbons(edges: pd.DataFrame, nodes: pd.DataFrame, scale: float) -> pd.DataFrame:
    """Stack each topic's ribbons in the order of their other ends, so that none cross at the topic."""
    keys = pd.MultiIndex.from_frame(nodes[["column", "topic"]])
    start = keys.get_indexer(pd.MultiIndex.from_arrays([edges["column"], edges["topic"]]))
    end = keys.get_indexer(pd.MultiIndex.from_arrays([edges["column"] + 1, edges["next_topic"]]))
    order = np.lexsort((end, start))
    ribbons, start, end = edges.iloc[order].reset_index(drop=True), start[order], end[order]
    height = scale * ribbons["weight"]
    for prefix, node in ("", start), ("next_", end):
        bottom = nodes["top"].to_numpy()[node] + height.groupby(node).cumsum()
        ribbons[prefix + "path"] = nodes["path"].to_numpy()[node]
        ribbons[prefix + "top"], ribbons[prefix + "bottom"] = bottom - height, bottom
    # Product weights join every pair of topics. Fading those that matter to neither end lets the main flows be seen.
    ribbons["opacity"] = (0.15 + 0.45 * np.maximum(ribbons["weight_out"], ribbons["weight_in"])).round(2)
    return ribbons


def untangle(weights: list[np.ndarray]) -> list[np.ndarray]:
    """Order each column's topics, given the weights between neighbouring columns.

    The cost is the sum, over pairs of ribbons that cross, of the product of their weights. Minimising it is NP-hard,
    so only small columns try every order. Larger ones try the orders that several seeded descents end in.
    """
    sizes = [len(matrix) for matrix in weights] + [weights[-1].shape[1]]
    rng = np.random.default_rng(0)
    found = [_descend(weights, [rng.permutation(size) for size in sizes], start % 2 == 1) for start in range(STARTS)]
    candidates = [
        np.array(list(permutations(range(size))) if size <= MOST_TO_ENUMERATE else [*tried, *np.fliplr(tried)])
        for size, tried in zip(sizes, zip(*found, strict=True), strict=True)
    ]
    best = _cheapest_chain(weights, candidates)
    # The mirror image crosses as little. Take the one with the last model's first topic nearer the top.
    return best if 2 * best[-1].argmin() < sizes[-1] else [order[::-1] for order in best]


def crossing(weights: list[np.ndarray], orders: list[np.ndarray]) -> float:
    return sum(
        float(np.triu(_cost_above(matrix[np.ix_(left, right)]), 1).sum())
        for matrix, (left, right) in zip(weights, pairwise(orders), strict=True)
    )


def _cost_above(weights: np.ndarray) -> np.ndarray:
    """Entry (a, b) is the crossing between the ribbons of rows a and b when a is above b, for columns in order."""
    return weights @ (np.cumsum(weights, axis=1) - weights).T


def _cheapest_chain(weights: list[np.ndarray], candidates: list[np.ndarray]) -> list[np.ndarray]:
    """The best choice of one candidate order for each column, by dynamic programming."""
    costs, choices = np.zeros(len(candidates[0])), []
    for matrix, (lefts, rights) in zip(weights, pairwise(candidates), strict=True):
        places = lefts.argsort(axis=1)
        above = places[:, :, None] < places[:, None, :]
        steps = np.tensordot(above, [_cost_above(matrix[:, right]) for right in rights], axes=([1, 2], [1, 2]))
        totals = (costs[:, None] + steps).round(12)  # so that rounding error does not break ties
        costs = totals.min(axis=0)
        choices.append(totals.argmin(axis=0))
    chain = [costs.argmin()]
    for choice in reversed(choices):
        chain.append(choice[chain[-1]])
    return [orders[chosen] for orders, chosen in zip(candidates, reversed(chain), strict=True)]


def _descend(weights: list[np.ndarray], orders: list[np.ndarray], backwards: bool) -> list[np.ndarray]:
    def reorder(column: int, left: bool, right: bool) -> None:
        sides = [weights[column - 1].T[:, orders[column - 1]]] if left and column > 0 else []
        sides += [weights[column][:, orders[column + 1]]] if right and column < len(weights) else []
        if sides:
            orders[column] = _sift(np.sum([_cost_above(side) for side in sides], axis=0), orders[column])

    sweep = range(len(orders))
    # First order each column by one neighbour alone. That can move a whole branch, which both neighbours would resist.
    for leftwards in backwards, not backwards:
        for column in sweep[::-1] if leftwards else sweep:
            reorder(column, not leftwards, leftwards)
    cost = np.inf
    while cost * (1 - 1e-3) > (cost := crossing(weights, orders)):
        for column in sweep:
            reorder(column, True, True)
    return orders


def _sift(cost_above: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Move one topic at a time to a better place, the best move first, until no move helps."""
    places = order.tolist()
    gain = cost_above - cost_above.T
    lower = np.tri(len(places))
    while True:
        placed = gain.take(places, axis=0).take(places, axis=1)
        passed = placed.cumsum(axis=1)
        # The saving from moving each topic to each place: the sum of the gains over the topics that it jumps.
        saving = passed - passed.diagonal()[:, None] - lower * placed
        old, new = divmod(int(saving.argmax()), len(places))
        if saving[old, new] < 1e-9:
            return np.array(places)
        places.insert(new, places.pop(old))
