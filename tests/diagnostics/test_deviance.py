import numpy as np
from numpy.testing import assert_allclose
from scipy import sparse, stats

import topicbraid as tb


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
