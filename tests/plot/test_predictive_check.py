import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

import topicbraid as tb


def test_checks_stand_at_their_ratios(analysis, legible):
    table = analysis.tables["checks"].iloc[[0] * 4].assign(replicated=2.0, low=1.0, high=4.0)
    table = table.assign(observed=[2, 2e5, 0, -1], ratio=[1, 1e5, 0, -0.5], flagged=[False, True, True, True])
    ax = tb.plot.predictive_check(table)
    legible(ax)
    assert_allclose([*ax.lines[-2].get_xdata(), *ax.lines[-1].get_xdata()], [0, 5, *[ax.get_xlim()[0]] * 2])


def test_a_long_table_of_checks_keeps_its_flagged_groups(analysis, legible):
    overall = analysis.tables["checks"].iloc[:1]
    groups = overall.iloc[[0] * 50].assign(by="batch", group=range(50), flagged=np.arange(50) == 47)
    texts = legible(tb.plot.predictive_check(pd.concat([overall, groups])))
    assert [text.rpartition(" ")[2] for text in texts if "batch" in text] == ["47"]
    assert "2 of 51 rows" in " ".join(texts).replace("\n", " ")
