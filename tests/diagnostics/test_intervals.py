import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from scipy.optimize import linear_sum_assignment

import topicbraid as tb
from topicbraid.diagnostics._curvature import BATCH, fill_information
from topicbraid.diagnostics.intervals import membership_errors
from topicbraid.diagnostics.posterior import Posterior, draw_memberships
from topicbraid.diagnostics.sample_blocks import map_blocks


def fitted(**settings):
    """A simulation, its fit, and the true memberships in the fit's order of topics."""
    adata = tb.simulate.lda(**settings)
    truth = tb.simulate.truth(adata)
    model = tb.fit(adata, truth.k, restarts=2, threads=1)
    order = linear_sum_assignment(model.topics @ truth.topics.T, maximize=True)[1]
    return adata, model, truth.memberships.to_numpy()[:, order]


@pytest.mark.parametrize(
    ("settings", "least"), [({}, 0.82), ({"depth": 500}, 0.78), ({"n_features": 5000, "depth": 2000}, 0.78)]
)
@pytest.mark.parametrize("seed", [0, 1])
def test_intervals_cover_the_truth(settings, least, seed):
    adata, model, truth = fitted(rng=seed, **settings)
    low, high = tb.membership_intervals(model, adata)
    assert least <= ((low <= truth) & (truth <= high)).to_numpy().mean() <= 0.96
    assert ((low >= 0) & (low <= model.memberships) & (model.memberships <= high) & (high <= 1)).all(axis=None)
    table, prevalence = tb.prevalence(model, adata), (truth > 0.1).mean(axis=0)
    assert ((table["prevalence_low"] <= prevalence) & (prevalence <= table["prevalence_high"])).sum() >= 4
    assert (table["prevalence_high"] - table["prevalence_low"]).max() < 0.25


def test_intervals_cover_the_truth_in_few_deep_samples():
    covered = []
    for seed in range(6):
        adata, model, truth = fitted(n_samples=30, n_features=300, k=3, depth=100_000, rng=seed)
        low, high = tb.membership_intervals(model, adata)
        covered.append(((low <= truth) & (truth <= high)).to_numpy().mean())
        assert (high - low).to_numpy().mean() < 0.15
    assert np.mean(covered) >= 0.82


@pytest.mark.parametrize("k", [2, 3, 9])
@pytest.mark.parametrize("compiled", [True, False])
def test_information_matches_plain(k, compiled):
    rng = np.random.default_rng(k)
    x = rng.poisson(2, (3, BATCH + 70)).astype(float)
    x[1] = 0
    memberships, topics = rng.dirichlet(np.ones(k), 3), rng.dirichlet(np.ones(x.shape[1]), k)
    s, found = sparse.csr_array(x), np.zeros((3, k, k))
    fill = fill_information if compiled else getattr(fill_information, "py_func", fill_information)
    indptr, indices = s.indptr.astype(np.int64), s.indices.astype(np.int32)
    fill(indptr, indices, s.data, memberships, topics.T.copy(), np.empty((k + 1, BATCH)), found)
    assert_allclose(found, np.tril(np.einsum("ig,ag,bg->iab", x / (memberships @ topics) ** 2, topics, topics)))


def test_topics_with_no_feature_in_common_give_the_binomial_interval(given):
    successes = np.tile([100, 500, 800], 300)
    model = given(np.eye(2), np.column_stack([successes, 1000 - successes]) / 1000)
    low, high = tb.membership_intervals(model, (model.memberships * 1000).round().set_axis(["g0", "g1"], axis=1))
    exact = stats.beta(successes + 0.5, 1000.5 - successes).interval(0.9)
    assert_allclose([low["t1"], high["t1"]], exact, atol=5e-4)


def test_draws_have_the_spread_of_the_intervals(standard):
    adata, model = standard
    counts, memberships = model.match(adata), model.memberships.to_numpy()
    found = map_blocks(lambda block: Posterior(model, block, weighted=False).root_factors(), model, counts, 1)
    factors = np.concatenate([part for _, part in found])
    drawn = draw_memberships(memberships, factors, 500, np.random.default_rng(0))
    inside = memberships > 0.02
    spread = np.arcsin(np.sqrt(drawn)).std(axis=0)
    assert_allclose(spread[inside], membership_errors(model, counts, 1).spread[inside], rtol=0.45)


def test_intervals_meet_counts_by_label_and_ignore_threads(standard):
    adata, model = standard
    expected = tb.membership_intervals(model, adata, threads=1)
    found = tb.membership_intervals(model, adata[::-1, ::-1].copy(), threads=2)
    assert_allclose(found, expected, atol=1e-12)
    assert (tb.membership_intervals(model, adata, level=0.5)[1] <= expected[1]).all(axis=None)


def test_twin_topics_leave_memberships_wide_open(given):
    model = given([[0.5, 0.5], [0.5, 0.5]], np.full((20, 2), 0.5))
    low, high = tb.membership_intervals(model, pd.DataFrame(5000, model.memberships.index, ["g0", "g1"]))
    assert low.max(axis=None) < 0.05 and high.min(axis=None) > 0.95


def test_a_level_in_percent_is_refused(standard):
    with pytest.raises(tb.InputError, match=r"0\.9 for a 90%"):
        tb.membership_intervals(standard[1], standard[0], level=90)
