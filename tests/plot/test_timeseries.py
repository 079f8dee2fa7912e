import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection, PolyCollection
from numpy.testing import assert_allclose
from scipy import stats

import topicbraid as tb
from topicbraid.plot.periods import are_periods
from topicbraid.plot.time_panels import FILLED


def model_of(seed=0, **columns):
    samples = pd.DataFrame(columns).rename(index=str)
    return tb.TopicModel(np.random.default_rng(seed).dirichlet([1, 1], len(samples)), samples=samples)


def shaded(ax):
    return [(patch.get_x(), patch.get_x() + patch.get_width()) for patch in ax.patches]


def first_lane(ax, kind):
    """The times and memberships of the first topic, in the uppermost artist of this kind."""
    top = sorted((each for each in ax.collections if type(each) is kind), key=lambda each: each.zorder)[-1]
    x, y = top.get_paths()[0].vertices.T
    return x, (1 - y) / FILLED


def test_a_subjects_line_and_band_are_matched_by_label_and_sorted_by_time():
    model = model_of(day=[3, 1, np.nan, 2])
    low, high = 0.5 * model.memberships.iloc[::-1, ::-1], 0.5 + 0.5 * model.memberships
    (ax,) = tb.plot.timeseries(model, time="day", intervals=(low, high)).axes
    expected = model.memberships.iloc[[1, 3, 0], 0].to_numpy()
    assert_allclose(first_lane(ax, LineCollection), [[1, 2, 3], expected])
    assert_allclose(first_lane(ax, PolyCollection)[1][:6], [*0.5 * expected, *(0.5 + 0.5 * expected[::-1])])


def test_the_mean_counts_each_subject_once_and_has_a_t_interval():
    who, day = [0] * 30 + [*range(12)] * 2, [1] * 42 + [2] * 12
    model = model_of(who=who, day=day)
    (ax,) = tb.plot.timeseries(model, time="day", subject="who").axes
    each = model.memberships.iloc[:, 0].groupby([np.array(who), np.array(day)]).mean().unstack()
    low, high = stats.t.interval(0.9, 11, each.mean(), stats.sem(each))
    assert_allclose(first_lane(ax, LineCollection)[1], each.mean())
    assert_allclose(first_lane(ax, PolyCollection)[1][:4], [*low, *high[::-1]])


def test_both_antibiotic_courses_are_shaded_in_a_plain_run(study, legible):
    counts = study("antibiotics")
    analysis = tb.analyze(counts, [5], choose_k=False, subject="subject", time="time", groups=["condition"], threads=1)
    figure = tb.plot.timeseries(analysis)
    assert legible(figure).count("2nd Cp") == 3
    for ax, (_, own) in zip(figure.axes, counts.obs.groupby("subject", observed=True), strict=True):
        spans = own.groupby("condition", observed=True)["time"].agg(["min", "max"])
        assert_allclose(shaded(ax), spans.loc[["1st Cp", "1st WPC", "2nd Cp", "2nd WPC"]] + [-0.5, 0.5])


def test_untreated_subjects_are_not_drawn_under_the_treatments_shade():
    who, day = np.divmod(np.arange(20 * 9), 9)
    model = model_of(who=who, day=day, drug=np.where((who < 10) & (day // 3 == 1), "cipro", "none"))
    figure = tb.plot.timeseries(model, time="day", subject="who", periods="drug")
    assert [shaded(ax) for ax in figure.axes] == [[(2.5, 5.5)], []]


def test_periods_without_a_usual_order_are_not_shaded():
    who, day = np.divmod(np.arange(20 * 9), 9)
    model = model_of(who=who, day=day, state=np.random.default_rng(0).choice(list("abc"), len(who)))
    assert not are_periods(model.samples["state"], day.astype(float), who)
    with pytest.warns(tb.TopicbraidWarning, match="No periods"):
        assert shaded(tb.plot.timeseries(model, time="day", subject="who", periods="state").axes[0]) == []


@pytest.mark.parametrize(
    ("times", "ticks"),
    [
        (["week10", "baseline", "week2"], ["baseline", "week2", "week10"]),
        (["2024-03", "2023-11", "2024-01"], ["2023-11", "2024-01", "2024-03"]),
        (pd.to_datetime(["2024-01-10", "2023-10-20", "2024-03-03"], utc=True), ["2023-11", "2024-01", "2024-03"]),
    ],
)
def test_the_axis_names_the_times_in_order(times, ticks, legible):
    texts = legible(tb.plot.timeseries(model_of(when=times), time="when"))
    assert [text for text in texts if text in ticks] == ticks
    assert "Shading" not in " ".join(texts)


def test_chosen_subjects_are_drawn_one_by_one(legible):
    who, day = np.divmod(np.arange(20 * 3), 3)
    figure = tb.plot.timeseries(model_of(who=who, day=day), time="day", subject="who", subjects=range(5, 15))
    assert [text for text in legible(figure) if text.startswith("who")] == [f"who: {n}" for n in range(5, 15)]


def test_dated_periods_and_several_rows_of_panels(legible):
    who, day = np.divmod(np.arange(7 * 30), 30)
    model = model_of(who=who, date=pd.Timestamp("2024-01-01") + pd.to_timedelta(7 * day, unit="D"))
    figure = tb.plot.timeseries(model, time="date", subject="who", periods={"course": ("2024-02-01", "2024-02-11")})
    assert legible(figure).count("course") == 7
    assert np.diff(shaded(figure.axes[0])) == 10
