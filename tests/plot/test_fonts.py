import warnings
from dataclasses import replace

import topicbraid as tb


def test_missing_glyphs_give_one_warning_for_a_plot_and_one_for_a_run(analysis):
    named = replace(analysis, names={"k5_t1": "乳酸菌", "k5_t2": "大腸菌"}, tables={}, settings={}, choice=None)
    for draw in tb.plot.standard_figures, lambda source: {"one": tb.plot.structure(source).figure}:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            tb.plot.figure_bytes([*draw(named).values()][-1], "png")
        assert [str(one.message)[:25] for one in caught] == ["The figures' font lacks 5"]
