import numpy as np
import pandas as pd
import pytest
from fitting.twin import em_step, unit_rows
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import sparse

import topicbraid as tb
from topicbraid.divergence import jensen_shannon


@pytest.fixture(scope="module")
def small():
    rng = np.random.default_rng(1)
    x = rng.multinomial(2000, rng.dirichlet(np.full(3, 0.5), 60) @ rng.dirichlet(np.full(50, 0.5), 3))
    return pd.DataFrame(x, [f"s{i}" for i in range(60)], [f"g{g}" for g in range(50)])


def assert_same(first, second):
    assert_frame_equal(first.memberships, second.memberships, check_exact=True)
    assert_frame_equal(first.topics, second.topics, check_exact=True)


@pytest.mark.parametrize("seed", range(10))
def test_every_true_topic_is_recovered(seed):
    adata = tb.simulate.lda(rng=seed)
    found = jensen_shannon(tb.simulate.truth(adata).topics.to_numpy(), tb.fit(adata, 5).topics.to_numpy())
    assert found.min(axis=1).max() < 0.01


@pytest.mark.parametrize("k", [1, 3])
@pytest.mark.parametrize("repeats", [[], [0, 0, 0, 7]], ids=["distinct", "repeated features"])
def test_the_fit_is_the_posterior_mode(small, k, repeats):
    small = pd.DataFrame(small.to_numpy()[:, [*range(50), *repeats]])
    model = tb.fit(small, k, alpha=0.5, eta=0.25)
    x, memberships, topics = small.to_numpy(), model.memberships.to_numpy(), model.topics.to_numpy()
    objective, by_sample, by_topic = em_step(x, memberships, topics, 0.5, 0.25)
    assert_allclose(unit_rows(by_sample), memberships, atol=2e-4)
    assert_allclose(unit_rows(by_topic), topics, atol=2e-4)
    assert model.objective == pytest.approx(objective / x.sum(), abs=2e-5)
    assert tb.log_likelihood(model, small) == pytest.approx((x * np.log(memberships @ topics)).sum() / x.sum())
    assert (model.alpha, model.eta, model.converged) == (0.5, 0.25, True)


def test_topics_are_named_by_falling_share_and_restarts_are_kept(small):
    ensemble = tb.sweep(small, [10, 2, 2])
    model, runs = ensemble[10], ensemble.runs(10)
    assert ensemble.ks == [2, 10]
    assert list(model.topics.index) == [f"k10_t{j}" for j in range(1, 11)]
    assert model.shares.is_monotonic_decreasing
    assert_allclose(model.memberships.sum(axis=1), 1, rtol=1e-12)
    assert_allclose(model.topics.sum(axis=1), 1, rtol=1e-12)
    assert len(runs) == 4
    assert model.objective == max(run.objective for run in runs)


def test_the_result_depends_on_neither_threads_nor_other_ks(small):
    alone = tb.sweep(small, [4], threads=1)[4]
    assert_same(alone, tb.sweep(small, [2, 3, 4], threads=2)[4])
    assert_same(alone, tb.fit(small, 4, threads=7))
    assert not alone.topics.equals(tb.fit(small, 4, rng=1).topics)


def test_threads_that_share_blocks_change_nothing():
    x = np.random.default_rng(0).poisson(np.random.default_rng(1).gamma(2, 1, (3000, 300)))
    assert_same(*(tb.fit(x, 3, restarts=1, threads=threads) for threads in (1, 3)))


@pytest.mark.parametrize("convert", [np.asarray, sparse.csc_matrix, sparse.coo_array, lambda x: x.astype("float32")])
def test_every_kind_of_matrix_gives_the_same_fit(small, convert):
    given = convert(small.to_numpy())
    assert np.array_equal(tb.fit(given, 3).topics, tb.fit(small, 3).topics)
    assert np.array_equal(sparse.csr_array(given).toarray(), small)


def test_empty_samples_and_features_do_not_affect_the_fit(small):
    wider = small.reindex(index=["none", *small.index], columns=["unseen", *small.columns], fill_value=0)
    with pytest.warns(tb.TopicbraidWarning, match="'none'") as caught:
        ensemble = tb.sweep(wider, [2, 3])
    model, plain = ensemble[3], tb.fit(small, 3)
    assert len(caught) == 1
    assert model.dropped_samples == ["none"]
    assert (model.topics["unseen"] == 0).all()
    assert_frame_equal(model.topics[small.columns], plain.topics, check_exact=True)
    assert_frame_equal(model.memberships, plain.memberships, check_exact=True)


def test_reaching_the_cap_warns(small):
    with pytest.warns(tb.TopicbraidWarning, match="did not converge at K=3"):
        assert tb.fit(small, 3, max_passes=4).converged is False


@pytest.mark.parametrize(
    "x",
    [[[5, 0], [5, 0]], [[1], [2], [3]], np.eye(9), np.ones((12, 3)), [[10**11, 1, 0], [0, 1, 0], [3, 10**9, 1]]],
    ids=["identical", "one feature", "disjoint", "flat", "extreme depths"],
)
@pytest.mark.parametrize("priors", [{}, {"alpha": 0, "eta": 0}, {"balance": True}])
def test_degenerate_tables_give_distributions(x, priors):
    model = tb.fit(np.array(x), len(x), **priors)
    assert_allclose(model.memberships.to_numpy().sum(axis=1), 1)
    assert_allclose(model.topics.to_numpy().sum(axis=1), 1)
    assert np.isfinite(tb.log_likelihood(model, np.array(x)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ks": [61]}, "number of samples"),
        ({"ks": [0]}, "K must be"),
        ({"ks": [2.5]}, "K must be"),
        ({"ks": []}, "No K"),
        ({"ks": [2], "restarts": 0}, "restarts"),
        ({"ks": [2], "alpha": -1}, "alpha"),
        ({"ks": [2], "eta": float("nan")}, "eta"),
        ({"ks": [2], "threads": 0}, "threads"),
        ({"ks": [2], "rng": -1}, "rng"),
        ({"ks": [2], "depth_cap": 0}, "depth_cap"),
        ({"ks": [2], "depth_cap": "none"}, "depth_cap"),
        ({"ks": [2], "balance": "no"}, "balance"),
    ],
)
def test_bad_options_are_refused(small, options, message):
    with pytest.raises(tb.InputError, match=message):
        tb.sweep(small, **options)
