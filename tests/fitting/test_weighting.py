"""depth_cap, balance and correct, against the plain twin and planted truths."""

import anndata
import numpy as np
import pandas as pd
import pytest
from fitting.twin import em_step, unit_rows
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.optimize import linear_sum_assignment

import topicbraid as tb
from topicbraid.divergence import jensen_shannon


def planted(seed, n=180, spread=0.7, concentrations=0.4):
    """16S-like counts in three runs: sparse topics and uneven depths. Gives the memberships and log2 factors too."""
    rng, codes = np.random.default_rng(seed), np.arange(n) % 3
    topics = unit_rows(rng.lognormal(0, 2, 300) * rng.gamma(0.3, 1, (4, 300)))
    memberships = np.array([rng.dirichlet(own) for own in np.broadcast_to(concentrations, (3, 4))[codes]])
    effects = rng.normal(0, spread / np.log(2), (3, 300))
    effects -= effects.mean(axis=0)
    x = rng.multinomial(rng.lognormal(9, 0.7, n).astype(int), unit_rows(memberships @ topics * 2 ** effects[codes]))
    samples = pd.DataFrame({"run": np.array(["r1", "r2", "r3"])[codes]}, [f"s{i}" for i in range(n)])
    return anndata.AnnData(x, samples), memberships, effects


def error(found, truth):
    squares = ((np.asarray(found)[:, :, None] - truth[:, None]) ** 2).mean(axis=0)
    return np.sqrt(squares[linear_sum_assignment(squares)].mean())


def test_the_cap_weighs_samples_in_the_topics_and_not_in_their_own_memberships():
    adata = planted(0, spread=0)[0]
    x = adata.X[:, adata.X.any(axis=0)]
    model, depths = tb.fit(x, 4, depth_cap=5000, alpha=0.5, eta=0.25), x.sum(axis=1)
    weights = np.minimum(1, 5000 / depths)
    weights *= depths.sum() / (weights @ depths)
    memberships, topics = model.memberships.to_numpy(), model.topics.to_numpy()
    assert_allclose(model.sample_weights, weights)
    assert_allclose(unit_rows(em_step(x, memberships, topics, 0.5, 0.25)[1]), memberships, atol=2e-4)
    assert_allclose(unit_rows(em_step(x * weights[:, None], memberships, topics, 0.5, 0.25)[2]), topics, atol=2e-4)


@pytest.mark.parametrize("seed", range(3))
def test_one_very_deep_sample_does_not_take_a_topic(seed):
    x = planted(seed, spread=0)[0].X
    odd = np.random.default_rng(seed).multinomial(10_000, np.full(300, 1 / 300))
    usual, capped, uncapped = (
        tb.fit(np.vstack([x, odd * times]), 4, depth_cap=cap).topics.to_numpy()
        for times, cap in ((1, 10_000), (1000, 10_000), (1000, None))
    )
    assert jensen_shannon(usual, capped).min(axis=1).max() < 0.002
    assert jensen_shannon(uncapped, usual).min(axis=1).max() > 0.2


def test_balance_keeps_topics_and_memberships_on_the_scale_of_raw_counts():
    adata = tb.simulate.lda()
    model, truth = tb.fit(adata, 5, balance=True), tb.simulate.truth(adata)
    assert model.feature_weights.max() > 10 * model.feature_weights.min()
    assert jensen_shannon(truth.topics.to_numpy(), model.topics.to_numpy()).min(axis=1).max() < 0.01
    assert error(model.memberships, truth.memberships.to_numpy()) < 0.015
    assert_allclose(tb.project(model, adata), model.memberships, atol=1e-3)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("concentrations", [0.4, [[1.6, 0.4, 0.4, 0.4], [0.4, 0.04, 0.4, 0.4], [0.4] * 4]])
def test_planted_factors_are_recovered_whatever_the_batches_are_made_of(seed, concentrations):
    adata, memberships, effects = planted(seed, concentrations=concentrations)
    model, common = tb.fit(adata, 4, correct="run"), adata.X.sum(axis=0) > 100
    assert np.corrcoef(model.batch_effects.to_numpy()[:, common].ravel(), effects[:, common].ravel())[0, 1] > 0.9
    assert error(model.memberships, memberships) < min(0.06, error(tb.fit(adata, 4).memberships, memberships))


def test_a_lone_shifted_feature_is_found():
    adata = tb.simulate.lda(96, 90, 3, depth=4000, rng=1).to_df()
    feature, kit = adata.sum().sort_values().index[60], pd.Series(np.arange(96) % 2, adata.index)
    adata.loc[kit == 1, feature] *= 8
    effects = tb.fit(adata, 3, correct=kit).batch_effects
    assert_allclose(effects[feature], [-1.5, 1.5], atol=0.2)
    assert effects.drop(columns=feature).abs().to_numpy().mean() < 0.05


@pytest.fixture(scope="module", params=[False, True], ids=["corrected", "balanced and corrected"])
def corrected(request):
    adata = planted(0)[0]
    return adata, tb.fit(adata, 4, correct="run", balance=request.param)


def test_the_likelihood_and_projection_use_the_factors(corrected):
    adata, model = corrected
    factors = 2 ** model.batch_effects.loc[adata.obs["run"]].to_numpy()
    p, seen = unit_rows(model.memberships.to_numpy() @ model.topics.to_numpy() * factors), adata.X > 0
    expected = adata.X[seen] @ np.log(p[seen]) / adata.X.sum()
    assert tb.log_likelihood(model, adata) == pytest.approx(expected, abs=1e-7)
    assert tb.log_likelihood(model, adata, new=True) == pytest.approx(expected, abs=1e-4)
    assert (model.corrected, model.batches.tolist()) == (["run"], adata.obs["run"].tolist())
    for some in adata[::-7], adata[::-7].to_df():  # a bare table's samples are known by their labels and depths
        assert_allclose(tb.project(model, some), model.memberships[::-7], atol=2e-3)
    for mixture in model.mixtures(np.array([7, 3, 5, 4])):
        assert_allclose(mixture.memberships @ mixture.topics, p[mixture.rows], rtol=1e-5)
        assert_allclose(mixture.corrected(mixture.memberships), model.memberships.iloc[mixture.rows])


def test_a_corrected_model_is_saved_whole(corrected, tmp_path):
    adata, model = corrected
    tb.save(model, tmp_path / "model.h5")
    loaded = tb.load(tmp_path / "model.h5")[4]
    assert_frame_equal(loaded.batch_effects, model.batch_effects, check_exact=True)
    assert_frame_equal(tb.project(loaded, adata), tb.project(model, adata), check_exact=True)


@pytest.mark.parametrize("seed", range(3))
def test_the_factors_of_an_unseen_batch_are_estimated(seed):
    adata, memberships, _ = planted(seed)
    new = (adata.obs["run"] == "r3").to_numpy()
    model = tb.fit(adata[~new], 4, correct="run")
    placed = tb.project(model, adata[new])
    with pytest.warns(tb.TopicbraidWarning, match="60 new batch.*fewer than 5"):
        alone = tb.project(model, adata[new], correct=adata.obs_names.to_series())
    assert placed.attrs["new_batches"] == ["r3"]
    assert error(placed, memberships[new]) < error(alone, memberships[new])
    assert tb.log_likelihood(model, adata[new]) > tb.log_likelihood(tb.fit(adata[~new], 4), adata[new]) + 0.05
    with pytest.warns(tb.TopicbraidWarning, match="60 sample.* one new batch"):
        assert_allclose(tb.project(model, adata[new].to_df()), placed)


@pytest.mark.parametrize("seed", range(5))
def test_batches_with_no_effect_change_nothing(seed):
    adata = planted(seed, spread=0)[0]
    model = tb.fit(adata, 4, correct="run")
    assert (model.batch_effects == 0).all().all()
    assert_frame_equal(model.memberships, tb.fit(adata, 4).memberships, check_exact=True)


def test_batches_are_the_combinations_of_columns_and_series():
    adata = planted(0)[0]
    plate = pd.Series(np.arange(180) // 90 + 1.0, adata.obs_names, name="plate")
    model = tb.fit(adata, 2, correct=["run", plate.sample(frac=1, random_state=0)])
    assert model.corrected == ["run", "plate"] and "plate" not in adata.obs
    assert model.batches.iloc[[0, 179]].tolist() == ["r1 / 1", "r3 / 2"]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([None] + ["a"] * 179, "1 sample.* no value for 'run': 's0'"),
        (["a"] * 179 + [" "], "no value for 'run': 's179'"),
        (["tiny"] * 4 + ["a"] * 176, r"fewer than 5 samples.*'tiny \(4\)'"),
    ],
)
def test_missing_and_tiny_batches_are_refused(labels, message):
    adata = planted(0)[0]
    adata.obs["run"] = labels
    with pytest.raises(tb.InputError, match=message):
        tb.fit(adata, 2, correct="run")


@pytest.mark.parametrize(
    "x", [np.ones((10, 1)), np.ones((10, 3)), np.eye(10), np.kron(np.eye(2), np.full((5, 2), 10**9))]
)
@pytest.mark.parametrize("n_batches", [1, 2])
@pytest.mark.parametrize("balance", [False, True])
@pytest.mark.filterwarnings("error")
def test_degenerate_batches_give_distributions(x, n_batches, balance):
    model = tb.fit(x, 2, balance=balance, correct=pd.Series(np.arange(10) * n_batches // 10))
    assert_allclose(model.memberships.sum(axis=1), 1)
    assert np.isfinite(tb.log_likelihood(model, x))
