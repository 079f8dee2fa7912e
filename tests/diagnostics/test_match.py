import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import topicbraid as tb


def profiles(k, seed, n_features=300, prior=0.1):
    topics = np.random.default_rng(seed).dirichlet(np.full(n_features, prior), k)
    return pd.DataFrame(topics).add_prefix("p", axis=0).add_prefix("g", axis=1)


def test_finds_each_counterpart_through_a_bias_and_missing_features():
    ours = profiles(5, 0)
    bias = np.random.default_rng(1).lognormal(0, 0.7, 300)
    theirs = pd.concat([ours.iloc[[3, 0, 1, 2]], profiles(1, 2).set_axis(["new"])]).mul(bias).iloc[:, :60:-1]
    table = tb.match(tb.TopicModel.from_topics(ours), theirs)
    assert table["match"][:4].tolist() == ["p0", "p1", "p2", "p3"] and pd.isna(table["match"][4])
    assert (table["similarity"][:4] > 0.7).all() and (table["runner_up_similarity"] < 0.25).all()
    assert_allclose(table["shared_weight"], ours.iloc[:, 61:].sum(axis=1))
    pd.testing.assert_frame_equal(tb.match(tb.TopicModel.from_topics(ours), theirs.T), table)


def test_two_topics_may_share_a_match():
    ours = profiles(5, 0)
    theirs = pd.concat([ours.iloc[2:], ours.iloc[:2].sum().to_frame("both").T])
    assert tb.match(tb.TopicModel.from_topics(ours), theirs)["match"].tolist() == ["both", "both", "p2", "p3", "p4"]


def test_a_single_profile_matches_one_topic():
    ours = profiles(4, 0)
    table = tb.match(tb.TopicModel.from_topics(ours), ours.iloc[[2]])
    assert table["match"].notna().tolist() == [False, False, True, False] and table["runner_up"].isna().all()


def test_ids_meet_symbols():
    ours = profiles(3, 0)
    features = pd.DataFrame({"symbol": ours.columns.str.upper()}, [f"ENSG{number:011}" for number in range(300)])
    model = tb.TopicModel(np.eye(3), ours.to_numpy(), features=features)
    assert_allclose(tb.match(model, ours)["similarity"], 1)


def test_a_topic_outside_the_shared_features_has_no_match():
    ours = profiles(4, 0)
    ours.iloc[0, :150] *= 1e-4
    table = tb.match(tb.TopicModel.from_topics(ours), ours.iloc[:, :150])
    assert table["match"].notna().tolist() == [False, True, True, True]


@pytest.mark.parametrize(("n_features", "prior"), [(1000, 0.1), (100, 0.05), (20, 0.5)])
def test_unrelated_models_seldom_match(n_features, prior):
    tables = [
        tb.match(
            tb.TopicModel.from_topics(profiles(6, seed, n_features, prior)), profiles(8, 99 + seed, n_features, prior)
        )
        for seed in range(20)
    ]
    assert pd.concat(tables)["match"].notna().mean() <= 0.05


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (profiles(3, 1).add_prefix("x"), "Too few features are shared: 0"),
        (profiles(3, 1).iloc[:, :5], "Too few features are shared: 5"),
        (tb.TopicModel(np.eye(3)), "no topics"),
        ([profiles(3, 1)], "not this list"),
    ],
)
def test_bad_input(other, message):
    with pytest.raises(tb.InputError, match=message):
        tb.match(tb.TopicModel.from_topics(profiles(3, 0)), other)


def test_the_vaginal_cohorts_share_their_lactobacilli(study):
    counts = study("vaginal")
    models = [
        tb.fit(counts[rows], 7, restarts=2) for rows in counts.obs.groupby("cohort", observed=True).groups.values()
    ]
    leaders = [tb.top_features(model, 1, taxon_rank="Species").set_index("topic")["label"] for model in models]
    matches = tb.match(*models).set_index("topic")["match"]
    for species in "Lactobacillus crispatus", "Lactobacillus iners":
        assert leaders[1][matches[(leaders[0] == species).idxmax()]] == species


def test_each_blood_population_matches_its_profile_from_other_cells(study):
    cells = study("pbmc")
    ours, theirs = cells[::2], cells[1::2]
    labels = pd.get_dummies(theirs.obs["subpop"], dtype=float)
    model = tb.fit(ours, 6)
    table = tb.match(model, pd.DataFrame(labels.to_numpy().T @ theirs.X, list(labels), cells.var_names))
    leading = model.memberships.groupby(ours.obs["subpop"], observed=True).mean().idxmax(axis=1)
    assert table.set_index("topic").loc[leading, "match"].tolist() == leading.index.tolist()
