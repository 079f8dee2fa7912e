import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import topicbraid as tb


def divergence(own, other):
    own, other = max(own, 1e-12), max(other, 1e-12)
    return own * np.log(own / other) + other - own


def plain_scores(topics, overall, k, score):
    scores = {}
    for g, column in enumerate(topics.T):
        own, others = column[k], np.delete(column, k)
        if score == "weight" and own > 0:
            scores[f"g{g}"] = own
        if score == "excess" and own > 0:
            scores[f"g{g}"] = own - others.sum()
        if score == "distinctive" and own > others.max():
            scores[f"g{g}"] = min(divergence(own, other) for other in others)
        if score == "elevated" and own > overall[g]:
            scores[f"g{g}"] = divergence(own, overall[g])
    return pd.Series(scores).sort_values(ascending=False)


@pytest.mark.parametrize("score", ["weight", "distinctive", "elevated", "excess"])
@pytest.mark.parametrize("with_counts", [False, True])
def test_scores_match_their_definitions(given, score, with_counts):
    rng = np.random.default_rng(0)
    topics = rng.dirichlet(np.ones(30), 4) * (rng.random((4, 30)) < 0.7)
    topics /= topics.sum(axis=1, keepdims=True)
    model = given(topics, rng.dirichlet([1, 2, 3, 4], 9))
    counts = pd.DataFrame(rng.poisson(5, (9, 30)), model.memberships.index, model.topics.columns)
    overall = (counts.sum() / counts.sum().sum() if with_counts else model.shares @ model.topics).to_numpy()
    table = tb.top_features(model, 6, score=score, counts=counts.iloc[::-1, ::-1] if with_counts else None)
    assert list(table) == ["topic", "rank", "feature", "label", "weight", "score", "support", "few_samples"]
    for k, (topic, rows) in enumerate(table.groupby("topic")):
        expected = plain_scores(topics, overall, k, score)[:6]
        assert rows["feature"].tolist() == expected.index.tolist()
        assert rows["rank"].tolist() == list(range(1, len(expected) + 1))
        assert_allclose(rows["score"], expected)
        assert_allclose(rows["weight"], model.topics.loc[topic, expected.index])


@pytest.mark.parametrize("score", ["distinctive", "elevated", "excess"])
def test_one_topic_is_ranked_by_weight(given, score):
    assert tb.top_features(given([[0.2, 0.5, 0, 0.3]]), score=score)["feature"].tolist() == ["g1", "g3", "g0"]


def test_elevated_is_against_the_fitted_counts_also_after_saving(tmp_path):
    # One deep sample takes the overall frequencies far from the mean sample's.
    counts = np.array([[9000, 900, 100], [1, 3, 6], [1, 2, 7], [0, 4, 6]])
    model = tb.fit(counts, 2)
    tb.save(model, tmp_path / "model.h5")
    expected = tb.top_features(model, score="elevated", counts=counts)
    assert expected["feature"].tolist()[:2] == ["2", "1"]
    for each in model, tb.load(tmp_path / "model.h5")[2]:
        pd.testing.assert_frame_equal(tb.top_features(each, score="elevated"), expected)


def test_taxa_are_summed_before_ranking_and_sequences_are_not_labels(given):
    taxonomy = {"Family": ["F1", "F2", "F2", None], "Genus": ["Alpha", "Beta", "Beta", None]}
    model = given([[0.35, 0.25, 0.25, 0.15]], names=[letter * 250 for letter in "ACGT"], features=taxonomy)
    table = tb.top_features(model, taxon_rank="genus")
    assert table["label"].tolist() == ["Beta", "Alpha", "unclassified"]
    assert_allclose(table["weight"], [0.5, 0.35, 0.15])
    assert tb.top_features(model)["label"].str.len().max() < 50


@pytest.mark.parametrize(
    ("options", "message"),
    [({"score": "lift"}, "distinctive"), ({"n": 0}, "whole number"), ({"taxon_rank": "Genus"}, "no taxonomic rank")],
)
def test_bad_arguments_are_named(given, options, message):
    with pytest.raises(tb.InputError, match=message):
        tb.top_features(given([[0.5, 0.5]]), **options)


def test_an_ensemble_or_a_model_without_topics_is_refused(standard):
    with pytest.raises(tb.InputError, match=r"ensemble\[5\]"):
        tb.top_features(tb.Ensemble([standard[1]]))
    with pytest.raises(tb.InputError, match="no topics"):
        tb.top_features(tb.TopicModel(standard[1].memberships))
