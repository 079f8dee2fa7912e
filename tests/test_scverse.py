from dataclasses import replace

import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import topicbraid as tb


@pytest.fixture
def adata():
    data = tb.simulate.lda(40, 60, 3, depth=500)
    data.var["symbol"] = ["TBCE", "TBCE", *(f"G{at}" for at in range(58))]
    return anndata.AnnData(data.X, obs=data.obs, var=data.var)


@pytest.fixture
def model(adata):
    return tb.fit(adata[:30], 3, alpha=0.3, rng=4)


def expected_memberships(model, adata):
    return pd.concat([model.memberships, tb.project(model, adata[30:])])


@pytest.mark.filterwarnings("ignore::anndata.ImplicitModificationWarning")
@pytest.mark.parametrize("form", ["view", "dense", "csc", "backed"])
def test_matches_by_label_and_projects_the_rest(adata, model, form, tmp_path):
    target = adata[::-1, ::-1]
    if form in ("dense", "csc"):
        target = target.copy()
        target.X = target.X.toarray() if form == "dense" else target.X.tocsc()
    if form == "backed":
        target.write_h5ad(tmp_path / "counts.h5ad")
        target = anndata.read_h5ad(tmp_path / "counts.h5ad", backed="r")
    tb.annotate(target, model)
    assert_allclose(target.obsm["X_topics"], expected_memberships(model, adata)[::-1], atol=1e-6)
    assert_array_equal(target.varm["topics"], model.topics.T[::-1])
    assert target.obs["topics_source"].tolist() == ["projected"] * 10 + ["fitted"] * 30
    assert not adata.obsm and not adata.uns


def test_features_keyed_by_symbol_on_either_side(adata, model):
    by_symbol = anndata.AnnData(
        adata.X, obs=adata.obs.copy(), var=pd.DataFrame(index=["TBCE", "TBCE-1", *adata.var["symbol"][2:]])
    )
    tb.annotate(by_symbol, model)
    assert_array_equal(by_symbol.varm["topics"], model.topics.T)
    assert_allclose(by_symbol.obsm["X_topics"], expected_memberships(model, adata))
    tb.annotate(adata, tb.from_anndata(by_symbol))
    assert_array_equal(adata.varm["topics"], model.topics.T)


def test_gene_ids_settle_which_of_two_equal_symbols_is_left(adata, model):
    target = adata[:30, 1:].copy()
    target.var = pd.DataFrame({"gene_ids": target.var_names}, index=target.var["symbol"].tolist())
    tb.annotate(target, model)
    assert_array_equal(target.varm["topics"], model.topics.T[1:])


def test_projects_from_the_models_layer_and_needs_no_counts_for_fitted_samples(adata):
    adata.layers["umi"], adata.X = adata.X, np.log1p(adata.X)
    model = tb.fit(adata[:30], 3, layer="umi")
    tb.annotate(adata, model)
    assert_allclose(adata.obsm["X_topics"], expected_memberships(model, adata))
    del adata.layers["umi"]
    tb.annotate(fitted := adata[:30].copy(), model, key_added="again")
    assert_array_equal(fitted.obsm["X_again"], model.memberships)
    with pytest.raises(tb.InputError, match="not in the fit"):
        tb.annotate(adata, model, key_added="again")
    assert "X_again" not in adata.obsm


def test_empty_samples_are_uniform_and_flagged(adata, model):
    adata.X = adata.X.toarray()
    adata.X[30:] = 0
    tb.annotate(adata, model)
    assert (adata.obsm["X_topics"][30:] == 1 / 3).all() and (adata.obs["topics_source"][30:] == "empty").all()
    assert tb.from_anndata(adata).dropped_samples == adata.obs_names[30:].tolist()


def test_survives_h5ad_and_rebuilds_the_model(adata, model, tmp_path):
    fitted = adata[:30].copy()
    tb.annotate(fitted, model, key_added="k3")
    fitted.write_h5ad(tmp_path / "annotated.h5ad")
    rebuilt = tb.from_anndata(anndata.read_h5ad(tmp_path / "annotated.h5ad"), "k3")
    for name in "memberships", "topics":
        first, second = getattr(rebuilt, name), getattr(model, name)
        pd.testing.assert_frame_equal(first, second, check_exact=True, check_index_type=False, check_column_type=False)
    assert (rebuilt.alpha, rebuilt.eta, rebuilt.layer, rebuilt.objective) == (0.3, model.eta, None, model.objective)
    assert_array_equal(tb.project(rebuilt, adata), tb.project(model, adata))


def test_scanpy_finds_neighbours_in_it(adata, model):
    import scanpy

    tb.annotate(adata, model)
    scanpy.pp.neighbors(adata, n_neighbors=3, use_rep="X_topics", method="gauss")
    distances = np.linalg.norm(adata.obsm["X_topics"] - adata.obsm["X_topics"][0], axis=1)
    assert adata.obsp["distances"][0, distances.argsort()[1]] == pytest.approx(np.sort(distances)[1], rel=1e-4)


def test_replaces_its_own_annotation_but_no_other(adata, model):
    tb.annotate(adata, model)
    tb.annotate(adata, tb.TopicModel(pd.DataFrame(np.full((40, 2), 0.5), adata.obs_names)))
    assert tb.from_anndata(adata).k == 2 and "topics" not in adata.varm
    adata.obsm["X_pca"] = np.zeros((40, 2))
    with pytest.raises(tb.InputError, match="X_pca"):
        tb.annotate(adata, model, key_added="pca")


def test_bad_input(adata, model):
    with pytest.raises(tb.InputError, match="no model"):
        tb.from_anndata(adata)
    with pytest.raises(tb.InputError, match=r"ensemble\[5\]"):
        tb.annotate(adata, tb.Ensemble([model]))
    with pytest.raises(tb.InputError, match="feature_1"):
        tb.annotate(anndata.AnnData(adata.X), model)


def without_checksums(model):
    """As a file of format 1 gives it back."""
    record = replace(model.record, checksums=None, depths=None)
    return tb.TopicModel(model.memberships, model.topics, features=model.features, record=record)


@pytest.mark.parametrize("stored", [lambda model: model, without_checksums], ids=["today", "format 1"])
def test_other_cells_under_the_same_labels_are_projected(adata, model, stored):
    mixed = adata[np.r_[0:20, 30:40]].copy()
    mixed.obs_names = adata.obs_names[:30]
    tb.annotate(mixed, stored(model))
    assert mixed.obs["topics_source"].tolist() == ["fitted"] * 20 + ["projected"] * 10
    assert_allclose(mixed.obsm["X_topics"], expected_memberships(model, adata).iloc[np.r_[0:20, 30:40]], atol=1e-6)


def test_one_changed_count_is_noticed(adata, model):
    adata.X.data[0] += 1
    tb.annotate(adata, model)
    assert adata.obs["topics_source"][:3].tolist() == ["projected", "fitted", "fitted"]


@pytest.mark.parametrize("form", ["normalised", "fewer features", "another tool's"])
def test_the_fits_samples_are_told_from_others_without_exact_counts(adata, model, form):
    def view(rows):
        target = adata[rows, : 40 if form == "fewer features" else None].copy()
        target.obs_names = adata.obs_names[:30]
        if form == "normalised":
            target.X = np.log1p(1e4 * target.X.toarray() / target.X.sum(axis=1).A).astype(np.float32)
        return target

    if form == "another tool's":
        model = tb.TopicModel(0.9 * model.memberships + 0.1 / 3, model.topics)
    tb.annotate(own := view(np.arange(30)), model)
    assert_array_equal(own.obsm["X_topics"], model.memberships)
    others = view(np.arange(39, 9, -1))
    if form == "normalised":
        with pytest.raises(tb.InputError, match="not in the fit"):
            tb.annotate(others, model)
    else:
        tb.annotate(others, model)
        assert set(others.obs["topics_source"]) == {"projected"}


def test_each_topic_is_a_column_that_scanpy_can_colour_by(adata, model):
    adata.obs["k2_t1"] = "mine"
    tb.annotate(adata, model)
    assert_array_equal(adata.obs[["k3_t1", "k3_t2", "k3_t3"]], adata.obsm["X_topics"])
    tb.annotate(adata, tb.fit(adata, 2))
    assert list(adata.obs) == ["k2_t1", "topics_source", "topics_k2_t1", "topics_k2_t2"]
    assert set(adata.obs["k2_t1"]) == {"mine"}


@pytest.mark.parametrize("options", [{"balance": True}, {"balance": True, "correct": "plate"}])
def test_a_rebuilt_model_keeps_its_weights_and_batch_factors(adata, options, tmp_path):
    adata.obs["plate"] = ["a", "b"] * 20
    adata.X = adata.X.toarray()
    adata.X[::2, :20] *= 4
    model = tb.fit(adata[:30], 3, **options)
    tb.annotate(adata, model)
    adata.write_h5ad(tmp_path / "annotated.h5ad")
    rebuilt = tb.from_anndata(anndata.read_h5ad(tmp_path / "annotated.h5ad"))
    assert_allclose(tb.project(rebuilt, adata), adata.obsm["X_topics"], atol=5e-3)
    fitted = tb.from_anndata(adata[:30])
    assert tb.log_likelihood(fitted, adata[:30]) == pytest.approx(tb.log_likelihood(model, adata[:30]))
