import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import topicbraid as tb


def model_of(**columns):
    samples = pd.DataFrame(columns).rename(index=str)
    return tb.TopicModel(np.random.default_rng(0).dirichlet([1, 1], len(samples)), samples=samples)


def test_a_dot_is_a_subjects_mean_and_the_box_is_of_those_means(legible):
    who = np.r_[[0] * 20, 1:12]
    model = model_of(who=who, arm=np.where(who < 5, "case", np.where(who < 11, "control", None)))
    figure = tb.plot.groups(model, "arm", subject="who")
    texts = legible(figure)
    assert {"case (5)", "control (6)"} <= set(texts)
    assert "Left out: 1 sample with" in " ".join(texts).replace("\n", " ")
    means = model.memberships.iloc[:, 1].groupby(who).mean()
    ax = figure.axes[1]
    x, y = ax.lines[0].get_xydata().T
    for row, own in enumerate([means[:5], means[5:11]]):
        assert_allclose(sorted(x[y.round() == row]), sorted(own))
        assert_allclose(ax.collections[1].get_paths()[row].vertices[:2, 0], own.quantile([0.25, 0.75]))
        assert_allclose(ax.collections[-1].get_segments()[row][:, 0], own.median())


def test_a_subjects_two_means_are_joined_within_each_stratum(legible):
    model = model_of(who=[1, 1, 2, 2] * 2, stage=["pre", "post"] * 4, site=np.repeat(["gut", "skin"], 4))
    figure = tb.plot.groups(model, "stage", subject="who", within="site")
    assert "skin, pre (2)" in legible(figure)
    joined = sorted(sorted(line[:, 0]) for line in figure.axes[0].collections[3].get_segments())
    assert_allclose(joined, sorted(map(sorted, model.memberships.to_numpy()[:, 0].reshape(4, 2))))


def test_many_samples_are_thinned_but_all_count_in_the_box():
    model = model_of(arm=np.arange(50_000) % 2)
    figure = tb.plot.groups(model, "arm")
    assert len(figure.axes[0].lines[0].get_xdata()) == 1500
    assert figure.axes[0].collections[-1].get_segments()[1][0, 0] == pytest.approx(
        model.memberships.iloc[1::2, 0].median()
    )


def test_an_analysis_gives_its_periods_in_order_of_time_and_its_tests(analysis, legible):
    samples = analysis.models[5].samples
    alphabetical = samples["treatment"].astype(str).rename("phase")
    texts = legible(tb.plot.groups(analysis, alphabetical, k=2))
    assert [text for text in texts if text.endswith("(16)")] == ["before (16)", "antibiotic (16)", "after (16)"]
    tests = analysis.tables["omnibus"].query("model == 5 and covariate == 'diet' and topic != 'all'")
    drawn = [text for text in legible(tb.plot.groups(analysis, "diet")) if text.startswith("q =")]
    assert drawn == [f"q = {q:.2g}" for q in tests["q_value"]]
