"""The time course on a card."""

import numpy as np
import pandas as pd
import pytest

import topicbraid as tb
from topicbraid.report.time_strips import WIDTH, time_strips
from topicbraid.results import Results


def timed(first, **columns):
    samples = pd.DataFrame(columns).rename(index=str)
    model = tb.TopicModel(pd.DataFrame(np.c_[first, 1 - np.array(first)], samples.index, ["a", "b"]), samples=samples)
    settings = {name: name for name in columns if name != "arm"} | {"groups": ["arm"] * ("arm" in columns)}
    about = {"title": "", "n_samples": len(samples)}
    return Results(
        alignments={"product": tb.align({"m": model})},
        k=2,
        settings=settings | {"versions": {"topicbraid": ""}},
        about=about,
    )


def points(strip):
    x, y = np.array([point.split(",") for point in strip.lines["m", "a"].split()], float).T
    return x / WIDTH, 1 - y / 100


def test_a_point_is_a_subjects_mean_and_says_how_many_samples_it_has():
    course = time_strips(
        timed([0.2, 0.4, 0.9, 0.5, 0.7, 0.1], time=[10, 10, 30, 20, np.nan, 30], subject=list("xxxyyy"))
    )
    x, y = course.strips
    np.testing.assert_allclose(points(x), [[0, 1], [0.3, 0.9]])
    np.testing.assert_allclose(points(y), [[0.5, 1], [0.5, 0.1]])
    assert (x.title, x.support, [n for _, n in x.counts]) == ("subject: x", "1–2 samples a point", ["2", "1"])
    assert (y.support, y.counts) == ("1 sample a point", [])


def test_a_trial_keeps_its_arms_apart_and_names_its_periods_and_visits(view):
    subject, visit = np.divmod(np.arange(100), 5)
    dosed = (subject < 12) & np.isin(visit, [2, 3])
    trial = timed(
        np.where(dosed, 0.93, 0.02),
        time=[f"week {2 * number}" for number in visit],
        subject=subject.astype(str),
        arm=np.where(dosed, "drug", "none"),
    )
    peaks = {strip.support: points(strip)[1].max() for strip in time_strips(trial).strips}
    assert peaks == pytest.approx({"12 samples a point": 0.93, "8 samples a point": 0.02})
    course = view(trial, address="#topic=a").locator(".card:visible .course")
    assert course.locator(".periods").all_inner_texts() == ["drug"]
    assert course.locator(".ticks span").all_inner_texts() == [f"week {2 * number}" for number in range(5)]


def test_visits_with_no_room_for_their_names_are_listed():
    visits = [f"visit {number}" for number in range(1, 13)]
    course = time_strips(timed(np.linspace(0, 1, 12), time=visits[::-1]))
    assert len(course.ticks) < 12 and ", ".join(visits[:11]) in course.notes[-1]
    np.testing.assert_allclose(points(course.strips[0])[1], np.linspace(1, 0, 12), atol=0.005)
    assert not any("haded" in note for note in course.notes)


@pytest.mark.parametrize("time", [[3, 3], [np.nan, np.nan], [np.inf, 1]])
def test_no_time_course_without_two_times(time):
    assert time_strips(timed([1.0, 0.0], time=time)) is None
