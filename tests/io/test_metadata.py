"""Metadata and taxonomy: the join, and the types of their columns."""

import numpy as np
import pandas as pd
import pytest

import topicbraid as tb
from topicbraid.counts.record import file_key
from topicbraid.features.display_names import feature_labels

DATES = pd.to_datetime(["2024-01-31", "2024-02-01", "2023-12-05"]).tolist()


@pytest.fixture
def read(tmp_path):
    def with_tables(counts="sample,x,y\na,1,2\nb,3,4\nc,5,6\n", **tables):
        for name, text in {"path": counts, **tables}.items():
            (tmp_path / name).write_text(text, "utf-8")
        return tb.read(**{name: tmp_path / name for name in ["path", *tables]})

    return with_tables


@pytest.fixture
def column(read):
    def typed(cells, name="v", separator="\t"):
        lines = [separator.join(pair) for pair in zip(["id", *"abc"], [name, *cells], strict=True)]
        return read(metadata="\n".join(lines)).obs[name]

    return typed


@pytest.mark.parametrize(
    "text",
    [
        "sample,site,day\nc,skin,3\na,gut,1\nb,gut,2\nd,other,9\n",
        "day;site;Sample ID\n1;gut;a\n2;gut;b\n3;skin;c\n",
        "My study\n\n#SampleID\tsite\tday\n#q2:types\tcategorical\tnumeric\n# note\na\tgut\t1\nb\tgut\t2\nc\tskin\t3\n",
        '"site" "day"\n"a" "gut" 1\n"b" "gut" 2\n"c" "skin" 3\n',
        "sample,site,day\n,,days\n a ,gut,1\nb,Gut,2\nc,skin,3\nc,skin,3\nTotal,,6\n",
    ],
)
def test_same_metadata_however_it_is_written(read, text):
    obs = read(metadata=text).obs
    assert obs["site"].tolist() == ["gut", "gut", "skin"] and obs["site"].dtype == "category"
    assert obs["day"].tolist() == [1, 2, 3]


def test_no_match_shows_both_kinds_of_label(read):
    with pytest.raises(tb.InputError, match=r"'s1_AAAC-1'.*it has 'AAAC-1'"):
        read("cell,x,y\ns1_AAAC-1,1,2\ns1_AAAG-1,3,4\n", metadata="barcode,type\nAAAC-1,T\nAAAG-1,B\n")


def test_numbered_samples_do_not_join_to_a_column_of_days(read):
    with pytest.raises(tb.InputError, match="No sample label"):
        read("sample,x,y\n1,1,2\n2,3,4\n", metadata="sample,day\nS1,2\nS2,1\n")


def test_samples_without_a_row_are_reported_and_kept(read):
    with pytest.warns(tb.TopicbraidWarning, match="1 sample .* no row .*'b'"):
        obs = read(metadata="id,day\na,1\nc,3\n").obs
    np.testing.assert_array_equal(obs["day"], [1, np.nan, 3])


def test_rows_that_disagree(read):
    with pytest.raises(tb.InputError, match=r"rows that differ.*'a'"):
        read(metadata="id,day\na,1\na,2\n")


def test_data_frame_keeps_its_types(read, tmp_path):
    read()
    metadata = pd.DataFrame({"stage": pd.Categorical(list("zxy"), list("zyx"), ordered=True)}, list("cab"))
    stage = tb.read(tmp_path / "path", metadata=metadata).obs["stage"]
    assert stage.tolist() == list("xyz") and stage.cat.ordered


@pytest.mark.parametrize(
    ("cells", "name", "expected"),
    [
        (["1,5", "-2", "1.234,5"], "v", [1.5, -2, 1234.5]),
        (["1.234", "2", "NA"], "v", [1.234, 2, np.nan]),
        (["3", "not collected", "#DIV/0!"], "v", [3, np.nan, np.nan]),
        (["01", "02", "10"], "week", [1, 2, 10]),
        (["007", "7", "8"], "v", ["007", "7", "8"]),
        (["1.1", "1.10", "2"], "subject", ["1.1", "1.10", "2"]),
        (["EU", "NA", "AS"], "v", ["EU", "NA", "AS"]),
        (["None", "NA", "drug"], "v", ["None", np.nan, "drug"]),
        (["TRUE", "false", "True"], "v", ["True", "False", "True"]),
        (["1.2.10", "1.2.11", "3.4.12"], "v", ["1.2.10", "1.2.11", "3.4.12"]),
        (["2024-01-31", "2024-02-01", "2023-12-05"], "v", DATES),
        (["31/01/2024", "01/02/2024", "05/12/2023"], "v", DATES),
        (["1/31/24", "2/1/24", "12/5/23"], "v", DATES),
        (["31-Jan-24", "1-Feb-24", "5-Dec-23"], "v", DATES),
        (["January 31st, 2024", "February 1, 2024", "December 5, 2023"], "v", DATES),
        (["2024-01-31T01:00:00+01:00", "2024-02-01 00:00", "2023-12-05"], "v", DATES),
        (["45322", "45323", "45265"], "date", DATES),
        (["20240131", "20240201", "20231205"], "Collection date", DATES),
    ],
)
@pytest.mark.filterwarnings("error")
def test_column_types(column, cells, name, expected):
    np.testing.assert_equal(column(cells, name).tolist(), expected)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "03/04/2024", "05/06/2024"], "day or the month first"),
        (["31/01/2024", "01/31/2024", "30/01/2024"], "not all written one way"),
        (["1", "2", "about 3"], "but also 'about 3'"),
        (["1.234", "2", "3"], "may mean 1234"),
        (["1.1", "1.10", "2"], "may be two labels"),
        (["Aa", "aa", "AA"], "kept apart"),
    ],
)
def test_doubtful_columns_stay_text_and_say_why(column, cells, message):
    with pytest.warns(tb.TopicbraidWarning, match=message):
        assert column(cells, separator=";").tolist() == cells


@pytest.mark.parametrize(
    "text",
    [
        "Feature ID\tTaxon\ny\tk__Bacteria; p__Bacillota; g__\nx\tk__Bacteria; g__Blautia; s__obeum\n",
        "x\tk__Bacteria; g__Blautia; s__obeum\t0.9\ny\tk__Bacteria; p__Bacillota\t1\n",
        '"","Kingdom","Phylum","Genus","Species"\n"x","Bacteria",NA,"Blautia","obeum"\n"y","Bacteria","Bacillota",NA,NA\n',
        "id,taxonomy\nx,Bacteria;B;C;L;L;Blautia(99);obeum(90);\ny,Bacteria;Bacillota;Bacillota_unclassified;\n",
        "ASV,Lineage\nx,d__Bacteria;g__Blautia;s__Blautia_obeum\ny,d__Bacteria;p__Bacillota;g__uncultured\n",
    ],
)
def test_taxonomy_from_any_table(read, text):
    assert feature_labels(read(taxonomy=text).var).tolist() == ["Blautia obeum", "Bacillota"]


@pytest.mark.filterwarnings("ignore:1 sample of the counts had no row")
@pytest.mark.parametrize(
    "text",
    [
        "matched_control,sample,arm\n4,1,a\n3,2,b\n2,3,c\n1,4,d\n",
        "matched_control,sample,arm\n4,1,a\n3,2,b\n2,3,c\n1,4b,d\n",
        ",SampleID,arm\n1,3,c\n2,1,a\n3,4,d\n4,2,b\n",
        ",mouse,arm\n0,3,c\n1,1,a\n2,4,d\n3,2,b\n",
        ",arm\n1,a\n2,b\n3,c\n4,d\n",
    ],
)
def test_labels_that_turn_up_in_another_column(tmp_path, text):
    (tmp_path / "a.csv").write_text("gene,1,2,3,4\nCD3E,1,2,3,4\nLYZ,5,6,7,9\n")
    (tmp_path / "m.csv").write_text(text)
    assert tb.read(tmp_path / "a.csv", metadata=tmp_path / "m.csv").obs["arm"].tolist()[:3] == ["a", "b", "c"]


def test_row_numbers_from_pandas_are_not_labels(tmp_path):
    (tmp_path / "a.csv").write_text("gene,1,2,3\nCD3E,1,2,3\nLYZ,5,6,7\n")
    (tmp_path / "m.csv").write_text(",name,arm\n0,S1,a\n1,S2,b\n2,S3,c\n")
    with pytest.raises(tb.InputError, match=r"No sample label.*'1', '2', '3'.*'S1', 'S2', 'S3'"):
        tb.read(tmp_path / "a.csv", metadata=tmp_path / "m.csv")


def test_a_rank_that_repeats_the_labels_stays_a_rank(tmp_path):
    (tmp_path / "a.csv").write_text("taxon,a,b\nBlautia,1,2\nDorea,5,6\nDorea_2,1,1\nPrevotella,2,1\n")
    (tmp_path / "t.csv").write_text("short,Genus\nBlautia,Blautia\nDorea,Dorea\nDorea_2,Dorea\nPrevotella,Prevotella\n")
    genera = tb.read(tmp_path / "a.csv", taxonomy=tmp_path / "t.csv").var["Genus"]
    assert genera.tolist() == ["Blautia", "Dorea", "Dorea", "Prevotella"]


def test_numbered_samples_may_be_listed_in_part(tmp_path):
    (tmp_path / "a.csv").write_text("gene,2,3,4\nCD3E,1,2,3\nLYZ,5,6,7\n")
    (tmp_path / "m.csv").write_text(",arm\n1,a\n2,b\n3,c\n")
    with pytest.warns(UserWarning, match="1 sample of the counts had no row"):
        assert tb.read(tmp_path / "a.csv", metadata=tmp_path / "m.csv").obs["arm"].tolist()[:2] == ["b", "c"]


def test_sodium_is_a_level(column):
    assert column(["Na", "K", "NA"]).tolist() == ["Na", "K", np.nan]


@pytest.mark.parametrize("name", ["target", "term", "tx", "ASVs"])
def test_numbers_about_samples_under_a_heading_for_features(column, name):
    assert column(["1", "0", "3"], name).tolist() == [1, 0, 3]


def test_qiime_directives_are_obeyed(read):
    adata = read(
        metadata="id\tsite\tph\tregion\trun\tconc\n#q2:types\tcategorical\tnumeric\t\tnumeric\tnumeric\n"
        "#q2:missing\tINSDC:missing\tINSDC:missing\tno-missing\t\tblank\n"
        "a\tgut\t6.5\tNA\t01\t1.5\nb\tmissing\trestricted access\tEurope\t02\t1.50\nc\tnot applicable\t7\tAsia\t04\t\n"
    )
    expected = {"site": ["gut", np.nan, np.nan], "ph": [6.5, np.nan, 7], "region": ["NA", "Europe", "Asia"]}
    np.testing.assert_equal(adata.obs.to_dict("list"), expected | {"run": [1, 2, 4], "conc": [1.5, 1.5, np.nan]})
    assert adata.uns["topicbraid"]["numeric"] == ["ph", "run", "conc"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [("#q2:types\tnumeric\na\tlow", "'v' is declared numeric.*'low'"), ("#q2:types\tnumber\na\t1", "no #q2:types")],
)
def test_qiime_directives_that_cannot_be_obeyed(read, rows, message):
    with pytest.raises(tb.InputError, match=message):
        read(metadata=f"id\tv\n{rows}\n")


@pytest.mark.parametrize("source", ["file", "frame", "h5ad"])
def test_declared_types(read, tmp_path, source):
    adata = read(metadata="id,site,batch\na,10,3\nb,2,1\nc,1,\n")
    adata.write_h5ad(tmp_path / "a.h5ad")
    path, metadata = {"file": ("path", tmp_path / "metadata"), "frame": ("path", adata.obs)}.get(
        source, ("a.h5ad", None)
    )
    adata = tb.read(tmp_path / path, metadata=metadata, categorical=["Site"], numeric="batch")
    assert adata.obs["site"].tolist() == ["10", "2", "1"] and adata.obs["site"].dtype == "category"
    np.testing.assert_array_equal(adata.obs["batch"], [3, 1, np.nan])
    adata.write_h5ad(tmp_path / "b.h5ad")
    assert tb.read(tmp_path / "b.h5ad").uns["topicbraid"]["numeric"] == ["batch"]
    assert "numeric" not in tb.read(tmp_path / "b.h5ad", categorical="batch").uns["topicbraid"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"numeric": ["site"]}, "'site' is declared numeric.*'gut'"),
        ({"categorical": ["arm"]}, "--categorical.*no column 'arm'"),
        ({"categorical": ["site"], "numeric": ["Site"]}, "both categorical and numeric"),
        ({"numeric": 3}, "a name or a list of names"),
    ],
)
def test_declarations_that_cannot_hold(read, tmp_path, options, message):
    read(metadata="id,site\na,gut\nb,gut\nc,1\n")
    with pytest.raises(tb.InputError, match=message):
        tb.read(tmp_path / "path", metadata=tmp_path / "metadata", **options)


def test_every_file_read_is_remembered(read, tmp_path):
    adata = read(metadata="id,v\na,1\nb,1\nc,1\n", taxonomy="id,Genus\nx,Dorea\n")
    assert set(adata.uns["topicbraid"]["inputs"]) == set(map(file_key, tmp_path.iterdir()))


@pytest.mark.parametrize(
    ("counts", "tables"),
    [
        ("gene,A.1,X3B,C\nx,1,2,3\n", {"metadata": "id,v\nA-1,a\n3B,b\nC,c\n"}),
        ("gene,A-1,3B,C\nx,1,2,3\n", {"metadata": "id,v\nA.1,a\nX3B,b\nC,c\n"}),
        (",A.1,X3B\na,1,2\n", {"taxonomy": "Kingdom,Genus\nA-1,Bacteria,Dorea\n3B,Bacteria,Blautia\n"}),
    ],
)
def test_labels_that_r_renamed(read, counts, tables):
    with pytest.raises(tb.InputError, match=r"R has renamed.*'A.1' for 'A-1', 'X3B' for '3B'.*check.names"):
        read(counts, **tables)


def test_samples_in_that_the_metadata_contradicts(read, tmp_path):
    read(",A,B\nt0,1,2\nt1,3,4\n", metadata="sample,g\nA,x\nB,y\n")
    with pytest.raises(tb.InputError, match=r"names its columns.*--samples-in columns"):
        tb.read(tmp_path / "path", metadata=tmp_path / "metadata", samples_in="rows")
