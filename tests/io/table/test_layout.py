"""Count tables as programs and people write them."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from count_files import assert_same, random_table

import topicbraid as tb
from topicbraid.counts.study import Study
from topicbraid.features.display_names import feature_labels
from topicbraid.io.inspection import describe
from topicbraid.storage.tsv import table_text

CLEAN = "gene,a,b,c\nCD3E,1200,0,15\nLYZ,3,4410,0\nNKG7,0,18,25310\n"
TABLE = pd.DataFrame([[1200, 3, 0], [0, 4410, 18], [15, 0, 25310]], list("abc"), ["CD3E", "LYZ", "NKG7"])


SPELLINGS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs and CRLF": CLEAN.replace(",", "\t").replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "title": "Run 7, lane 2\n\n" + CLEAN,
    "padded title": "Counts,,,\n,,,\n" + CLEAN,
    "comments": "# made by: x, y, z, w\n" + CLEAN + "# end\n",
    "export details": "Exported,2024-01-31\nBy,lab\n" + CLEAN,
    "groups above the header": ",ctl,ctl,case\n" + CLEAN,
    "units": CLEAN.replace("c\n", "c\n,reads,reads,reads\n"),
    "groups below the header": CLEAN.replace("c\n", "c\ngroup,ctl,ctl,case\n"),
    "empty rows": CLEAN.replace("LYZ", "\n,,,\nLYZ") + "\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": CLEAN.replace("\n", ",\n").replace("c,\n", "c\n"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "pandas index": ",gene,a,b,c\n0,CD3E,1200,0,15\n1,LYZ,3,4410,0\n2,NKG7,0,18,25310\n",
    "R row numbers": '"gene" "a" "b" "c"\n"1" "CD3E" 1200 0 15\n"2" "LYZ" 3 4410 0\n"5" "NKG7" 0 18 25310\n',
    "labels last": "a,b,c,gene\n1200,0,15,CD3E\n3,4410,0,LYZ\n0,18,25310,NKG7\n",
    "thousands commas": 'gene,a,b,c\nCD3E,"1,200",0,15\nLYZ,3,"4,410",0\nNKG7,0,18,"25,310"\n',
    "thousands spaces": "gene;a;b;c\nCD3E;1\xa0200;0;15\nLYZ;3;4 410;0\nNKG7;0;18;25 310\n",
    "decimal commas": "gene;a;b;c\nCD3E;1.200,0;0,0;15,0\nLYZ;3,0;4.410,0;0,0\nNKG7;0,0;18,0;25.310,0\n",
    "exponents": CLEAN.replace("1200", "1.2e+03"),
    "totals row": CLEAN + "Total,1203,4428,25325\n",
    "totals and means": CLEAN + "Total,1203,4428,25325\nMean,401,1476,8441.67\n",
    "pandas with two header rows": ",ctl,ctl,case\nsample,a,b,c\n" + CLEAN.replace("a,b,c", ",,"),
    "totals row in German": CLEAN + "Gesamt,1203,4428,25325\n",
    "totals row with no label": CLEAN + ",1203,4428,25325\n",
    "totals both ways": "gene,a,b,c,Sum\nCD3E,1200,0,15,1215\nLYZ,3,4410,0,4413\nNKG7,0,18,25310,25328\n"
    "Sum,1203,4428,25325,\n",
    "transposed": "sample,CD3E,LYZ,NKG7,site\na,1200,3,0,gut\nb,0,4410,18,gut\nc,15,0,25310,x\n",
    "footnotes": CLEAN + "* after filtering,,,\nSee the methods,,,\n",
    "a remark below a gap": CLEAN + "\nCounted in May\n",
    "R's htseq summary": CLEAN + "X__no_feature,9,9,9\nX__ambiguous,1,1,1\n",
    "old htseq summary": CLEAN + "no_feature,9,9,9\nambiguous,1,1,1\n",
    "symbols with a gap": "gene,gene_id,a,b,c\nx,CD3E,1200,0,15\n,LYZ,3,4410,0\ny,NKG7,0,18,25310\n",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_same_table_however_it_is_written(read, spelling):
    assert_same(read(SPELLINGS[spelling], samples_in="columns" if "two header" in spelling else None), TABLE)


@pytest.mark.parametrize("corner", ["\t", "", "#OTU ID\t"])
@pytest.mark.parametrize("samples", [["a", "b"], ["1", "2"]])
def test_corner_blank_absent_or_named(read, corner, samples):
    adata = read(corner + "\t".join(samples) + "\n11\t1\t2\n12\t3\t4\n13\t5\t6\n", samples_in="columns")
    assert_same(adata, pd.DataFrame([[1, 3, 5], [2, 4, 6]], samples, ["11", "12", "13"]))


@pytest.mark.parametrize("samples_in", ["rows", "columns"])
def test_awkward_labels_stay_text_and_join(read, samples_in):
    table = pd.DataFrame(np.arange(9).reshape(3, 3), ["1.1", "1.10", "007"], ["nan", "NA", "None"])
    text = (table if samples_in == "rows" else table.T).to_csv()
    adata = read(text, metadata="id,site\n007,c\n1.10,b\n7,wrong\n1.1,a\n")
    assert_same(adata, table)
    assert adata.obs["site"].tolist() == ["a", "b", "c"]
    assert feature_labels(adata.var).tolist() == ["nan", "NA", "None"]


def test_metadata_tells_the_way_round_and_the_shape_never_does(read):
    table = pd.DataFrame(np.arange(15).reshape(3, 5), list("xyz"), list("ABCDE"))
    assert_same(read(table.T.to_csv(), metadata="id,site\nx,1\ny,2\nz,3\n"), table)
    with pytest.raises(tb.InputError, match="--samples-in"):
        read(table.T.to_csv())
    assert_same(read(table.to_csv(), samples_in="rows"), table)


def test_labels_that_match_both_ways_settle_nothing(read):
    with pytest.raises(tb.InputError, match="samples_in"):
        read(",1,2,3\n1,5,6,7\n2,8,9,1\n3,1,1,1\n4,2,2,2\n", metadata="id,site\n1,a\n2,b\n3,c\n")


def test_our_own_tables_read_back(read):
    table = TABLE.set_axis(["=1+1", "-a", "'x"])
    assert_same(read(table_text(table.rename_axis("sample").reset_index())), table)


def test_accents_from_windows(read):
    assert read("sample,x,y\nZürich,1,2\nCafé,3,4\n".encode("cp1252")).obs_names.tolist() == ["Zürich", "Café"]


def test_table_without_row_labels_loses_no_column(read):
    adata = read("ASV1,ASV2,ASV3\n5,6,7\n8,9,1\n")
    assert_same(adata, pd.DataFrame([[5, 6, 7], [8, 9, 1]], ["t_1", "t_2"], ["ASV1", "ASV2", "ASV3"]))


def test_last_taxon_may_equal_the_sum_of_the_others(read):
    assert read("taxon,a,b,c\nk__B;p__X,10,20,30\nk__B;p__Y,1,2,3\nk__B;p__Z,11,22,33\n").n_vars == 3


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_first_accent_may_come_late_in_a_large_file(read, encoding):
    text = "gene,a,b\n" + "".join(f"g{number:0500},1,2\n" for number in range(5000)) + "Café,3,4\n"
    assert read(text.encode(encoding)).var_names[-1] == "Café"


@pytest.mark.parametrize("label", ["xZürich", "2×PBS", "aSMAα"])
@pytest.mark.parametrize("corner", ["gene", '"gene"', "#gene"])
def test_utf8_is_never_taken_for_another_encoding(read, corner, label):
    assert read(f"{corner},a,b\n{label},3,4\n").var_names.tolist() == [label]


def test_taxa_of_another_series_are_not_metadata(read):
    taxa = ["4479946", "OTU1", "OTU2", "OTU3", "New.ReferenceOTU7"]
    assert read(f"sample,{','.join(taxa)}\na,1,2,3,4,5\n").var_names.tolist() == taxa


def test_metadata_tells_labels_from_row_numbers(read):
    assert read(",s,ASV1,ASV2\n1,a,5,6\n2,b,7,8\n", metadata="id,arm\na,x\nb,y\n").obs_names.tolist() == ["a", "b"]


def test_metadata_without_a_header_keeps_its_first_row(read):
    assert read(CLEAN, metadata="a,gut\nb,skin\nc,gut\n").obs["column_2"].tolist() == ["gut", "skin", "gut"]


def test_genus_that_r_left_out_is_missing(read):
    assert read("ASV,a,b,Genus\nASV1,1,2,NA\nASV2,3,4,Dorea\n").var["Genus"].isna().tolist() == [True, False]


def test_estimated_counts_are_not_rounded(read):
    assert read(CLEAN.replace(",3,", ",3.25,")).X[0, 1] == 3.25
    assert read(CLEAN.replace(",", ";").replace(";3;", ";3,125;")).X[0, 1] == 3.125


def test_repeated_gene_symbols_get_unique_ids(read):
    adata = read(CLEAN.replace("NKG7", "LYZ"))
    assert adata.var_names.tolist() == ["CD3E", "LYZ", "LYZ-1"]
    assert adata.var["symbol"].tolist() == ["CD3E", "LYZ", "LYZ"]


REFUSALS = {
    r"line 3, column 2 \('a'\): the count is missing": CLEAN.replace(",3,", ",,"),
    "line 3, column 2 .* 'three' is not a number": CLEAN.replace(",3,", ",three,"),
    "line 4, column 4 .* missing": CLEAN.removesuffix(",25310\n"),
    "line 3: there are more cells": CLEAN.replace("4410", "4,410"),
    "line 2: cannot split": CLEAN.replace("CD3E", '"CD3E'),
    "line 3: these numbers have no label": CLEAN.replace("LYZ", ""),
    "negative": CLEAN.replace(",3,", ",-3,"),
    "duplicate sample labels": CLEAN.replace("b,c", "b,b"),
    "'1.200' may mean 1200": "gene;a;b\nx;1.200;0\ny;3;4.410\n",
    "proportions": "gene,a,b\nx,0.25,0.5\ny,0.75,0.5\n",
    "one cell fewer": "#OTU ID\ta\nx\t1\t2\ny\t3\t4\n",
    "no header or row labels": "1,2,3\n4,5,6\n7,8,9\n",
    "is a header or a row of counts": "A1BG,10,20\nLYZ,3,4\nCD4,5,6\n",
    "holds labels or counts": "Blautia,Dorea\n10,20\n30,40\n",
    "headed 'sample' but the rows are labelled like features": "sample,a,b\nOTU1,1,2\nOTU2,3,4\n",
    "head those columns sample, feature and count": "x,a,1\nx,b,2\ny,a,3\nz,b,4\n",
    "several ranks at once": "taxon\ta\tb\nk__B\t5\t9\nk__B|p__X\t2\t4\nk__B|p__Y\t3\t5\n",
    "no column of counts": "sample,site\na,gut\nb,skin\n",
    "no rows of counts": "gene,a,b\n",
    "is empty": "\n\n",
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusal_names_cause_and_place(read, message):
    with pytest.raises(tb.InputError, match=message):
        read(REFUSALS[message])


def test_workbook_with_a_cover_sheet_and_a_margin(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"Notes": ["Run 7"]}).to_excel(book, sheet_name="cover", index=False)
        TABLE.rename_axis("sample").to_excel(book, sheet_name="reads", startrow=2, startcol=1)
        (TABLE * 2).rename_axis("sample").to_excel(book, sheet_name="doubled")
    assert_same(tb.read(tmp_path / "t.xlsx"), TABLE)
    assert_same(tb.read(tmp_path / "t.xlsx", layer="doubled"), TABLE * 2)


def test_wide_table_is_never_dense(read, tmp_path):
    n_samples, n_features = 800, 10_000
    row = ",".join("0" if g % 100 else "3.0" for g in range(n_features))
    header = ",".join(random_table(0, 1, n_features).columns)
    (tmp_path / "t.csv").write_text(f",{header}\n" + "".join(f"s{i},{row}\n" for i in range(n_samples)))
    read(CLEAN)  # so that imports are not counted
    tracemalloc.start()
    total, peak = tb.read(tmp_path / "t.csv").X.sum(), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == 300 * n_samples
    assert peak < 4 * n_samples * n_features * 0.6


def test_description_gives_shape_total_labels_and_choices(read):
    text = "\n".join(
        describe(Study.of(read(SPELLINGS["totals row"], metadata="id,day\na,1\nb,5\nc,\n"), None, False, 1))
    )
    for part in "3 samples x 3 features", "30,956", "'a', 'b', 'c'", "'CD3E'", "from 1 to 5; 1 missing", "'Total'":
        assert part in text
