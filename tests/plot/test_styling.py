import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex

import topicbraid as tb


def test_a_topic_has_its_paths_colour_in_every_figure(analysis):
    topics = analysis.alignment.topics.query("model == 3")
    expected = list(topics["path"].map(tb.plot.path_colours(analysis.alignment)))
    bars = [patch.get_facecolor() for patch in tb.plot.structure(analysis, k=3).patches][::-1]
    histograms = tb.plot.memberships(analysis.alignment, k=3).collections[1].get_facecolor()
    areas = tb.plot.timeseries(analysis, k=3, subjects=["sim01"]).axes[0].collections[1].get_facecolor()
    dots = tb.plot.topics(analysis, k=3).collections[1]
    by_column = dict(zip(dots.get_offsets()[:, 0], dots.get_facecolor(), strict=True))
    for colours in bars, histograms, areas, [by_column[x] for x in range(3)]:
        assert [to_hex(colour) for colour in colours] == expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: tb.plot.alignment(a, colour_by="share"), "colour_by must be"),
        (lambda a: tb.plot.alignment(a.topics), "not a DataFrame"),
        (lambda a: tb.plot.alignment(a, names=["x"]), "names must be a dict"),
        (lambda a: tb.plot.structure(a.ensemble), "Name it with k="),
        (lambda a: tb.plot.structure(a, k=4), "no model 4"),
        (lambda a: tb.plot.structure(a, by="site"), "no column 'site'"),
        (lambda a: tb.plot.topics(a, k=[]), "at least one"),
        (lambda a: tb.plot.topics(a, group_rank="Phylum"), "no taxonomic rank"),
        (lambda a: tb.plot.memberships(a, threshold=10), "threshold"),
        (lambda a: tb.plot.timeseries(a.models[5]), "needs time="),
        (lambda a: tb.plot.timeseries(a, subjects=["nobody"]), "no 'nobody'"),
        (lambda a: tb.plot.timeseries(a, periods={"course": 3}), "start, end"),
        (lambda a: tb.plot.timeseries(a, periods={"course": (9, 3)}), "ends before it starts"),
        (lambda a: tb.plot.embedding(a, a.models[5].memberships[1:]), "not in the coordinates"),
        (lambda a: tb.plot.predictive_check(a.models[5]), "no checks"),
    ],
)
def test_bad_arguments_are_refused_before_any_figure_opens(analysis, call, message):
    with pytest.raises(tb.InputError, match=message):
        call(analysis)
    assert pyplot.get_fignums() == []
