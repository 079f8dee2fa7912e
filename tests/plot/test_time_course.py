import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import topicbraid as tb
from topicbraid.plot.time_course import run_time_course, time_course
from topicbraid.results import Results


def visits(n_subjects, n_days, **within):
    levels = {"who": range(n_subjects), "day": range(n_days), **within}
    return pd.MultiIndex.from_product(levels.values(), names=list(levels)).to_frame(index=False).rename(index=str)


def model_of(samples, high):
    """The first topic is near 0.9 where ``high``, and near 0.1 elsewhere."""
    first = np.where(high, 0.9, 0.1) + np.random.default_rng(0).uniform(-0.02, 0.02, len(samples))
    return tb.TopicModel(np.c_[first, 1 - first], samples=samples.reset_index(drop=True).rename(index=str))


def course_of(model, *groups, **settings):
    settings = {"time": "day", "subject": "who", "groups": groups, **settings}
    course = run_time_course(Results(alignments={"product": tb.align([model])}, k=2, settings=settings))
    return {panel.title: panel.means(model.memberships.to_numpy())[:, 0].round(1).tolist() for panel in course.panels}


@pytest.mark.parametrize("groups", [["site"], []])
def test_body_sites_stay_apart_whether_or_not_they_are_a_group(groups):
    samples = visits(12, 2, tube=[1, 2], site=["gut", "tongue"])
    model = model_of(samples, samples["site"] == "gut")
    assert course_of(model, *groups) == {"site: gut": [0.9, 0.9], "site: tongue": [0.1, 0.1]}
    few = samples[samples["who"] < 2]
    found = course_of(model_of(few, few["site"] == "gut"), *groups)
    assert (len(found), found["who: 1, site: tongue"]) == (4, [0.1, 0.1])


def test_sites_sampled_on_alternate_days_stay_apart():
    samples = visits(12, 6).assign(site=["gut", "tongue"] * 36)
    assert course_of(model_of(samples, samples["site"] == "gut"), "site")["site: gut"] == [0.9] * 3


def test_technical_replicates_are_averaged_and_counted():
    samples = visits(2, 3, tube=[1, 2])
    course = time_course(model_of(samples, samples["day"] > 0), "day", "who")
    assert [(panel.title, list(panel.n_samples)) for panel in course.panels] == [(f"who: {n}", [2] * 3) for n in (0, 1)]


@pytest.mark.parametrize(("n_treated", "n_days"), [(12, 9), (3, 9), (19, 9), (10, 3)])
def test_treated_and_never_treated_stay_apart_however_few(n_treated, n_days):
    samples = visits(20, n_days)
    on_drug = (samples["who"] < n_treated) & (samples["day"] * 3 // n_days == 1)
    model = model_of(samples.assign(treatment=np.where(on_drug, "drug", "none")), on_drug)
    assert course_of(model, "treatment") == {
        "treatment: drug": list(np.repeat([0.1, 0.9, 0.1], n_days // 3)),
        "treatment: only none": [0.1] * n_days,
    }


def test_a_crossovers_orders_stay_apart_and_so_does_a_second_group():
    samples = visits(12, 4)
    samples["diet"] = np.where((samples["who"] % 2 == 0) == (samples["day"] < 2), "rice", "oats")
    samples["sex"] = np.where(samples["who"] < 6, "f", "m")
    found = course_of(model_of(samples, samples["diet"] == "rice"), "sex", "diet")
    assert sorted(found.values()) == [[0.1, 0.1, 0.9, 0.9]] * 2 + [[0.9, 0.9, 0.1, 0.1]] * 2


def test_a_sequencing_run_is_no_period():
    samples = visits(12, 4)
    model = model_of(samples.assign(run=samples["day"] // 2 + samples["who"] % 2), True)
    assert list(course_of(model, "run")) == [""]


def test_what_is_averaged_or_left_out_is_said():
    samples = visits(12, 2).assign(sex=["f"] * 12 + ["m"] * 12)
    samples["day"] = samples["day"].where(np.arange(24) > 1)
    course = time_course(model_of(samples, True), "day", "who", groups=["sex"], by=[])
    assert course.notes == ["Left out: 2 samples with missing metadata.", "Means run across the values of sex."]


def test_subjects_that_share_no_time_are_put_in_bins():
    samples = visits(10, 3).eval("day = 50 * day**2 + who")
    model = model_of(samples, samples["day"] >= 200)
    (panel,) = time_course(model, "day", "who").panels
    assert list(panel.n_subjects) == [10] * 3
    assert_allclose(panel.means(model.memberships.to_numpy())[:, 0], [0.1, 0.1, 0.9], atol=0.02)


def test_a_failed_library_is_left_out(demo):
    counts = demo[:48].copy()
    counts.X = counts.X.toarray()
    counts.X[0] = np.arange(counts.n_vars) == 0
    course = time_course(tb.fit(counts, 2, restarts=1, threads=1), "day", "subject")
    assert 0 not in course.panels[0].rows
    assert course.notes == ["Left out: 1 sample with very few counts."]
