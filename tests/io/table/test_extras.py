"""Tables that hold other numbers beside the counts."""

import numpy as np
import pandas as pd
import pytest
from count_files import assert_same

import topicbraid as tb

GENERA = ["Bacteroides", "Blautia", "Dorea", "Prevotella", "Roseburia", "Rikenellaceae RC9 gut group"]
SAMPLES = [f"S{number}" for number in range(1, 9)]
TABLE = pd.DataFrame(np.random.default_rng(0).poisson(40, (8, 6)), SAMPLES, GENERA).rename_axis("sample")
BY_TAXON = TABLE.T.rename_axis(index="taxon", columns=None)
WITH_FRACTIONS = {
    "avg_expr": BY_TAXON.assign(avg_expr=BY_TAXON.mean(axis=1) + 0.01),
    "S1_TPM": pd.concat([BY_TAXON, (BY_TAXON / BY_TAXON.sum() * 1e6).add_suffix("_TPM")], axis=1).sort_index(axis=1),
    "calprotectin": TABLE.assign(calprotectin=np.linspace(10.1, 90.7, 8)),
    "sizeFactor": TABLE.assign(sizeFactor=np.linspace(0.51, 1.57, 8)).T.rename_axis("taxon"),
}


@pytest.fixture
def read(tmp_path):
    def write_and_read(table, **options):
        table.to_csv(tmp_path / "a.csv")
        return tb.read(tmp_path / "a.csv", **options)

    return write_and_read


@pytest.mark.parametrize("name", WITH_FRACTIONS)
def test_a_line_of_fractions_among_counts_is_named(read, name):
    with pytest.raises(tb.InputError, match=f"whole numbers in every .* but '{name}'.*--estimated"):
        read(WITH_FRACTIONS[name])
    adata = read(WITH_FRACTIONS[name], estimated=True)
    assert name in [*adata.obs_names, *adata.var_names]


@pytest.mark.parametrize("name", WITH_FRACTIONS)
def test_annotations_that_list_only_the_others_settle_it(read, name):
    adata = read(WITH_FRACTIONS[name], metadata=TABLE[[]].assign(arm="a"), taxonomy=BY_TAXON[[]].assign(Phylum="b"))
    assert_same(adata, TABLE)
    assert name in [*adata.obs, *adata.var]


def test_one_sample_of_estimated_counts_is_kept(read):
    alike, listed = (BY_TAXON.assign(**{name: BY_TAXON["S1"] + 0.5}) for name in ("S9", "pooled"))
    assert read(alike).n_obs == 9
    assert read(listed, metadata=pd.DataFrame({"arm": "a"}, listed.columns)).n_obs == 9


def test_genes_that_share_their_reads_are_kept(read):
    table = BY_TAXON.astype(float)
    table.iloc[2:4] += 0.5
    assert_same(read(table), table.T)


@pytest.mark.parametrize("name", ["Age (years)", "days_post_transplant", "DiseaseStatus", "responder", "Subject code"])
def test_whole_numbers_that_describe_samples(read, name):
    adata = read(TABLE.assign(**{name: np.arange(8) % 3}))
    assert_same(adata, TABLE)
    assert list(adata.obs) == [name]


def test_metadata_given_as_counts(read):
    table = TABLE[[]].assign(site="gut", arm="a", kit="b", freezer=np.arange(8))
    with pytest.raises(tb.InputError, match=r"looks like sample metadata.*'freezer'.*--metadata"):
        read(table)


@pytest.mark.parametrize("options", [{}, {"sep": " ", "index_label": False}])
def test_shared_file_saved_again_with_row_numbers(tmp_path, options):
    counts = TABLE.set_axis([f"Otu{number}" for number in range(6)], axis=1)
    stacked = pd.concat({"0.03": counts, "0.05": counts + 1}, names=["label", "Group"]).reset_index()
    stacked.insert(2, "numOtus", 6)
    stacked.to_csv(tmp_path / "a.csv", **options)
    assert_same(tb.read(tmp_path / "a.csv"), counts)
    assert_same(tb.read(tmp_path / "a.csv", layer="0.05"), counts + 1)


@pytest.mark.parametrize("name", ["Day", "Batch", "Library size", "age_years"])
def test_rows_of_numbers_that_describe_samples(read, name):
    adata = read(TABLE.assign(**{name: np.arange(8)}).T.rename_axis("taxon"))
    assert_same(adata, TABLE)
    assert adata.obs[name].astype(int).tolist() == list(range(8))


def test_max_is_set_aside_only_where_it_is_the_largest(read):
    assert_same(read(BY_TAXON.assign(Min=BY_TAXON.min(axis=1), Max=BY_TAXON.max(axis=1))), TABLE)
    assert read(TABLE.assign(MAX=TABLE.max(axis=1) + 1)).var_names[-1] == "MAX"


@pytest.mark.parametrize("levels", [["arm", "sample"], ["sample", "arm"], ["sample", "hour"]])
def test_header_of_several_rows_from_pandas(read, levels):
    facts = pd.DataFrame({"sample": list("abcdefgh"), "arm": ["x", "y"] * 4, "hour": [0, 12] * 4})
    adata = read(BY_TAXON.set_axis(pd.MultiIndex.from_frame(facts[levels]), axis=1))
    assert_same(adata, TABLE.set_axis(facts["sample"]))
    assert levels[0] != "sample" or adata.obs[levels[1]].tolist() == facts[levels[1]].tolist()


@pytest.mark.parametrize("table", [BY_TAXON.rename_axis("Sample"), TABLE.rename_axis("Taxon")])
def test_corner_that_the_labels_contradict(read, table):
    with pytest.raises(tb.InputError, match=r"headed .* but .* labelled like samples.*--samples-in"):
        read(table)


def test_tables_side_by_side_must_line_up(read):
    left, right = BY_TAXON.iloc[:, :4].reset_index(), BY_TAXON.iloc[:, 4:].reset_index()
    assert_same(read(pd.concat([left, right], axis=1).set_index(pd.Index(range(1, 7)))), TABLE)
    with pytest.raises(tb.InputError, match=r"line 2.*'Bacteroides'.*'Rikenellaceae.*do not line up"):
        read(pd.concat([left, right[::-1].reset_index(drop=True)], axis=1))


@pytest.mark.parametrize("table", [TABLE, BY_TAXON])
@pytest.mark.parametrize("earlier", [[], ["Unnamed: 0"], ["X.1", "X"], ["...1"], ["level_0", "index"]])
def test_row_numbers_after_sorting_and_saving_again(read, table, earlier):
    numbers = np.random.default_rng(0).permutation(len(table))
    saved = pd.concat([pd.DataFrame(dict.fromkeys(earlier, numbers)), table.reset_index()], axis=1)
    adata = read(saved.set_axis(numbers))
    assert_same(adata, TABLE)
    assert adata.obs.shape[1] == adata.var.shape[1] == 0


def test_first_sample_named_as_r_names_them(tmp_path):
    (tmp_path / "a.csv").write_text("X1,X2,X3,gene\n1,5,0,CD3E\n0,7,2,LYZ\n2,0,9,NKG7\n")
    assert tb.read(tmp_path / "a.csv").obs_names.tolist() == ["X1", "X2", "X3"]
