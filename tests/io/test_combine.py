"""One file for each sample or library."""

import count_files
import pandas as pd
import pytest
from count_files import assert_same, random_table

import topicbraid as tb

BRACKEN = "name\ttaxonomy_id\ttaxonomy_lvl\tkraken_assigned_reads\tadded_reads\tnew_est_reads\tfraction_total_reads\n"
SALMON = "Name\tLength\tEffectiveLength\tTPM\tNumReads\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return [folder / name for name in files]


def test_bracken_files_join_by_name(tmp_path):
    files = {
        "1.10.bracken": BRACKEN + "E coli\t562\tS\t8\t2\t10\t0.25\nB obeum\t40520\tS\t25\t5\t30\t0.75\n",
        "007.bracken": BRACKEN + "L iners\t147802\tS\t1\t0\t1\t0.2\nE coli\t562\tS\t3\t1\t4\t0.8\n",
    }
    adata = tb.read(write(tmp_path, files))
    assert_same(adata, pd.DataFrame([[10, 30, 0], [4, 0, 1]], ["1.10", "007"], ["E coli", "B obeum", "L iners"]))
    assert adata.var["taxonomy_id"].tolist() == ["562", "40520", "147802"]


def test_salmon_samples_are_named_by_their_folders(tmp_path):
    files = {
        "a/quant.sf": SALMON + "t1\t900\t750.2\t9e5\t10.250\nt2\t800\t650.1\t1e5\t0.750\n",
        "b/quant.sf": SALMON + "t1\t900\t751.0\t0\t0.000\nt2\t800\t652.9\t1e6\t7.000\n",
    }
    assert_same(tb.read(write(tmp_path, files)), pd.DataFrame([[10.25, 0.75], [0, 7]], ["a", "b"], ["t1", "t2"]))


def test_htseq_files_with_a_blank_control(tmp_path):
    files = {f"{name}.htseq.txt": f"g1\t{n}\ng2\t{2 * n}\n__no_feature\t9\n" for name, n in [("s1", 3), ("blank", 0)]}
    adata = tb.read(write(tmp_path, files))
    assert_same(adata, pd.DataFrame([[3, 6], [0, 0]], ["s1", "blank"], ["g1", "g2"]))
    assert adata.uns["topicbraid"]["set_aside"]["label"].tolist() == ["__no_feature"]


def test_repeated_barcodes_are_prefixed_and_libraries_take_metadata(tmp_path):
    first = random_table(0, 2, 5).add_prefix("g").set_axis(["AAACCTGAGAAACCAT-1", "AAACCTGAGAAACCGC-1"])
    second = random_table(1, 2, 5).add_prefix("g").set_axis(first.index)
    paths = [tmp_path / name / "outs" / "filtered_feature_bc_matrix.h5" for name in ("s1", "s2")]
    for table, path in zip([first, second.iloc[:, ::-1]], paths, strict=True):
        path.parent.mkdir(parents=True)
        count_files.tenx_h5(table, path)
    adata = tb.read(paths, metadata=write(tmp_path, {"m.csv": "library,arm\ns2,drug\ns1,none\n"})[0])
    assert_same(adata, pd.concat([first.add_prefix("s1_", axis=0), second.add_prefix("s2_", axis=0)]))
    assert adata.obs["source"].tolist() == ["s1", "s1", "s2", "s2"]
    assert adata.obs["arm"].tolist() == ["none", "none", "drug", "drug"]


def test_refusals(tmp_path):
    table = random_table(0, 3, 25)
    count_files.csv(table, tmp_path / "a.csv")
    count_files.csv(table.add_prefix("x"), tmp_path / "b.csv")
    count_files.csv(table.div(table.sum(axis=1), axis=0), tmp_path / "c.csv")
    for other, message in ("a.csv", "listed twice"), ("b.csv", "no feature in common"), ("c.csv", "c.csv.*proportions"):
        with pytest.raises(tb.InputError, match=message):
            tb.read([tmp_path / "a.csv", tmp_path / other])


def test_an_htseq_file_that_is_cut_short(tmp_path):
    whole = "".join(f"gene{number}\t{100 + number}\n" for number in range(20)) + "__no_feature\t7\n"
    with pytest.raises(tb.InputError, match="b is cut short: it ends at 'gene8'"):
        tb.read(write(tmp_path, {"a.txt": whole, "b.txt": whole[: whole.index("108") + 2]}))


def test_numbered_taxa_must_be_the_same_in_every_file(tmp_path):
    def table(sample, genera):
        rows = (f"ASV{at},{at + 1},k__Bacteria;g__{genus}\n" for at, genus in enumerate(genera))
        return f"#OTU ID,{sample},taxonomy\n" + "".join(rows)

    files = {"a.csv": table("x", ["Blautia", "Dorea", "Rothia"]), "b.csv": table("y", ["Blautia", "Dorea", ""])}
    assert tb.read(write(tmp_path, files)).shape == (2, 3)
    with pytest.raises(tb.InputError, match=r"'ASV0' is .*Blautia' in a, but .*Dorea' in b"):
        tb.read(write(tmp_path, files | {"b.csv": table("y", ["Dorea", "Blautia", "Rothia"])}))


def test_numbered_taxa_with_nothing_to_identify_them(tmp_path):
    paths = write(tmp_path, {"a.csv": "sample,ASV1,ASV2\nw,1,2\nx,3,4\n", "b.csv": "sample,ASV1\ny,5\nz,6\n"})
    with pytest.raises(tb.InputError, match=r"'ASV1' is the same in each.*--taxonomy"):
        tb.read(paths)
    assert tb.read(paths, taxonomy=pd.DataFrame({"Genus": "Dorea"}, ["ASV1", "ASV2"])).X.sum() == 21
    with pytest.warns(tb.TopicbraidWarning, match="joined by label"):
        assert tb.read(paths, annotations=[]).X.sum() == 21


@pytest.mark.parametrize("version", ["", ".4"])
def test_one_gene_under_two_versions(tmp_path, version):
    text = "gene,count\nENSG00000000003.1,5\nENSG00000000005.2,8\nENSG00000000007.1,2\n"
    assert tb.read(write(tmp_path, {"a.csv": text, "b.csv": text.replace("05.2", "09.2")})).n_vars == 4
    with pytest.raises(tb.InputError, match=f"'ENSG00000000005.2' in a, but 'ENSG00000000005{version}' in b"):
        tb.read(write(tmp_path, {"a.csv": text, "b.csv": text.replace("05.2", f"05{version}")}))


def test_featurecounts_summary_caught_by_the_pattern(tmp_path):
    files = {"a.txt": "Geneid\ta.bam\nLYZ\t5\nCD4\t2\n", "a.txt.summary": "Status\ta.bam\nAssigned\t7\n"}
    with pytest.raises(tb.InputError, match="featureCounts' summary"):
        tb.read(write(tmp_path, files))


@pytest.mark.parametrize(
    "text",
    [
        "name\tlength\teffectivelength\ttpm\tnumreads\nt1\t900\t700\t40\t5\nt2\t800\t600\t60\t8\n",
        "t1\t900\t5\t1\nt2\t800\t8\t0\n*\t0\t0\t55\n",
    ],
)
def test_one_column_of_a_programs_table_is_the_counts(tmp_path, text):
    adata = tb.read(write(tmp_path, {"a.txt": text, "b.txt": text}))
    assert adata[:, adata.X.getnnz(axis=0) > 0].to_df().to_dict("index") == {
        sample: {"t1": 5, "t2": 8} for sample in "ab"
    }
