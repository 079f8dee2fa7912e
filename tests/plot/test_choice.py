from numpy.testing import assert_allclose

import topicbraid as tb


def test_choice_draws_the_tables_it_is_given(analysis, legible):
    (agreement, _) = tb.plot.choice(analysis.choice).axes
    assert_allclose(agreement.lines[0].get_ydata(), analysis.choice.agreement)
    figure = tb.plot.choice(analysis.tables["replicates"])
    legible(figure)
    assert [len(ax.collections[0].get_paths()) for ax in figure.axes] == [2, 2, 2]
    assert len(tb.plot.choice(analysis.choice, alignment=analysis.alignment).axes) == 5
