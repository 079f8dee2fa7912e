from itertools import combinations, pairwise, permutations, product

import numpy as np
import pytest

from topicbraid.plot.sankey_layout import crossing, untangle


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
