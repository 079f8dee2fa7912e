import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import topicbraid as tb

TABLE = pd.DataFrame(
    {
        "topic": ["a"] * 5 + ["b"],
        "label": ["HBB", "CD79A", "$x^2$", "LYZ", "ACTB", "CD3E"],
        "log2_fold_change": [9, 4, 2, -3, 0.1, np.nan],
        "q_value": [1e-30, 0, 1e-4, 1e-9, 0.8, np.nan],
        "marker": [False, True, True, False, False, False],
        "few_samples": [True, False, False, False, False, False],
    }
)


def test_only_well_supported_higher_features_are_coloured_and_named(legible):
    ax = tb.plot.markers(TABLE, "a")
    texts = legible(ax)
    assert [text for text in texts if text in list(TABLE["label"])] == ["CD79A", "$x^2$"]
    assert "run high" in " ".join(texts).replace("\n", " ")
    assert list(ax.lines[0].get_xdata()) == [9, -3, 0.1]
    assert_allclose(ax.lines[1].get_xydata() ** [1, 2], [[4, 100], [2, 4]])


def test_without_a_topic_each_gets_a_panel(legible):
    figure = tb.plot.markers(TABLE)
    assert {"a", "b"} <= set(legible(figure))
    with pytest.raises(tb.InputError, match="'a', 'b'"):
        tb.plot.markers(TABLE, "c")


def test_many_features_make_a_small_figure():
    x = np.random.default_rng(0).normal(size=50_000)
    table = pd.DataFrame(
        {"topic": "a", "label": "g", "log2_fold_change": x, "q_value": np.exp(-(x**2)), "marker": x > 2}
    )
    assert len(tb.plot.figure_bytes(tb.plot.markers(table, "a").figure, "svg")) < 150_000
