import numpy as np
from numpy.testing import assert_allclose
from scipy import sparse, stats

import topicbraid as tb
from topicbraid.diagnostics.deviance import deviance_table


def test_deviance_matches_plain_and_finds_foreign_samples(standard):
    adata, rng = standard[0].copy(), np.random.default_rng(0)
    x = rng.binomial(adata.X.toarray(), np.geomspace(0.03, 1, 250)[:, None])
    x[[5, 120, 240]] += rng.multinomial(x[[5, 120, 240]].sum(axis=1) // 2, rng.dirichlet(np.ones(1000), 3))
    adata.X = sparse.csr_matrix(x)
    model = tb.fit(adata, 5, restarts=2, threads=1)
    table = tb.deviance(model, adata)
    expected = x.sum(axis=1, keepdims=True) * (model.memberships @ model.topics).to_numpy()
    assert_allclose(table["deviance"], 2 * stats.entropy(x, expected, axis=1) * x.sum(axis=1))
    assert {5, 120, 240} <= set(table.index[table["poor_fit"]])
    assert table["poor_fit"].sum() <= 6


def test_shallow_samples_are_marked_and_do_not_tilt_the_trend():
    depths = np.concatenate([np.geomspace(1e5, 1e6, 50), np.arange(3, 33), [2_000]])
    deviances = np.where(depths < 1_000, 500, depths / 10)
    table = deviance_table(tb.TopicModel(np.ones((81, 1))), depths, deviances)
    assert table["shallow"].tolist() == [False] * 50 + [True] * 30 + [False]
    assert_allclose(table["relative_deviance"][~table["shallow"]], 1, atol=0.02)
    assert not table["poor_fit"].any()


def test_five_times_the_typical_deviance_is_poor_however_much_the_rest_vary():
    deviances = 1e4 * np.exp(np.random.default_rng(0).normal(size=400))
    table = deviance_table(tb.TopicModel(np.ones((400, 1))), np.full(400, 1e5), deviances)
    assert table["poor_fit"].any() and table["poor_fit"].tolist() == (deviances > 5 * np.median(deviances)).tolist()
