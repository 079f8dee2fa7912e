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


def test_subject_batch_and_empty_topics_are_flagged(given):
    subject = np.arange(120) % 6
    memberships = np.column_stack([subject == 0, (subject > 0) & (subject < 4), subject >= 4, 0 * subject])
    model = given(blocks(4), memberships, samples={"who": subject, "plate": subject >= 4})
    counts = model.memberships @ model.topics * np.where(subject == 0, 4000, 400)[:, None]
    summary = tb.summarize(model, counts, subject="who", batch="plate")
    assert [raised(summary, flag) for flag in ("one subject", "depth", "no mass")] == [["t1"], [], ["t4"]]
    assert "t3" in raised(summary, "one plate") and summary["flags"][3] == "no mass"
    assert summary["depth_correlation"][0] == pytest.approx(1)  # yet unflagged: it is a kind of sample that is deeper


def test_background_is_labelled(given, standard):
    rng = np.random.default_rng(0)
    level = rng.uniform(0.2, 0.4, (200, 1))
    everywhere = given(blocks(4), np.hstack([(1 - level) * rng.dirichlet([0.3] * 3, 200), level]))
    spare = given([*blocks(3), np.full(12, 1 / 12)], rng.dirichlet([0.3] * 4, 200))
    for model in everywhere, spare:
        summary = tb.summarize(model)
        assert raised(summary, "background") == ["t4"] and "background" in summary["description"][3]
    assert set(tb.summarize(standard[1], standard[0])["flags"]) == {""}


def test_a_subject_that_is_also_the_batch_is_flagged_once(given):
    model = given(blocks(2), np.eye(2).repeat(20, axis=0), samples={"subject": np.arange(40) // 20})
    assert tb.summarize(model, subject="subject", batch="subject")["flags"].tolist() == ["one subject"] * 2


def test_no_mass_is_one_rule_in_the_flag_and_the_alignment(given):
    memberships = np.random.default_rng(0).dirichlet([1, 1], 40) * 0.995
    model = given(blocks(3), np.column_stack([memberships, np.full(40, 0.005)]))
    topics = tb.align([given(blocks(1, 12), np.ones((40, 1))), model]).topics
    assert topics["no_mass"].tolist()[1:] == [False, False, True]
    assert raised(tb.summarize(model), "no mass") == ["t3"]


def test_memberships_alone_have_no_background():
    ancestry = np.random.default_rng(0).uniform(0.6, 0.8, 100)
    assert set(tb.summarize(tb.TopicModel(np.column_stack([ancestry, 1 - ancestry])))["flags"]) == {""}


def at_depths(model, depths):
    return (model.memberships @ model.topics * depths[:, None]).round()


def test_a_topic_that_shallow_samples_of_every_kind_hold_is_flagged_for_depth(given):
    depths = np.geomspace(300, 30_000, 150)
    contaminant = 200 / depths[:, None]
    model = given(blocks(4), np.hstack([np.eye(3)[np.arange(150) % 3] * (1 - contaminant), contaminant]))
    summary = tb.summarize(model, at_depths(model, depths))
    assert raised(summary, "depth") == ["t4"] and "falls with depth" in summary["description"][3]


def test_failed_libraries_raise_no_depth_or_batch_flag(given):
    rng, failed = np.random.default_rng(0), np.arange(200) < 40
    first = np.where(failed, 0.95, rng.uniform(0, 0.2, 200))
    model = given(blocks(2), np.column_stack([first, 1 - first]), samples={"run": np.arange(200) // 50})

    def flags(least):
        return tb.summarize(model, at_depths(model, np.where(failed, least, 200_000)), batch="run")["flags"][0]

    assert "one run" in flags(5_000) and flags(50) == ""


def t_cells(given, in_second, rng):
    """Half of the cells are T cells, whose split between two topics may depend on the chemistry."""
    chemistry, is_t = np.arange(600) % 3, rng.random(600) < 0.5
    mean = np.array([0.83, in_second, 0.7])[chemistry]
    part = rng.beta(5 * mean, 5 * (1 - mean))
    return given(blocks(3), np.column_stack([is_t * part, is_t * (1 - part), ~is_t]), samples={"kit": chemistry})


def test_a_topic_that_is_far_commoner_in_one_batch_is_flagged(given):
    rng = np.random.default_rng(0)
    summary = tb.summarize(t_cells(given, 0.3, rng), batch="kit")
    assert raised(summary, "one kit") == ["t1", "t2"] and summary["top_kit_fraction"][0] < 0.5
    assert "% in kit 0 and 1" in summary["description"][0]
    assert not raised(tb.summarize(t_cells(given, 0.75, rng), batch="kit"), "one kit")


@pytest.mark.parametrize("n_batches", [2, 6, 15])
def test_batches_drawn_at_random_are_not_flagged_even_by_whole_subjects(given, n_batches):
    rng, subject = np.random.default_rng(n_batches), np.arange(900) // 15
    typical = rng.dirichlet([0.3, 0.2, 0.1, 0.05], 60)[subject]
    model = given(blocks(4), 0.9 * typical + 0.1 * rng.dirichlet([1] * 4, 900), samples={"who": subject})

    def false_alarms(units, **options):
        draws = {f"b{at}": rng.integers(n_batches, size=900)[units] for at in range(20)}
        batch = [values for _, values in pd.DataFrame(draws, model.memberships.index).items()]
        return tb.summarize(model, batch=batch, **options)["flags"].str.count("one b").sum()

    assert false_alarms(np.arange(900)) == 0 and false_alarms(subject, subject="who") <= 1
    assert false_alarms(subject) > 5  # so it is knowing the subjects that keeps them down


def test_chemistries_are_flagged_in_real_cells_and_cell_types_are_not_for_their_depth(study):
    adata = study("pbmc_3chem")
    model = tb.fit(adata, 6, restarts=1, threads=1)
    of_t_cells = model.memberships[adata.obs["cell_type"].str.startswith("T")].mean().idxmax()
    assert of_t_cells in raised(tb.summarize(model, adata, batch="batch"), "one batch")
    summary = tb.summarize(tb.fit(study("kang"), 4, restarts=1, threads=1), study("kang"))
    assert summary["depth_correlation"].abs().max() > 0.5 and not raised(summary, "depth")
