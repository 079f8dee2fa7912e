import numpy as np
import pandas as pd
import pytest

import topicbraid as tb


def test_prevalence_is_strict_and_gives_its_denominator(given):
    first = np.array([0.25, 0.25, 0.5, 0, 1])
    model = given(np.eye(2), np.column_stack([first, 1 - first]), samples={"site": ["b", "a", "a", None, "b"]})
    table = tb.prevalence(model, threshold=0.25)
    assert table[["prevalence", "threshold", "n_above", "n_samples"]].iloc[0].tolist() == [0.4, 0.25, 2, 5]
    assert tb.summarize(model, threshold=0.25)["prevalence"].tolist() == [0.4, 0.8]
    grouped = tb.prevalence(model, threshold=0.25, by="site")
    assert grouped[["topic", "group", "n_above", "n_samples", "share"]].to_numpy().tolist() == [
        ["t1", "a", 1, 2, 0.375],
        ["t1", "b", 1, 2, 0.625],
        ["t2", "a", 2, 2, 0.625],
        ["t2", "b", 1, 2, 0.375],
    ]
    curve = tb.prevalence_curve(model).query("topic == 't1'").set_index("threshold")["n_above"]
    assert len(curve) == 101
    assert curve[[0, 0.24, 0.25, 0.99, 1]].tolist() == [4, 4, 2, 1, 0]


def test_no_sample_can_be_above_a_threshold_of_one(standard):
    assert not tb.prevalence(standard[1], standard[0], threshold=1)["prevalence_high"].any()


def test_a_column_added_after_the_fit_can_group(standard):
    adata, model = standard
    later = adata.copy()
    later.obs = pd.DataFrame({"half": np.arange(250) // 125}, index=adata.obs_names)
    assert tb.prevalence(model, later, by="half")["group"].tolist() == ["0", "1"] * 5
    assert tb.prevalence(model, later, by="batch")["group"].tolist() == ["a", "b", "c"] * 5


@pytest.mark.parametrize("threshold", [10, -0.1, "0.1", float("nan")])
def test_a_bad_threshold_is_refused(standard, threshold):
    with pytest.raises(tb.InputError, match="from 0 to 1"):
        tb.prevalence(standard[1], threshold=threshold)


def test_prevalence_by_an_empty_column_is_refused():
    with pytest.raises(tb.InputError, match="no sample has a value"):
        tb.prevalence(tb.TopicModel(np.eye(2)), by=pd.Series([np.nan, np.nan]))


def test_curves_by_group_match_plain_at_thresholds_in_any_order(given):
    rng, steps = np.random.default_rng(0), [0.5, 0.1, 0.5, 0]
    first, site = rng.integers(11, size=40) / 10, rng.choice(["a", "b", None], 40)
    model = given(np.eye(2), np.column_stack([first, 1 - first]), samples={"site": site})
    expected = [
        [topic, group, step, (model.memberships[topic][site == group] > step).sum(), (site == group).sum()]
        for topic in ("t1", "t2")
        for group in "ab"
        for step in steps
    ]
    assert tb.prevalence_curve(model, steps, by="site").drop(columns="prevalence").to_numpy().tolist() == expected
