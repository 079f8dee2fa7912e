import anndata
import numpy as np
import pandas as pd
import pytest
from count_files import assert_same, random_table
from scipy import sparse, special

import topicbraid as tb
from topicbraid.counts import as_counts

TABLE = random_table(3, 30, 12)


@pytest.fixture(params=["memory", "disk"])
def study(request, tmp_path):
    def make(table=TABLE):
        obs = pd.DataFrame({"site": ["gut", "skin", "blank"] * 10, "day": np.arange(30)}, table.index)
        var = pd.DataFrame(
            {"symbol": ["MT-CO1", "RPL3", *"ABCDEFGHIJ"], "Genus": ["g__Blautia", None] * 6}, table.columns
        )
        adata = anndata.AnnData(sparse.csr_matrix(table.to_numpy()), obs, var)
        adata.write_h5ad(tmp_path / "a.h5ad")
        return tb.read(tmp_path / "a.h5ad", backed=request.param == "disk")

    return make


def set_aside(adata, kind):
    return adata.uns["topicbraid"]["set_aside"].query("kind == @kind")["label"].tolist()


def test_nothing_is_filtered_by_default(study):
    assert_same(tb.filter_counts(study()), TABLE)


def test_emptied_cells_are_recorded_and_the_rest_keep_their_metadata(study):
    table, emptied = TABLE + 1, [1, 4, 5, 11, 17, 20, 28, 29]
    table.iloc[emptied, 1:] = 0
    adata = study(table)
    left = tb.filter_counts(adata, drop_sets="mitochondrial")
    assert_same(left, table.drop(table.index[emptied]).iloc[:, 1:])
    assert set_aside(left, "sample") == table.index[emptied].tolist() and set_aside(left, "feature") == ["OTU0"]
    assert left.obs["day"].tolist() == [day for day in range(30) if day not in emptied]
    assert as_counts(left).in_memory == as_counts(adata).in_memory
    assert_same(adata, table)
    assert set_aside(adata, "sample") == []


def test_steps_match_a_dense_twin(study):
    twin = TABLE[np.arange(30) % 3 != 2].drop(columns="OTU3")
    twin = twin[twin.sum(axis=1) >= 200]
    twin = twin.loc[:, (twin > 0).sum() >= 11]
    expected = np.outer(twin.sum(axis=1), twin.sum()) / twin.sum().sum()
    deviance = special.kl_div(twin, expected).sum()
    assert 4 < twin.shape[1] < 11 and len(twin) < 20
    twin = twin.loc[:, deviance.rank(ascending=False) <= 4]
    left = tb.filter_counts(
        study(), where="site!=blank", drop_features="B", min_depth=200, min_samples=11, most_variable=4
    )
    assert_same(left, twin)
    assert sorted(set_aside(left, "sample") + twin.index.tolist()) == sorted(TABLE.index)
    assert sorted(set_aside(left, "feature") + twin.columns.tolist()) == sorted(TABLE.columns)


@pytest.mark.parametrize(
    "where",
    [
        ["site=gut,skin", "day < 5"],
        {"day": [0, 1, 3, 4]},
        "day=0,1,3,4",
        pd.Series(np.isin(range(30), [0, 1, 3, 4]), TABLE.index)[::-1],
    ],
)
def test_ways_to_choose_samples(study, where):
    assert_same(tb.filter_counts(study(), where=where), TABLE.iloc[[0, 1, 3, 4]])


def test_features_go_by_id_symbol_taxon_or_set(study):
    left = tb.filter_counts(study(), drop_features=["Blautia", "OTU1"], drop_sets={"mine": ["B", "D"]})
    assert left.var_names.tolist() == ["OTU7", "OTU9", "OTU11"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_depth": 1e9}, "leaves no samples"),
        ({"min_samples": 0.5}, "whole number"),
        ({"most_variable": 0}, "at least 1"),
        ({"where": "site=gutt"}, "no sample has 'gutt'.*'gut'"),
        ({"where": "place=gut"}, "no column 'place'"),
        ({"where": "site>3"}, "needs numbers"),
        ({"where": "day>x"}, "holds numbers"),
        ({"where": "gut"}, "not a condition"),
        ({"drop_sets": "mito"}, "'mitochondrial'"),
        ({"drop_features": "Z"}, "No feature has"),
    ],
)
def test_refusals(study, options, message):
    with pytest.raises(tb.InputError, match=message):
        tb.filter_counts(study(), **options)
