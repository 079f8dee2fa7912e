import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import jensenshannon

import topicbraid as tb


def raised(summary, flag):
    return summary["topic"][[flag in text.split("; ") for text in summary["flags"]]].tolist()


def blocks(k, width=4):
    """Topics with no feature in common."""
    return np.eye(k).repeat(width, axis=1) / width


def test_a_set_is_flagged_by_odds_and_only_when_it_weighs_enough(given):
    # Ribosomal: 0.65 against 0.42 is less than twice the weight, but more than twice the odds.
    topics = [[0.65, 0, 0.2, 0.15], [0.5, 0.04, 0.23, 0.23], [0.11, 0, 0.09, 0.8]]
    model = given(topics, features={"symbol": ["RPL3", "MT-CO1", "XIST", "ACTB"]})
    with pytest.warns(tb.TopicbraidWarning, match="'absent'"):
        summary = tb.summarize(model, technical_sets={"mine": ["actb"], "absent": ["NOPE"]})
    assert_allclose(summary["ribosomal_weight"], [0.65, 0.5, 0.11])
    assert [raised(summary, flag) for flag in ("ribosomal", "mitochondrial", "mine")] == [["t1"], [], ["t3"]]
    assert raised(summary, "one feature") == ["t1", "t3"]
    assert "65% of its weight is on ribosomal genes, against 42% overall" in summary["description"][0]


def test_the_topic_like_the_ambient_profile_is_flagged(given):
    model = given(blocks(3))
    ambient = pd.Series([1] * 4 + [30] * 4 + [1] * 4 + [500], [*model.topics.columns, "elsewhere"])
    summary = tb.summarize(model, ambient=ambient[::-1])
    assert raised(summary, "ambient") == ["t2"]
    assert summary["ambient_likeness"][1] == pytest.approx(1 - jensenshannon(ambient[:12], blocks(3)[1], 2) ** 2)
    assert not raised(tb.summarize(model, ambient=dict.fromkeys(model.topics.columns, 1)), "ambient")
    with pytest.raises(tb.InputError, match="'g0'"):
        tb.summarize(model, ambient={"g0": -1})


def test_depth_subject_batch_and_empty_topics_are_flagged(given):
    subject = np.arange(120) % 6
    memberships = np.column_stack([subject == 0, (subject > 0) & (subject < 4), subject >= 4, 0 * subject])
    model = given(blocks(4), memberships, samples={"who": subject, "plate": subject >= 4})
    counts = model.memberships @ model.topics * np.where(subject == 0, 4000, 400)[:, None]
    summary = tb.summarize(model, counts, subject="who", batch="plate")
    assert [raised(summary, flag) for flag in ("one subject", "depth", "no mass")] == [["t1"], [], ["t4"]]
    assert "t3" in raised(summary, "one plate") and summary["flags"][3] == "no mass"
    assert summary["depth_correlation"][0] == pytest.approx(1)


def test_background_is_labelled(given, standard):
    rng = np.random.default_rng(0)
    level = rng.uniform(0.2, 0.4, (200, 1))
    everywhere = given(blocks(4), np.hstack([(1 - level) * rng.dirichlet([0.3] * 3, 200), level]))
    spare = given([*blocks(3), np.full(12, 1 / 12)], rng.dirichlet([0.3] * 4, 200))
    for model in everywhere, spare:
        summary = tb.summarize(model)
        assert raised(summary, "background") == ["t4"] and "background" in summary["description"][3]
    assert set(tb.summarize(standard[1], standard[0])["flags"]) == {""}
