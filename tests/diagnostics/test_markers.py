import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from scipy.optimize import linear_sum_assignment

import topicbraid as tb


def planted(seed, n_cells=600, n_genes=400, dispersion=0.0, subject_spread=0.0):
    """Each of three topics raises 30 genes fourfold. Subjects lean towards a topic, and may differ in 100 genes."""
    rng = np.random.default_rng(seed)
    is_marker = np.arange(n_genes) // 30 == np.arange(3)[:, None]
    topics = rng.lognormal(0, 0.7, n_genes) * np.where(is_marker, 4, 1)
    topics /= topics.sum(axis=1, keepdims=True)
    subject = np.arange(n_cells) % 12
    memberships = rng.gamma(0.2 + np.eye(3)[subject % 3]) + 1e-9
    memberships /= memberships.sum(axis=1, keepdims=True)
    rates = 1500 * memberships @ topics
    rates[:, -100:] *= rng.lognormal(-(subject_spread**2) / 2, subject_spread, (12, 100))[subject]
    if dispersion:
        rates *= rng.gamma(1 / dispersion, dispersion, rates.shape)
    adata = anndata.AnnData(sparse.csr_matrix(rng.poisson(rates)))
    adata.obs["subject"] = subject
    return adata, tb.TopicModel(memberships, topics, samples=adata.obs, features=adata.var), is_marker


def wide(table, column, model):
    return table.pivot(index="topic", columns="feature", values=column).reindex_like(model.topics).to_numpy()


@pytest.mark.parametrize("settings", [{}, {"dispersion": 0.3}, {"subject_spread": 0.3}], ids=str)
def test_planted_markers_are_found_and_intervals_cover(settings):
    adata, truth, is_marker = planted(0, **settings)
    subject = "subject" if "subject_spread" in settings else None
    model = tb.fit(adata, 3, restarts=1)
    order = linear_sum_assignment(-truth.memberships.to_numpy().T @ model.memberships.to_numpy())[1]
    called = wide(tb.markers(model, adata, subject=subject), "q_value", model)[order] < 0.05
    assert called[is_marker].mean() > 0.7 and (called & ~is_marker).sum() <= 0.05 * called.sum()
    topics, shares = truth.topics.to_numpy(), truth.shares.to_numpy()
    rest = shares * (1 - np.eye(3)) @ topics / (1 - shares)[:, None]
    for against, rival, rows in ("rest", rest, slice(None)), ("k3_t1", topics[0], slice(1, None)):
        table, true = tb.markers(truth, adata, against=against, subject=subject), np.log2(topics / rival)
        assert 0.9 < ((wide(table, "low", truth) < true) & (true < wide(table, "high", truth)))[rows].mean() < 0.98
        assert table["log2_fold_change"].between(table["low"], table["high"]).all()


def test_intervals_allow_for_the_nearest_topic_being_picked():
    rng, is_marker = np.random.default_rng(0), np.arange(2000) // 250 == np.arange(4)[:, None]
    topics = rng.lognormal(0, 1, 2000) * np.where(is_marker, 4, 1)
    topics, memberships = topics / topics.sum(axis=1, keepdims=True), rng.dirichlet(np.full(4, 0.5), 500)
    adata = anndata.AnnData(rng.poisson(3000 * memberships @ topics))
    truth = tb.TopicModel(memberships, topics, samples=adata.obs, features=adata.var)
    table = tb.markers(truth, adata)
    rival = np.vectorize(truth.topics.index.get_loc)(wide(table, "against", truth))
    true = np.log2(topics / np.take_along_axis(topics, rival, axis=0))
    covered = (wide(table, "low", truth) < true) & (true < wide(table, "high", truth))
    assert 0.9 < covered.mean() < 0.98 and 0.9 < covered[is_marker].mean() < 0.98


def test_genes_that_vary_by_subject_are_markers_unless_the_subject_is_named():
    adata, truth, _ = planted(1, subject_spread=0.7)
    naive, clustered = (
        wide(tb.markers(truth, adata, subject=s), "q_value", truth)[:, -100:] for s in (None, "subject")
    )
    assert (naive < 0.05).sum() > 50 and (clustered < 0.05).sum() <= 5
    with pytest.warns(tb.TopicbraidWarning, match="only for these subjects"):
        tb.markers(truth, adata, subject=adata.obs["subject"] % 2)


def test_a_gene_of_three_counts_or_four_cells_does_not_lead():
    adata, truth, is_marker = planted(2)
    counts, purest = adata.to_df(), truth.memberships.iloc[:, 0].nlargest(4).index
    counts[["398", "399"]] = 0
    counts.loc[purest[:3], "398"], counts.loc[purest, "399"] = 1, 500
    rows = tb.markers(truth, counts).query("topic == 'k3_t1'").set_index("feature")
    assert set(rows.index[:30]) == set(rows.index[rows["marker"]]) == set(counts.columns[is_marker[0]])
    assert rows["log2_fold_change"]["398"] < rows["log2_fold_change"][:30].min()
    assert rows["few_samples"]["399"] and rows["support"]["399"] == pytest.approx(4, abs=0.01)
    assert rows["p_value"]["399"] > 0.001


def test_memberships_alone_and_counts_on_disk_in_pieces_give_the_same(tmp_path, monkeypatch):
    adata, truth, _ = planted(3, 120, 100)
    expected = tb.markers(truth, adata, subject="subject")
    adata.write_h5ad(tmp_path / "cells.h5ad")
    monkeypatch.setattr("topicbraid.diagnostics.marker_regression.LOADED_VALUES", 4000)
    monkeypatch.setattr("topicbraid.diagnostics.marker_regression.BLOCK_VALUES", 1500)
    backed = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    pd.testing.assert_frame_equal(tb.markers(truth, backed, subject="subject", threads=3), expected)
    bare = tb.markers(tb.TopicModel(truth.memberships), adata, subject="subject")
    assert_allclose(wide(bare, "weight", truth), wide(expected, "weight", truth), rtol=0.01)


def test_a_corrected_batch_effect_makes_no_markers():
    adata, truth, is_marker = planted(4)
    # The first topic is commonest in this batch, so the genes that the batch triples look like its markers.
    adata.obs["batch"], counts = adata.obs["subject"] % 3 == 0, adata.X.toarray()
    counts[adata.obs["batch"], -20:] *= 3
    adata.X = sparse.csr_matrix(counts)
    model = tb.fit(adata, 3, correct="batch", restarts=1)
    plain, corrected = (wide(tb.markers(each, adata), "log2_fold_change", each) for each in (truth, model))
    assert plain[0, -20:].mean() > 1 and np.abs(corrected[:, -20:]).mean() < 0.25
    assert np.median(corrected.max(axis=0)[is_marker.any(axis=0)]) > 1.5


def test_markers_agree_with_fasttopics(study, shared):
    adata, theirs = study("pbmc"), np.load(shared / "reference" / "fasttopics_pbmc.npz")
    model = tb.TopicModel(theirs["memberships"], theirs["topics"], samples=adata.obs, features=adata.var)
    table, chosen = tb.markers(model, adata), (theirs["lfsr"] < 0.01) & (theirs["log2_fold_change"] > 1)
    change, q_value = (wide(table, column, model)[chosen] for column in ("log2_fold_change", "q_value"))
    assert (change > 0).mean() >= 0.99 and (q_value < 0.05).mean() >= 0.8
    assert stats.spearmanr(change, theirs["log2_fold_change"][chosen]).statistic >= 0.9


def test_bad_arguments_are_named():
    adata, truth, _ = planted(5, 24, 100)
    with pytest.raises(tb.InputError, match="'k3_t1'"):
        tb.markers(truth, adata, against="others")
    with pytest.raises(tb.InputError, match="only one"):
        tb.markers(tb.fit(adata, 1), adata)
    assert tb.markers(truth, adata, max_samples=10).attrs["notes"] == ["Markers are from a random 10 of 24 samples."]
