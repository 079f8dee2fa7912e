import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import topicbraid as tb


def test_many_samples_make_small_figures_with_the_right_areas():
    rng = np.random.default_rng(0)
    n = 100_000
    samples = pd.DataFrame({"x": rng.random(n), "y": rng.random(n), "donor": rng.integers(300, size=n)}).rename(
        index=str
    )
    model = tb.TopicModel(rng.dirichlet([1, 0.5, 0.2], n), samples=samples)
    bars = tb.plot.structure(model)
    areas = [np.trapezoid(*patch.get_xy()[:, ::-1].T) for patch in bars.patches]
    assert_allclose(areas[::-1], model.shares.cumsum())
    over_time = tb.plot.timeseries(model, time="x", subject="donor")
    for plot in bars, over_time, tb.plot.memberships(model), tb.plot.embedding(model, samples):
        assert len(tb.plot.figure_bytes(plot.figure, "svg")) < 600_000


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::topicbraid.TopicbraidWarning")
@pytest.mark.parametrize(
    "values",
    [
        [7] * 24,
        [True, False] * 12,
        pd.array([1, 2, None] * 8, dtype="Int64"),
        pd.Categorical(["b", "a", None] * 8, ["unused", "b", "a"]),
        np.r_[np.linspace(0, 1, 22), np.nan, np.inf],
        pd.date_range("2024-01-01", periods=3, freq="h").repeat(8),
        ["pre", 1, 2.5] * 8,
    ],
)
def test_any_kind_of_column_can_group_or_order_the_samples(values, legible):
    samples = pd.DataFrame({"x": values, "who": np.arange(24) // 2, "visit": np.arange(24) % 2}).rename(index=str)
    model = tb.TopicModel(np.random.default_rng(0).dirichlet([1, 1], 24), samples=samples)
    assert any("24 samples by x" in text for text in legible(tb.plot.structure(model, by="x", order="x")))
    assert "x" in legible(tb.plot.timeseries(model, time="x", subject="who"))
    assert "visit" in legible(tb.plot.timeseries(model, time="visit", subject="x", periods="x"))


def test_groups_nest_within_the_first_column(legible):
    samples = pd.DataFrame({"site": list("bbaaab"), "arm": list("xyxxyx")}).rename(index=str)
    first = np.arange(6) / 10
    ax = tb.plot.structure(tb.TopicModel(np.c_[first, 1 - first], samples=samples), by=["site", "arm"])
    assert [text for text in legible(ax) if "\n(" in text] == [
        f"{name}\n({n})" for name, n in zip("xyxyab", [2, 1, 2, 1, 3, 3], strict=True)
    ]
    heights = pd.unique(ax.patches[-1].get_xy()[:, 1])
    assert_allclose(heights, [0, 0.2, 0.3, 0.4, 0.5, 0.1])
