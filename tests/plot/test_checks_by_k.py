from dataclasses import replace

import pandas as pd
from numpy.testing import assert_allclose

import topicbraid as tb


def test_ratios_stand_on_a_log_scale_and_those_without_a_logarithm_are_left_out(analysis, legible):
    table = pd.DataFrame({"model": [2, 3, 5, 6], "check": "pearson", "ratio": [1000, 10, -1, 1]})
    ax = tb.plot.checks_by_k(replace(analysis, tables={"checks_by_k": table}))
    assert {"1", "1,000"} <= set(legible(ax))
    assert_allclose(ax.lines[0].get_xydata(), [[2, 3], [3, 1], [6, 0]])
