from itertools import product

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from numpy.testing import assert_allclose

import topicbraid as tb
from topicbraid.diagnostics.directions import unit_rows
from topicbraid.diagnostics.halves import Split
from topicbraid.diagnostics.replication import split_scores
from topicbraid.divergence import jensen_shannon


def small(n_samples=80, **options):
    return tb.simulate.lda(n_samples, 150, 3, depth=2000, **options)


def planted(memberships, topics, seed, bias=1):
    p = memberships @ topics * bias
    return AnnData(np.random.default_rng(seed).multinomial(3000, p / p.sum(axis=1, keepdims=True)))


def test_a_splits_score_follows_its_definition():
    rng, ks = np.random.default_rng(0), np.repeat(range(2, 8), range(2, 8))
    own, first, second = (unit_rows(rng.normal(size=(n, 6))) for n in (3, len(ks), len(ks)))
    plain = []
    for at, t in enumerate(own):
        ours = [[topic for topic in half[ks <= 5] if (own @ topic).argmax() == at] for half in (first, second)]
        plain.append(max(min(t @ a, t @ b, a @ b) for a, b in product(*ours)))
    assert_allclose(split_scores(own, Split(first, second, ks)), plain)


@pytest.mark.parametrize("seed", range(3))
def test_true_topics_recur_and_a_spare_one_does_not(seed):
    counts = small(rng=seed)
    table = tb.replication(tb.sweep(counts, [1, 3, 4], restarts=2), counts, rng=seed)
    assert table.groupby("k")["recurs"].sum().to_dict() == {1: 1, 3: 3, 4: 3}
    assert (table.loc[table["k"] == 3, "low"] > 0.95).all()
    assert table["replication"].between(table["low"], table["high"]).all()


def test_spare_topics_do_not_take_the_true_ones_down_with_them():
    counts = tb.simulate.demo_study()
    model = tb.fit(counts, 7, restarts=2)
    is_true = jensen_shannon(model.topics.to_numpy(), tb.simulate.truth(counts).topics.to_numpy()).min(axis=1) < 0.03
    assert is_true.sum() == 5 and tb.replication(model, counts)["recurs"].tolist() == is_true.tolist()


def test_a_topic_cut_in_two_recurs_at_most_once():
    counts = small(200)
    truth = tb.simulate.truth(counts)
    topics = truth.topics.to_numpy()[[0, 0, 1, 2]] * np.vstack([np.eye(2)[np.arange(150) % 2].T, np.ones((2, 150))])
    model = tb.TopicModel.from_factors(
        truth.memberships.to_numpy()[:, [0, 0, 1, 2]], topics, samples=counts.obs, features=counts.var
    )
    recurs = tb.replication(model, counts)["recurs"]
    assert recurs[2:].all() and not recurs[:2].all()


def test_a_batch_recurs_as_a_topic_unless_it_is_corrected():
    rng, batches = np.random.default_rng(0), np.arange(200) % 2
    bias = rng.lognormal(0, 0.5, (2, 200))[batches]
    counts = planted(rng.dirichlet([0.2, 0.2], 200), rng.dirichlet(np.full(200, 0.5), 2), 0, bias)
    counts.obs["run"] = batches
    assert tb.choose_k(counts, range(1, 7)).k > 2 and tb.choose_k(counts, range(1, 7), correct="run").k == 2
    table = tb.replication(tb.sweep(counts, [2, 4], restarts=1, correct="run"), counts)
    assert table.groupby("k")["recurs"].all().tolist() == [True, False]


def test_a_few_very_deep_samples_do_not_decide_the_halves():
    rng = np.random.default_rng(0)
    odd = rng.multinomial(10**7, rng.dirichlet(np.ones(150), 30))
    counts = np.vstack([small(150).X.toarray(), odd])
    assert tb.replication(tb.fit(counts, 3, depth_cap=1000), counts)["recurs"].all()


@pytest.mark.parametrize(("alpha", "n_features"), [(1, 8), (1, 30), (0, 400)])
def test_nothing_recurs_in_noise(alpha, n_features):
    counts = tb.simulate.background(alpha, n_samples=120, n_features=n_features, k=1, topic_prior=5)
    assert not tb.replication(tb.sweep(counts, range(2, 6), restarts=1), counts)["recurs"].any()


@pytest.mark.parametrize("seed", range(3))
def test_one_subjects_topic_does_not_recur(seed):
    rng, subjects = np.random.default_rng(seed), np.repeat(np.arange(30), 8)
    memberships = rng.dirichlet(np.full(5, 0.5), 240) * np.where(
        subjects[:, None] == 0, [1, 1, 1, 1, 4], [1, 1, 1, 1, 0]
    )
    counts = planted(memberships, rng.dirichlet(np.full(300, 0.1), 5), seed)
    counts.obs["person"] = subjects
    model = tb.fit(counts, 5, restarts=2)
    by_subject = tb.replication(model, counts, subject="person")
    assert by_subject["recurs"].tolist() == [True] * 4 + [False] and "30 subjects" in by_subject.attrs["notes"][0]
    assert tb.replication(model, counts)["recurs"].all()


def test_the_table_depends_on_the_seed_and_not_on_threads_or_order():
    counts = small()
    ensemble = tb.sweep(counts, [2, 4], restarts=1)
    table = tb.replication(ensemble, counts, threads=1)
    pd.testing.assert_frame_equal(tb.replication(ensemble, counts[::-1, ::-1], threads=3), table, check_exact=True)
    assert not tb.replication(ensemble, counts, rng=1).equals(table)


def test_another_tools_model_is_scored():
    counts = small()
    assert tb.replication(tb.simulate.truth(counts), counts)["recurs"].all()


def test_a_k_too_large_to_test_has_no_verdict():
    counts = small(13)
    table = tb.replication(tb.sweep(counts, [3, 4], restarts=1), counts)
    for column in "replication", "low", "high", "recurs":
        assert table[column].isna().tolist() == [False] * 3 + [True] * 4


@pytest.mark.parametrize(("models", "message"), [([], "sweep or fit"), (tb.TopicModel(np.eye(2)), "no topics")])
def test_bad_input(models, message):
    with pytest.raises(tb.InputError, match=message):
        tb.replication(models, small())


def test_the_four_lactobacilli_recur_in_other_women_and_stay_apart(study):
    counts = study("vaginal")
    k = tb.choose_k(counts, range(1, 11), subject="subject").k
    ensemble = tb.sweep(counts, {k, 8})
    recurs = tb.replication(ensemble[8], counts, subject="subject").set_index("topic")["recurs"]
    species = {f"Lactobacillus {name}" for name in ("iners", "crispatus", "gasseri", "jensenii")}
    leaders = {size: tb.top_features(model, 1, taxon_rank="Species") for size, model in ensemble.items()}
    assert species <= set(leaders[k]["label"])
    assert species <= set(leaders[8].loc[recurs[leaders[8]["topic"]].to_numpy(bool), "label"])
