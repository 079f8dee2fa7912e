import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import topicbraid as tb

each_method = pytest.mark.parametrize(
    "how", [{"method": "product"}, {"method": "transport"}, {"method": "transport", "reg": 1e-3}], ids=str
)


def random_model(k, seed=0, n_samples=40):
    rng = np.random.default_rng([k, seed])
    return tb.TopicModel(rng.dirichlet(np.full(k, 0.3), n_samples), rng.dirichlet(np.full(25, 0.2), k))


def with_share(model, share):
    """The same model, with its second topic's share set."""
    memberships = model.memberships.copy()
    memberships.iloc[:, 1] = 0
    memberships = memberships.div(memberships.sum(axis=1), axis=0) * (1 - share)
    memberships.iloc[:, 1] = share
    return tb.TopicModel(memberships, model.topics)


def with_twins(model):
    memberships, topics = model.memberships.copy(), model.topics.copy()
    memberships.iloc[:, 0] = memberships.iloc[:, 1] = memberships.iloc[:, :2].mean(axis=1)
    topics.iloc[1] = topics.iloc[0]
    return tb.TopicModel(memberships, topics)


def plain_scores(edges, models):
    """Paths, coherence and refinement, one topic at a time, straight from the definitions."""
    owner = {topic: k for k, model in models.items() for topic in model.memberships}
    rows = list(edges.itertuples())
    path, coherence, refinement = {}, {}, {}
    for topic in reversed(owner):
        onward = [row for row in rows if row.topic == topic]
        path[topic] = path[max(onward, key=lambda r: r.weight_out + r.weight_in).next_topic] if onward else topic
        n_later = len({row.next_model for row in onward})
        total = sum(row.weight_out * row.weight_in for row in onward)
        refinement[topic] = owner[topic] * total / n_later if onward else np.nan
    for topic in owner:
        by_model = {}
        for row in rows:
            if topic in (row.topic, row.next_topic) and path[row.topic] == path[row.next_topic]:
                other = row.next_model if row.topic == topic else row.model
                by_model[other] = by_model.get(other, 0) + min(row.weight_in, row.weight_out)
        coherence[topic] = np.mean(list(by_model.values()) or [0])
    return pd.DataFrame({"path": path, "coherence": coherence, "refinement": refinement})


@each_method
@pytest.mark.parametrize("seed", range(4))
def test_scores_and_margins(how, seed):
    alignment = tb.align([random_model(k, seed) for k in (1, 2, 4, 5, 7)], **how)
    topics = alignment.topics.set_index("topic")
    plain = plain_scores(alignment.edges, alignment.models).loc[topics.index]
    assert topics["path"].tolist() == plain["path"].tolist()
    assert_allclose(topics[["coherence", "refinement"]], plain[["coherence", "refinement"]], atol=1e-12)
    assert topics["coherence"].between(0, 1).all()
    for topic, model, scaled in ("topic", "next_model", "weight_out"), ("next_topic", "model", "weight_in"):
        sums = alignment.edges.groupby([topic, model])[["weight", scaled]].sum()
        assert_allclose(sums["weight"], topics.loc[sums.index.get_level_values(0), "share"], atol=1e-9)
        assert_allclose(sums[scaled], 1)


@each_method
@pytest.mark.parametrize("change", [lambda model: model, with_twins], ids=["distinct", "twins"])
def test_permuting_topics_only_permutes_the_result(how, change):
    models = [random_model(2), change(random_model(4)), random_model(6)]
    permuted = [tb.TopicModel(model.memberships.iloc[:, ::-1], model.topics) for model in models]
    first, second = tb.align(models, **how), tb.align(permuted, **how)
    assert second.topics["topic"].tolist()[:2] == ["k2_t2", "k2_t1"]
    for name, keys in ("topics", ["topic"]), ("edges", ["topic", "next_topic"]):
        pd.testing.assert_frame_equal(*(getattr(one, name).set_index(keys).sort_index() for one in (first, second)))


def test_tied_plans_do_not_depend_on_the_order_of_topics():
    disjoint = np.eye(6)
    first = tb.TopicModel([[0.5, 0.3, 0.2]], disjoint[:3])
    names = ["a", "b", "c"]
    second = pd.DataFrame([[0.6, 0.25, 0.15]], columns=names), pd.DataFrame(disjoint[3:], names)
    plans = [
        tb.align([first, tb.TopicModel(second[0][order], second[1])], method="transport").edges
        for order in (names, ["c", "a", "b"])
    ]
    assert_allclose(*(plan.sort_values(["topic", "next_topic"])["weight"] for plan in plans))


def test_a_clean_split_by_hand():
    coarse = tb.TopicModel([[1, 0], [1, 0], [0, 1], [0, 1]])
    fine = tb.TopicModel([[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, 1]])
    alignment = tb.align([coarse, fine])
    assert alignment.topics["path"].tolist() == ["k3_t1", "k3_t3", "k3_t1", "k3_t2", "k3_t3"]  # a tie: the earlier
    assert alignment.topics["coherence"].tolist() == [0.5, 1, 0.5, 0, 1]
    assert_allclose(alignment.topics["refinement"], [2, 2, np.nan, np.nan, np.nan])
    assert alignment.n_paths.to_dict() == {2: 2, 3: 3}
    assert alignment.switching(3).iloc[0].tolist() == ["k3_t1", "k3_t2", 2, 2, "k2_t1"]


@each_method
@pytest.mark.parametrize("place", range(3))
def test_a_topic_with_no_mass_is_flagged(how, place):
    models = [random_model(k) for k in (3, 4, 5)]
    models[place] = with_share(models[place], 0)
    empty = f"k{place + 3}_t2"
    with pytest.warns(tb.TopicbraidWarning, match=empty):
        alignment = tb.align(models, **how)
    topics, edges = alignment.topics, alignment.edges
    assert topics.loc[topics["no_mass"], "topic"].tolist() == [empty]
    weights = edges[["weight", "weight_out", "weight_in"]]
    assert (weights[(edges["topic"] == empty) | (edges["next_topic"] == empty)] == 0).all(axis=None)
    assert np.isfinite(weights).all(axis=None) and np.isfinite(topics["coherence"]).all()
    assert topics["refinement"].isna().tolist() == (topics["model"] == 5).tolist()


@each_method
@pytest.mark.parametrize("share", [1e-5, 1e-9])
def test_a_tiny_topic_is_flagged_but_keeps_its_weights(how, share):
    alignment = tb.align([random_model(2), with_share(random_model(3), share), random_model(4)], **how)
    assert alignment.topics.loc[alignment.topics["no_mass"], "topic"].tolist() == ["k3_t2"]
    for side in "topic", "next_topic":
        assert_allclose(alignment.edges.loc[alignment.edges[side] == "k3_t2", "weight"].sum(), share, rtol=1e-4)


@each_method
def test_a_single_model(how):
    alignment = tb.align([random_model(3)], **how)
    assert alignment.edges.empty and "weight_in" in alignment.edges
    assert alignment.topics["path"].tolist() == alignment.topics["topic"].tolist()
    assert (alignment.topics["coherence"] == 0).all() and alignment.n_paths.to_dict() == {3: 3}


@each_method
def test_models_and_topics_are_ordered_by_number(how):
    alignment = tb.align([random_model(k) for k in (10, 2, 11, 9)], **how)
    assert alignment.n_paths.index.tolist() == alignment.by_model()["k"].tolist() == [2, 9, 10, 11]
    assert alignment.topics["topic"].tolist() == [f"k{k}_t{t}" for k in (2, 9, 10, 11) for t in range(1, k + 1)]
    assert (alignment.edges["model"] < alignment.edges["next_model"]).all()


def test_models_of_one_k_keep_their_names_and_order():
    models = {"z": random_model(3, 1), "big": random_model(4), "a": random_model(3, 2)}
    assert tb.align(models).n_paths.index.tolist() == ["z", "a", "big"]
    assert list(tb.align(models.values()).models) == ["3_1", "3_2", "4"]


def test_the_last_model_has_no_coherence_in_summaries():
    alignment = tb.align([random_model(k) for k in (2, 3, 4)])
    table = alignment.by_model().set_index("k")[["mean_coherence", "min_coherence"]]
    assert table.loc[4].isna().all() and table.loc[[2, 3]].notna().all(axis=None)
    assert alignment.topics["coherence"].notna().all()


@each_method
def test_ids_are_unique_among_models_of_one_k(how):
    models = {"z": random_model(3, 1), "a": random_model(3, 2), "big": random_model(4)}
    alignment = tb.align(models, **how)
    ids = alignment.topics["topic"].tolist()
    assert ids[2:7] == ["z_k3_t3", "a_k3_t1", "a_k3_t2", "a_k3_t3", "k4_t1"]
    assert ids == [topic for model in alignment.models.values() for topic in model.topics.index]
    assert_allclose(alignment.models["a"].memberships["a_k3_t2"], models["a"].memberships["k3_t2"])
    assert {*alignment.edges["topic"], *alignment.edges["next_topic"], *alignment.memberships()["topic"]} == set(ids)
    assert tb.align(alignment.models, **how).topics["topic"].tolist() == ids


def test_another_tools_ids_are_unique_across_ks():
    models = [tb.TopicModel(random_model(k).memberships.set_axis(list("abc")[:k], axis=1)) for k in (2, 3)]
    assert tb.align(models).topics["topic"].tolist() == ["k2_a", "k2_b", "k3_a", "k3_b", "k3_c"]


def test_transport_takes_other_samples_and_overlapping_features():
    first = random_model(4)
    order = [2, 0, 3, 1]
    topics = first.topics.iloc[order, :3:-1].assign(extra=0.1).set_axis(list("abcd"))
    memberships = first.memberships.iloc[:, order].set_axis(list("abcd"), axis=1).add_prefix("other", axis=0)
    second = tb.TopicModel(memberships, topics.div(topics.sum(axis=1), axis=0))
    edges = tb.align([first, second], method="transport").edges.query("weight_in > 0.999")
    assert edges["next_topic"].tolist() == ["b", "d", "a", "c"]
    with pytest.raises(tb.InputError, match="different samples need method='transport'"):
        tb.align([first, second])
    with pytest.raises(tb.InputError, match="Too few features are shared: 0"):
        tb.align([first, tb.TopicModel(second.memberships, second.topics.add_prefix("x"))], method="transport")


def test_product_weights_over_many_shuffled_samples():
    first, second = (random_model(k, n_samples=9000) for k in (2, 3))
    edges = tb.align([first, tb.TopicModel(second.memberships.sample(frac=1, random_state=0))]).edges
    assert_allclose(edges["weight"], (first.memberships.T @ second.memberships).to_numpy().ravel() / 9000)


def test_switching_follows_its_definition():
    alignment = tb.align([random_model(k) for k in range(2, 7)])
    inflow = alignment.edges.set_index(["topic", "next_topic"])["weight_in"]
    for lookback, models in (1, [4]), (2, [3, 4]), (9, [2, 3, 4]):
        parents = alignment.topics[alignment.topics["model"].isin(models)]
        pairs = alignment.switching(5, lookback=lookback)
        assert len(pairs) == 10 and pairs["score"].is_monotonic_decreasing
        for pair in pairs.itertuples():
            scores = [
                v.refinement * inflow[v.topic, pair.topic] * inflow[v.topic, pair.other_topic]
                for v in parents.itertuples()
            ]
            assert pair.score == pytest.approx(max(scores))


def test_long_memberships_and_paths():
    alignment = tb.align([random_model(2), random_model(11)])
    long = alignment.memberships()
    assert long.columns.tolist() == ["sample", "model", "topic", "path", "membership"] and len(long) == 40 * 13
    row = long.set_index(["sample", "topic"]).loc[("7", "k2_t2")]
    assert row["membership"] == alignment.models[2].memberships.loc["7", "k2_t2"]
    assert row["path"] == alignment.topics["path"][1]
    assert set(alignment.memberships(2)["model"]) == {2}
    paths = alignment.paths(2)
    assert paths["path"].unique().tolist() == [f"k11_t{t}" for t in range(1, 12)]
    for row in paths.itertuples():
        assert row.top_features == ", ".join(alignment.models[row.model].topics.loc[row.topic].nlargest(2).index)


def test_replicates():
    ensembles = [[random_model(k, seed) for k in (2, 3)] for seed in range(3)]
    table = tb.align_replicates(ensembles)
    assert table[["replicate", "k"]].to_numpy().tolist() == [[r, k] for r in (1, 2, 3) for k in (2, 3)]
    assert table["min_coherence"][2] == tb.align(ensembles[1]).topics["coherence"][:2].min()
    with pytest.raises(tb.InputError, match="list of ensembles"):
        tb.align_replicates(tb.Ensemble(ensembles[0]))


def test_notebook_summaries_escape_labels():
    name = "</script><b>x"
    model = tb.TopicModel(pd.DataFrame({name: [1.0]}), pd.DataFrame({name: [1.0]}, [name]))
    choice = tb.Choice(1, pd.DataFrame({"k": [1]}), [name])
    for result in model, tb.align({name: model}), choice:
        assert name not in result._repr_html_() and "&lt;/script&gt;&lt;b&gt;x" in result._repr_html_()
    assert "lowest_share" in tb.Ensemble([model])._repr_html_()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tb.align([]), "no models"),
        (lambda: tb.Ensemble([random_model(2), random_model(2, 1)]), "one model for each K"),
        (lambda: tb.align([np.eye(2)]), "TopicModel"),
        (lambda: tb.align([random_model(2)], method="exact"), "'product' or 'transport'"),
        (lambda: tb.align([random_model(2)], reg=0.1), "only to transport"),
        (lambda: tb.align([random_model(2)], method="transport", reg=-1), "reg must"),
        (lambda: tb.align([random_model(2), random_model(3, n_samples=41)]), "'40'"),
        (lambda: tb.align([random_model(2, n_samples=41), random_model(3)]), "'40'"),
        (lambda: tb.align([tb.TopicModel(np.eye(2))], method="transport"), "only memberships"),
        (lambda: tb.align([tb.TopicModel(np.eye(500))] * 13), "limit"),
        (lambda: tb.align([random_model(2)]).switching(2), "first"),
        (lambda: tb.align([random_model(2)]).memberships(3), "no model 3"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(tb.InputError, match=message):
        call()
