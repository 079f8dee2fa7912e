from dataclasses import replace

import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex

import topicbraid as tb
from topicbraid.plot.styling import rule_labels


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
        (lambda a: tb.plot.alignment(a.alignment, colour_by="replication"), "pass replication="),
        (lambda a: tb.plot.groups(a.models[5]), "needs by="),
        (lambda a: tb.plot.groups(a, ["subject", "day"]), "gives 384 groups"),
        (lambda a: tb.plot.memberships(a, by=["subject", "day"]), "gives 384 groups"),
        (lambda a: tb.plot.effects(a.tables["associations"]), "Name it with k="),
        (lambda a: tb.plot.effects(a.topics), "table from topicbraid.associate"),
        (lambda a: tb.plot.transitions(a.models[5]), "table from topicbraid.transitions"),
        (lambda a: tb.plot.ranked_weights(a, "k9_t1"), "no topic 'k9_t1'"),
        (lambda a: tb.plot.prevalence_curve(a, threshold=2), "threshold"),
        (lambda a: tb.plot.check_distributions(a.topics), "no distributions"),
        (lambda a: tb.plot.checks_by_k(a.ensemble), "needs an Analysis"),
        (lambda a: tb.plot.predictive_check(a.models[5]), "no checks"),
    ],
)
def test_bad_arguments_are_refused_before_any_figure_opens(analysis, call, message):
    with pytest.raises(tb.InputError, match=message):
        call(analysis)
    assert pyplot.get_fignums() == []


@pytest.mark.parametrize("plot", ["topics", "structure", "memberships", "timeseries", "groups", "effects", "markers"])
def test_plots_made_in_python_keep_the_runs_labels(analysis, plot, legible):
    labels = analysis.topics.query("model == 5")["label"]
    texts = " ".join(legible(getattr(tb.plot, plot)(analysis))).replace("\n", " ").replace("  ", " ")
    assert [label for n, label in enumerate(labels, 1) if f"k5_t{n} {label}" not in texts] == []


def test_a_model_without_topics_has_no_labels_beside_one_that_has(analysis):
    summary = analysis.tables["summary"]
    unlabelled = replace(
        analysis, tables={"summary": summary.assign(label=summary["label"].where(summary["model"] != 2))}
    )
    assert [bool(rule_labels(unlabelled, analysis.models[k])) for k in (2, 3)] == [False, True]
