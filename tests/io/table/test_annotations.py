"""Numbers are counts unless something declares otherwise, and a doubt is a refusal."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from count_files import assert_same

import topicbraid as tb
from topicbraid.io.table.annotations import DOUBTFUL, PUBLISHED

GENERA = ["Bacteroides", "Blautia", "Dorea", "Prevotella", "Roseburia", "Rikenellaceae RC9 gut group"]
SAMPLES = [f"S{number}" for number in range(1, 9)]
TABLE = pd.DataFrame(np.random.default_rng(0).poisson(40, (8, 6)), SAMPLES, GENERA).rename_axis("sample")
ASVS = TABLE.set_axis([f"ASV{number}" for number in range(6)], axis=1)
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
    with pytest.raises(tb.InputError, match=f"'{name}' holds fractions.*--estimated"):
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


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("name", ["Age (years)", "days_post_transplant", "DiseaseStatus", "subject_id", "AGE", "Sum"])
def test_listed_name_among_words_is_a_doubt(read, name, turned):
    whole = TABLE.assign(**{name: np.arange(8) % 3})
    table = whole.T.rename_axis("taxon") if turned else whole
    with pytest.raises(tb.InputError, match=re.escape(f"annotations=[{name!r}]") + r".*annotations=\[\]"):
        read(table)
    assert_same(read(table, annotations=[]), whole)
    assert_same(read(table, taxonomy=pd.DataFrame({"Phylum": "b"}, whole.columns)), whole)
    for settled in {"annotations": name}, {"taxonomy": pd.DataFrame({"Phylum": "b"}, GENERA)}:
        adata = read(table, **settled)
        assert_same(adata, TABLE)
        assert adata.obs[name].astype(int).tolist() == whole[name].tolist()


@pytest.mark.parametrize("name", ["Size", "Order", "Score", "GC", "Length"])
def test_sample_with_a_listed_name_is_never_lost(read, name):
    table = TABLE.set_axis([*"abc", name, *"efgh"])
    with pytest.raises(tb.InputError, match=f"the column '{name}' is named like an annotation"):
        read(table.T.rename_axis("taxon"))
    assert_same(read(table.T, metadata=table[[]].assign(arm="x")), table)
    assert_same(read(table.T, metadata=table[[]].drop(name).assign(arm="x")), table.drop(name))


def test_listed_name_among_ids_is_an_annotation(read):
    adata = read(ASVS.assign(age=np.arange(8), Total=ASVS.sum(axis=1) + 9))
    assert_same(adata, ASVS)
    assert adata.obs["age"].tolist() == list(range(8))
    assert_same(read(BY_TAXON.assign(Length=900, taxonomy_id=5)), TABLE)
    assert read(ASVS.assign(age=1), annotations=[]).n_vars == 7


@pytest.mark.parametrize("at", [0, 3, 6])
def test_totals_and_larger_lines_in_any_place(read, at):
    def with_column(name, values):
        return pd.concat([TABLE.iloc[:, :at], values.rename(name), TABLE.iloc[:, at:]], axis=1)

    assert_same(read(with_column("Gesamt", TABLE.sum(axis=1))), TABLE)
    with pytest.raises(tb.InputError, match="'raw_reads' is at least as large"):
        read(with_column("raw_reads", TABLE.sum(axis=1) + 9))
    with pytest.raises(tb.InputError, match=r"annotations=\['input'\].*annotations=\['nonchim'\]"):
        read(with_column("nonchim", TABLE.sum(axis=1)).assign(input=TABLE.sum(axis=1) + 9))


def test_large_lines_that_are_plainly_counts(read):
    assert read(TABLE.assign(Unassigned=9000)).n_vars == 7
    assert read(ASVS.assign(ASV9=9000)).n_vars == 7
    assert read(TABLE.assign(Zea=9000, Total=TABLE.sum(axis=1) + 9000)).n_vars == 7


def test_unlikeness_takes_nothing_out(read):
    with pytest.warns(tb.TopicbraidWarning, match="'Lactobacillus' are read as counts"):
        assert read(ASVS.assign(Lactobacillus=3)).n_vars == 7
    with pytest.raises(tb.InputError, match="'calprotectin' is an ordinary word among IDs"):
        read(ASVS.assign(calprotectin=3))
    with pytest.raises(tb.InputError, match="'Spread' stands apart"):
        read(TABLE.assign(arm="x", Spread=3))
    assert read(ASVS.assign(egfp=3).T.rename_axis("gene")).n_vars == 7
    with pytest.warns(tb.TopicbraidWarning, match="'Crp' is not counted: the taxonomy lists the others"):
        assert_same(read(ASVS.assign(Crp=3), taxonomy=pd.DataFrame({"Phylum": "b"}, ASVS.columns)), ASVS)
    assert read(BY_TAXON.assign(note="x", S9=3)).n_obs == 9


def test_named_annotation_may_have_gaps_and_must_exist(read):
    table = TABLE.assign(crp=[1.5, -2, None, 4, 5, 6, 7, 8], age=3)
    with pytest.warns(tb.TopicbraidWarning, match="read as counts.*'age'"):
        assert read(table, annotations=["crp"]).obs["crp"].count() == 7
    with pytest.raises(tb.InputError, match="names 'CRP', but no table"):
        read(TABLE, annotations=["CRP"])


WORDS = """age day total sum mean length size score order class group reads count value name index id gene sample cell
    run word term target species genus rank level type start end time status other unknown tax file label abundance max
    min table the ambiguous note source chr strand variable taxonomy barcode symbol fov n x river apple quickly house
    north green before under walk seven winter market bread stone light open small paper voice money""".split()  # noqa: SIM905
SYMBOLS = ["CD3E", "LYZ", "MAX", "GC", "SET", "REST", "CAD", "AGE", "SUM", "MT-CO1", "C3", "Sept7", "nan", "NA", "7SK"]
NAMES = [*SAMPLES, "mouse_a", "WT.1", "Day 3", "blank", "Mock", "007", "P1-T0", "X1"]
TAXA = [*GENERA, "Escherichia-Shigella", "[Ruminococcus] torques group", "Unassigned", "ASV1", "OTU_7", "k__B;p__X"]


@pytest.mark.filterwarnings("ignore::topicbraid.TopicbraidWarning")
@pytest.mark.parametrize("seed", range(10))
def test_total_is_what_was_written_or_the_file_is_refused_by_name(read, seed):
    rng, n_read = np.random.default_rng(seed), 0
    for _ in range(30):
        pools = rng.permutation(4)[: rng.integers(2, 5)]
        pool = sorted({label for at in pools for label in (WORDS, SYMBOLS, NAMES, TAXA)[at]})
        n_samples, n_features = rng.integers(3, 9, 2)
        labels = rng.choice(pool, n_samples + n_features, replace=False).tolist()
        values = rng.poisson(rng.gamma(1, 40, n_features), (n_samples, n_features)) + 1
        table = pd.DataFrame(values, labels[:n_samples], labels[n_samples:])
        side = rng.choice(["rows", "columns"])
        written = table if side == "rows" else table.T
        written = written.rename_axis(rng.choice(["", "id", "sample" if side == "rows" else "taxon"]))
        try:
            adata, n_read = read(written, samples_in=side), n_read + 1
        except tb.InputError as error:
            assert any(repr(label) in str(error) for label in labels)
            adata = read(written, samples_in=side, annotations=[])
        assert_same(adata, table)
    assert n_read >= 3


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


def test_the_manual_publishes_the_list():
    page = (Path(__file__).parents[3] / "docs" / "input.md").read_text()
    assert all(f"| {names} |" in page for names in [*PUBLISHED.values(), *DOUBTFUL.values()])
