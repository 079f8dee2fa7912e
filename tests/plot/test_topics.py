import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

import topicbraid as tb


def test_dot_areas_are_the_weights_and_rows_are_grouped_by_taxon(analysis, legible):
    model = analysis.models[5]
    ax = tb.plot.topics(model, group_rank="Family")
    assert "Enterobacteriaceae" in legible(ax)
    labels = model.features["Genus"].astype(str) + " " + model.features["Species"].astype(str)
    rows = {text.get_position()[1]: text.get_text() for text in ax.texts if text.get_text() in set(labels)}
    weights = model.topics.set_axis(labels, axis=1)
    drawn = [weights[rows[y]].iloc[int(x)] for x, y in ax.collections[1].get_offsets()]
    assert_allclose(ax.collections[1].get_sizes() / max(ax.collections[1].get_sizes()), drawn / np.max(drawn))
    families = model.features["Family"].set_axis(labels)[[rows[y] for y in sorted(rows)]]
    assert (families != families.shift()).sum() == families.nunique()


def test_topics_of_an_ensemble_shows_every_model(analysis):
    ks = analysis.ensemble.ks
    unasked, listed = tb.plot.topics(analysis.ensemble), tb.plot.topics(analysis.ensemble, k=ks)
    assert unasked.get_xlim() == listed.get_xlim() and unasked.get_xlim()[1] > sum(ks) - 1


def test_each_gene_has_its_own_scale_and_the_labelling_genes_are_rows(legible):
    genes = ["RPL13", "RPS18", "CD79A", "LYZ"]
    weights = np.array([[0.55, 0.4489, 0.001, 0.0001], [0.5, 0.4979, 0.0001, 0.002]])
    model = tb.TopicModel(np.eye(2).repeat(20, axis=0), pd.DataFrame(weights, ["k2_t1", "k2_t2"], genes))
    ax = tb.plot.topics(model, n=1)
    texts = legible(ax)
    assert [text for text in texts if text in genes] == ["CD79A", "LYZ"]
    assert {"0.1%", "0.2%"} <= set(texts)
    sizes = ax.collections[1].get_sizes()
    assert_allclose(sizes / sizes.max(), [1, 0.1, 0.05, 1])
