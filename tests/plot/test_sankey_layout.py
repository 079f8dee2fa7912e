from itertools import combinations, pairwise, permutations, product

import numpy as np
import pytest
from numpy.testing import assert_allclose

import topicbraid as tb
from topicbraid.plot.sankey_layout import crossing, sankey_layout, untangle


def plain_crossing(weights, left, right):
    ribbons = [(i, j, weights[a, b]) for (i, a), (j, b) in product(enumerate(left), enumerate(right))]
    return sum(w * v for (i, j, w), (m, n, v) in combinations(ribbons, 2) if (i - m) * (j - n) < 0)


def least_crossing(weights):
    """Every order of every column, by dynamic programming."""
    best = dict.fromkeys(permutations(range(len(weights[0]))), 0)
    for matrix in weights:
        best = {
            right: min(cost + plain_crossing(matrix, left, right) for left, cost in best.items())
            for right in permutations(range(matrix.shape[1]))
        }
    return min(best.values())


@pytest.mark.parametrize("seed", range(8))
def test_small_ensembles_cross_as_little_as_possible(seed):
    rng = np.random.default_rng(seed)
    weights = [rng.dirichlet(np.full(a * b, 0.4)).reshape(a, b) for a, b in pairwise([2, 3, 4, 4])]
    orders = untangle(weights)
    found = sum(plain_crossing(w, *pair) for w, pair in zip(weights, pairwise(orders), strict=True))
    assert crossing(weights, orders) == pytest.approx(found)
    assert found == pytest.approx(least_crossing(weights))


@pytest.mark.parametrize("seed", range(3))
def test_a_shuffled_tree_of_30_topics_has_no_crossing(seed):
    rng = np.random.default_rng(seed)
    shares, weights = np.ones(1), []
    for k in range(1, 30):
        matrix, split = np.column_stack([np.diag(shares), np.zeros(k)]), rng.choice(k, p=shares)
        matrix[split, [split, k]] = shares[split] * rng.dirichlet([5, 5])
        weights.append(matrix[:, rng.permutation(k + 1)])
        shares = weights[-1].sum(axis=0)
    assert crossing(weights, untangle(weights)) < 1e-12


@pytest.mark.parametrize("method", ["product", "transport"])
def test_ribbons_tile_rectangles_that_are_sized_by_share(method):
    rng = np.random.default_rng(0)
    models = [
        tb.TopicModel(rng.dirichlet(np.full(k, 0.7), 40), rng.dirichlet(np.ones(50), k)) for k in (1, 2, 5, 9, 11)
    ]
    layout = sankey_layout(tb.align(models, method=method))
    nodes, ribbons = layout.nodes, layout.ribbons
    scale = (nodes["bottom"] - nodes["top"]) / nodes["share"]
    assert_allclose(scale, scale[0])
    assert_allclose([nodes["top"].min(), nodes["bottom"].max()], [0, 1], atol=1e-9)
    assert all(
        (column["top"].shift(-1) - column["bottom"]).iloc[:-1].gt(0).all() for _, column in nodes.groupby("column")
    )
    for side in "", "next_":
        assert_allclose(ribbons[side + "bottom"] - ribbons[side + "top"], scale[0] * ribbons["weight"], atol=1e-12)
        for topic, own in ribbons.sort_values(side + "top").groupby(side + "topic"):
            node = nodes.set_index("topic").loc[topic]
            assert_allclose([*own[side + "top"], node["bottom"]], [node["top"], *own[side + "bottom"]], atol=1e-7)
    assert set(zip(ribbons["model"], ribbons["next_model"], strict=True)) == {(1, 2), (2, 5), (5, 9), (9, 11)}
