import matplotlib
import numpy as np
from matplotlib import pyplot

import topicbraid as tb
from topicbraid.results import Results


def test_a_runs_figures_are_legible_and_leave_matplotlib_as_it_was(analysis, legible):
    before = dict(matplotlib.rcParams)
    figures = tb.plot.standard_figures(analysis)
    assert set(tb.plot.__all__) - set(figures) == {"embedding", "figure_bytes", "path_colours", "standard_figures"}
    assert {"replication", "groups_2"} <= set(figures)
    for figure in figures.values():
        texts = legible(figure)
        assert "Simulated data" in texts
        assert figure.get_figwidth() < 7.3
        assert not any("top:" in text for text in texts)
    assert {"training", "held out", "Agreement between halves", "Refinement"} <= set(legible(figures["choice"]))
    tb.plot.figure_bytes(figures["alignment"], "svg")
    assert (dict(matplotlib.rcParams), pyplot.get_fignums()) == (before, [])


def test_figures_that_do_not_apply_are_left_out(analysis):
    assert "structure" not in tb.plot.standard_figures(
        Results(alignments={"product": tb.align([tb.TopicModel(np.ones((3, 1)))])}, k=1)
    )
    bare = tb.align([tb.TopicModel(analysis.models[k].memberships) for k in (2, 3)])
    figures = tb.plot.standard_figures(Results(alignments={"product": bare}, k=3))
    assert list(figures) == ["alignment", "choice", "structure", "memberships", "prevalence_curve"]
    runs = tb.align({name: tb.TopicModel(analysis.models[3].memberships) for name in "ab"})
    assert "choice" not in tb.plot.standard_figures(Results(alignments={"product": runs}, k=3))
