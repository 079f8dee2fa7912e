"""Tables with a row for each pair of sample and feature."""

import tracemalloc

import pandas as pd
import pytest
from count_files import assert_same, random_table

import topicbraid as tb

TABLE = random_table(0, 4, 5)
LONG = TABLE.stack().rename_axis(["Sample", "OTU"]).rename("Abundance").reset_index()


def test_psmelt_keeps_metadata_and_taxonomy(read):
    numbers = LONG["Sample"].str[1].astype(int)
    melted = LONG.assign(age=numbers + 20, reads=numbers, Kingdom="Bacteria", Genus="G" + LONG["OTU"].str[3])
    adata = read(melted.assign(share=LONG["Abundance"] / 7).sort_values("Abundance").to_csv())
    assert_same(adata[TABLE.index, TABLE.columns], TABLE)
    assert list(adata.obs) == ["age", "reads"] and adata.obs.loc["s2", "age"] == 22
    assert list(adata.var) == ["Kingdom", "Genus"] and adata.var.loc["OTU3", "Genus"] == "G3"


@pytest.mark.parametrize(
    "header", ["cell,gene,count", "Var1,Var2,Freq", "variable,taxon,value", "sample,name,value", "plot,kind,seen"]
)
@pytest.mark.parametrize("order", [[0, 1, 2], [1, 0, 2]])
def test_headings_or_labels_tell_samples_from_features(read, header, order):
    long = LONG.set_axis(header.split(","), axis=1).iloc[:, order]
    assert_same(read(long.to_csv(index=False)), TABLE)


def test_absent_pairs_are_zero_and_layer_picks_the_column(read):
    text = "doc,word,count,n\n1,age,3,30\n1,total,4,40\n2,age,5,50\n"
    assert_same(read(text), pd.DataFrame([[3, 4], [5, 0]], ["1", "2"], ["age", "total"]))
    assert read(text, layer="n").X.sum() == 120


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cell,gene,count\na,x,1\na,y,2\na,x,3\n", "line 4: this pair .* has a row already"),
        ("cell,gene,count\na,x,1\na,y,\nb,x,3\n", "line 3, column 3 .* missing"),
        ("cell,gene,count\na,x,1\na,,2\n", "line 3: column 2 has no label"),
        ("u,v,n\na,x,1\na,y,2\nb,x,3\nb,y,4\n", "which are the samples"),
    ],
)
def test_refusals(read, text, message):
    with pytest.raises(tb.InputError, match=message):
        read(text)


def test_memory_follows_the_rows_and_not_the_shape(read):
    peaks = []
    for n in 100, 3000, 30_000:  # the first loads the modules
        text = "cell,gene,count\n" + "".join(f"c{at // 2},g{at},3\n" for at in range(n))
        tracemalloc.start()
        assert read(text).X.nnz == n
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 12 * peaks[1]


def test_units_a_total_and_spellings(read):
    adata = read("cell,gene,count,site\n,,reads,\na,x,1,gut\na,y,2,Gut\nb,x,3,skin\nTotal,,6,\n")
    assert_same(adata, pd.DataFrame([[1, 2], [3, 0]], ["a", "b"], ["x", "y"]))
    assert adata.obs["site"].str.lower().tolist() == ["gut", "skin"]
