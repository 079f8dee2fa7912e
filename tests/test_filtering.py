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


def small(var, obs=None):
    var = pd.DataFrame(var).rename(index="ASV{}".format)
    obs = pd.DataFrame(obs or {}, index=range(4)).rename(index="s{}".format)
    return anndata.AnnData(sparse.csr_matrix(np.arange(1, 4 * len(var) + 1).reshape(4, -1)), obs, var)


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("date<=2024-01-31", "s0 s1 s2"),
        ("date<2024-01-31", "s0"),
        ("date>2024-01-31", "s3"),
        ("date>=2024-01-31", "s1 s2 s3"),
        ("date=2024-01-31", "s1 s2"),
        ("date<=2024-01", "s0 s1 s2"),
        ("date<=2024-01-31 12:00", "s0 s1"),
    ],
)
@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_a_date_stands_for_its_whole_day(where, kept, zone):
    dates = pd.DatetimeIndex(["2024-01-30 23:59", "2024-01-31 00:00", "2024-01-31 15:30", "2024-02-01 00:00"], tz=zone)
    assert tb.filter_counts(small({"x": [1]}, {"date": dates}), where=where).obs_names.tolist() == kept.split()


@pytest.mark.filterwarnings("ignore:Filtering took")
def test_features_by_pattern_and_by_list_file(tmp_path):
    adata = small({"symbol": ["CD3E", "Blank-0", "Blank-12", "[Blank]", "MS4A1"]})

    def left(**options):
        return tb.filter_counts(adata, **options).var["symbol"].tolist()

    assert left(drop_features="Blank-*") == left(drop_features="blank-*") == ["CD3E", "[Blank]", "MS4A1"]
    assert left(keep_features=["Blank-?", "[Bl*"]) == ["Blank-0", "[Blank]"]
    assert left(keep_features=adata.var["symbol"] == "CD3E") == ["CD3E"]
    for text in "# panel\nCD3E\r\n\nMS4A1", "CD3E,MS4A1\n", '"1","CD3E"\n"2","MS4A1"\n':
        (tmp_path / "list.txt").write_text(text)
        assert left(keep_features=tmp_path / "list.txt") == ["CD3E", "MS4A1"]


@pytest.mark.filterwarnings("ignore:Filtering took")
def test_unassigned_means_no_known_taxon():
    adata = small({"Kingdom": ["Bacteria", "Unassigned", None, "k__Bacteria"], "Order": ["Unassigned", "", "", "o__X"]})
    assert tb.filter_counts(adata, drop_features="Unassigned").var_names.tolist() == ["ASV0", "ASV3"]


def test_summing_to_a_rank_keeps_the_total_and_tells_namesakes_apart():
    lineages = ["f__A; g__Blautia; s__x", "f__A; g__Blautia", "f__B; g__Blautia", "f__A; g__", "f__A; g__uncultured"]
    adata = small({"taxonomy": [f"k__Bacteria; {lineage}" for lineage in lineages] + ["Unassigned", "k__Plantae"]})
    summed = tb.filter_counts(adata, rank="genus", drop_features="Plantae")
    assert summed.var_names.tolist() == ["Blautia (A)", "Blautia (B)", "unclassified A", "unclassified"]
    expected = np.add.reduceat(adata.X.toarray()[:, :6], [0, 2, 3, 5], axis=1)
    np.testing.assert_array_equal(summed.X.toarray(), expected)
    assert set_aside(summed, "feature") == ["ASV6"] and summed.var["n_features"].tolist() == [2, 1, 2, 1]


def test_a_filter_that_takes_most_of_a_sample_says_so():
    frame = pd.DataFrame({"host": [90, 10, 10], "microbe": [10, 90, 90]}, index=list("abc"))
    with pytest.warns(tb.TopicbraidWarning, match="more than half of the counts of 1 of the 3 samples"):
        tb.filter_counts(frame, drop_features="host")


def test_estimated_counts_can_be_filtered():
    corrected = np.random.default_rng(0).gamma(2, size=(5, 4))
    assert tb.filter_counts(corrected, min_samples=1, estimated=True).X.sum() == pytest.approx(corrected.sum())
