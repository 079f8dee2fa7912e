import numpy as np
import pandas as pd
import pytest
from matplotlib import colormaps, pyplot
from matplotlib.colors import to_hex

import topicbraid as tb
from topicbraid.plot.sankey_layout import sankey_layout


def random_models(ks, seed=0):
    rng = np.random.default_rng(seed)
    return [tb.TopicModel(rng.dirichlet(rng.gamma(0.7, size=k) + 0.01, 40), rng.dirichlet(np.ones(50), k)) for k in ks]


def test_rectangles_take_their_paths_or_their_scores_colour():
    alignment = tb.align(random_models(range(1, 7)))
    nodes = sankey_layout(alignment).nodes

    def drawn(colour_by):
        return [
            to_hex(face) for face in tb.plot.alignment(alignment, colour_by=colour_by).collections[1].get_facecolor()
        ]

    assert drawn("path") == list(nodes["path"].map(tb.plot.path_colours(alignment)))
    assert drawn("coherence")[:-6] == [to_hex(colormaps["viridis"](score)) for score in nodes["coherence"][:-6]]
    assert drawn("coherence")[-6:] == drawn("refinement")[-6:] == ["#bdbdbd"] * 6


def test_thirty_topics_are_all_labelled_in_their_own_colour(legible):
    alignment = tb.align(random_models([2, 10, 20, 30]))
    texts = legible(tb.plot.alignment(alignment))
    assert {f"k30_t{number}" for number in range(1, 31)} <= set(texts)
    assert len(set(tb.plot.path_colours(alignment).values())) == 30


def test_one_model_and_models_that_share_topic_names(legible):
    assert "K=3" in legible(tb.plot.alignment(tb.align(random_models([3])), colour_by="refinement"))
    named = dict(zip(["a rather long name for a model", "$x^2$", "_x"], random_models([3, 3, 3]), strict=True))
    assert set(named) <= set(legible(tb.plot.alignment(tb.align(named), labels="all")))


def test_a_topic_with_no_mass_is_drawn(legible):
    models = [tb.TopicModel(np.ones((4, 1))), tb.TopicModel(np.tile([0.5, 0.5, 0], (4, 1)))]
    with pytest.warns(tb.TopicbraidWarning):
        alignment = tb.align(models)
    assert "k3_t3" in legible(tb.plot.alignment(alignment))


def test_given_axes_are_drawn_in_and_keep_their_place():
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(9, 4))
    place = right.get_position().bounds
    assert tb.plot.alignment(tb.align(random_models([2, 3])), ax=right) is right
    assert (right.get_position().bounds, list(figure.get_size_inches())) == (place, [9, 4])
    assert right.collections
    assert not left.collections
    assert pyplot.get_fignums() == [figure.number]


@pytest.mark.parametrize("bar", [0.5, 0.7])
def test_topics_that_recur_are_blue_and_the_others_orange(bar, legible):
    alignment = tb.align(random_models([2, 4]))
    table = alignment.topics.assign(k=0, replication=[0.95, bar + 0.01, bar - 0.01, 0.05, 0.3, np.nan])
    table["recurs"] = pd.array([True, True, False, False, False, None], "boolean")
    ax = tb.plot.alignment(alignment, colour_by="replication", replication=table[::-1])
    red, _, blue, _ = ax.collections[1].get_facecolor().T
    sides = dict(zip(sankey_layout(alignment).nodes["topic"], np.sign(blue - red), strict=True))
    assert [sides[topic] for topic in table["topic"]] == [1, 1, -1, -1, -1, 0]
    assert "not tested" in " ".join(legible(ax)).replace("\n", " ")
