from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

import topicbraid as tb


def test_choice_draws_the_tables_it_is_given(analysis, legible):
    (agreement, _) = tb.plot.choice(analysis.choice).axes
    assert_allclose(agreement.lines[0].get_ydata(), analysis.choice.agreement)
    figure = tb.plot.choice(analysis.tables["replicates"])
    legible(figure)
    assert [len(ax.collections[0].get_paths()) for ax in figure.axes] == [2, 2, 2]
    assert len(tb.plot.choice(analysis.choice, alignment=analysis.alignment).axes) == 5


def test_the_last_models_coherence_is_left_out(analysis):
    coherence = tb.plot.choice(analysis.alignment).axes[-2]
    assert [list(line.get_xdata()) for line in coherence.lines] == [[2, 3, 5]] * 2


def test_each_topics_replication_and_the_range_of_k_are_shown(analysis, legible):
    table = pd.DataFrame({"topic": list("abcde"), "k": [2, 2, 3, 3, 3], "replication": [0.9, 0.8, 0.7, 0.2, 0.6]})
    table["recurs"] = table["replication"] > 0.5
    figure = tb.plot.choice(replace(analysis.choice, k=3, k_range=(2, 5)), replication=table)
    recurring, failed, suggested = figure.axes[0].lines
    assert np.round(recurring.get_xydata() * [1, 10]).tolist() == [[2, 9], [2, 8], [3, 7], [3, 6]]
    assert (list(failed.get_ydata()), suggested.get_xdata()[0]) == ([0.2], 3)
    assert list(figure.axes[0].patches[0].get_bbox().intervalx) == [1.5, 5.5]
    assert "K=2 to 5" in " ".join(legible(figure)).replace("\n", " ")
