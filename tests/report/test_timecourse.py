import numpy as np
import pandas as pd
import pytest

import topicbraid as tb
from topicbraid.report.timecourse import POOLED_TIMES, WIDTH, time_course
from topicbraid.results import Results


def timed(memberships, **columns):
    samples = pd.DataFrame(columns).rename(index=str)
    model = tb.TopicModel(pd.DataFrame(memberships, samples.index, ["a", "b"]), samples=samples)
    settings = {name: name for name in columns if name != "arm"} | {"groups": ["arm"] * ("arm" in columns)}
    return Results(alignments={"product": tb.align({"m": model})}, k=2, settings=settings)


def points(strip):
    x, y = np.array([point.split(",") for point in strip.lines["m", "a"].split()], float).T
    return x / WIDTH, 1 - y / 100


def test_time_course_is_each_subjects_mean_at_each_time():
    first = np.array([0.2, 0.4, 0.9, 0.5, 0.7, 0.1])
    course = time_course(timed(np.c_[first, 1 - first], time=[10, 10, 30, 20, np.nan, 30], subject=list("xxxyyy")))
    assert [strip.title for strip in course.strips] == ["x", "y"]
    np.testing.assert_allclose(points(course.strips[0]), [[0, 1], [0.3, 0.9]])
    np.testing.assert_allclose(points(course.strips[1]), [[0.5, 1], [0.5, 0.1]])


def test_time_course_of_many_samples_is_binned_by_arm():
    rng = np.random.default_rng(0)
    time, subject = rng.random(50_000), rng.integers(40, size=50_000)
    first = np.where(subject % 2, time, 1 - time)
    falling, rising = time_course(timed(np.c_[first, 1 - first], time=time, subject=subject, arm=subject % 2)).strips
    for strip, trend in (rising, lambda x: x), (falling, lambda x: 1 - x):
        x, y = points(strip)
        assert len(x) == POOLED_TIMES
        np.testing.assert_allclose(y, trend(x), atol=0.01)


@pytest.mark.parametrize(
    ("time", "ticks"),
    [(["2024-03-01", "2024-01-05"], ["2024-01-05", "2024-03-01"]), (["week 10", "week 2"], ["week 2", "week 10"])],
)
def test_time_course_of_dates_and_words(time, ticks):
    course = time_course(timed([[1.0, 0.0], [0.0, 1.0]], time=time))
    assert [text for _, text in course.ticks] == ticks
    np.testing.assert_allclose(points(course.strips[0]), [[0, 1], [0, 1]])


@pytest.mark.parametrize("time", [[3, 3], [np.nan, np.nan], [np.inf, 1]])
def test_no_time_course_without_two_times(time):
    assert time_course(timed([[1.0, 0.0], [0.0, 1.0]], time=time)) is None
