"""Tables of named tools, each written here as its own source or manual lays it out."""

import pandas as pd
import pytest
from count_files import assert_same

import topicbraid as tb
from topicbraid.features.display_names import feature_labels


def set_aside(adata):
    return adata.uns["topicbraid"]["set_aside"]["label"].tolist()


def tabs(text):
    return text.replace(",", "\t")


def by_label(adata):
    return dict(zip(feature_labels(adata.var), adata.X.toarray().T.tolist(), strict=True))


def test_qiime_barplot_table_keeps_its_metadata_out_of_the_counts(read):
    taxa = ["d__Bacteria;p__Bacillota;g__Blautia", "d__Bacteria;p__Bacteroidota;__", "Unassigned;__;__"]
    adata = read(f"index,{','.join(taxa)},site,dose\nL1,4,5,6,gut,10\nL2,7,8,9,skin,20\n")
    assert_same(adata, pd.DataFrame([[4, 5, 6], [7, 8, 9]], ["L1", "L2"], taxa))
    assert adata.obs["dose"].tolist() == [10, 20]
    assert feature_labels(adata.var).tolist()[:2] == ["Blautia", "Bacteroidota"]


def test_shared_file_holds_only_counts(read):
    adata = read("label\tGroup\tnumOtus\tOtu1\tOtu2\n1\tSize\t2\t1\t2\n1\tb\t2\t3\t4\n1\tTotal\t2\t4\t6\n")
    assert adata.obs_names.tolist() == ["Size", "b", "Total"]


def test_combined_bracken(read):
    adata = read(
        "name\ttaxonomy_id\ttaxonomy_lvl\tA_num\tA_frac\tB_num\tB_frac\n"
        "Escherichia coli\t562\tS\t30\t0.75\t0\t0.0\nBlautia obeum\t40520\tS\t10\t0.25\t7\t1.0\n"
    )
    assert_same(adata, pd.DataFrame([[30, 10], [0, 7]], ["A", "B"], ["Escherichia coli", "Blautia obeum"]))
    assert adata.var["taxonomy_id"].tolist() == ["562", "40520"]


def test_featurecounts_with_its_comment_and_numbered_chromosomes(read):
    adata = read(
        '# Program:featureCounts v2.0.1; Command:"featureCounts" "-a" "x.gtf"\n'
        "Geneid\tChr\tStart\tEnd\tStrand\tLength\ta.bam\ng1\t1\t5\t9\t+\t5\t3\ng2\t2\t1;20\t9;29\t-;-\t19\t4\n"
    )
    assert_same(adata, pd.DataFrame([[3, 4]], ["a.bam"], ["g1", "g2"]))
    assert adata.var["Length"].tolist() == [5, 19]


def test_star_columns_are_strands_not_samples(read):
    text = "N_unmapped\t9\t9\t9\nN_multimapping\t8\t8\t8\nN_noFeature\t1\t7\t2\nN_ambiguous\t1\t0\t1\n"
    text += "g1\t10\t1\t9\ng2\t20\t2\t18\n"
    assert_same(read(text, "S1_ReadsPerGene.out.tab"), pd.DataFrame([[10, 20]], ["S1"], ["g1", "g2"]))
    assert read(text, layer="stranded_second").X.sum() == 27


def test_htseq_summary_rows_are_recorded(read):
    adata = read("101\t5\t6\n102\t7\t0\n__no_feature\t90\t80\n__ambiguous\t1\t2\n")
    assert_same(adata, pd.DataFrame([[5, 7], [6, 0]], ["t_1", "t_2"], ["101", "102"]))
    assert set_aside(adata) == ["__no_feature", "__ambiguous"]


def test_bracken_loses_no_sample_whatever_its_name(read):
    names = ["age", "Size", "mouse_a", "b", "c", "d", "e", "f", "g", "h", "depth"]
    header = ",".join(f"{name}_num,{name}_frac" for name in names)
    adata = read(tabs(f"name,taxonomy_id,taxonomy_lvl,{header}\nDorea,1,G{',3,0.5' * 11}\nZea,2,G{',4,0.5' * 11}\n"))
    assert_same(adata, pd.DataFrame({"Dorea": 3, "Zea": 4}, names))


def test_featurecounts_with_attributes_and_a_total(read):
    adata = read("Geneid,Chr,Start,End,Strand,Length,version,a.bam,b.bam\ng1,1,5,9,+,5,2,3,1\nTotal,,,,,,,3,1\n")
    assert_same(adata, pd.DataFrame([[3], [1]], ["a.bam", "b.bam"], ["g1"]))


@pytest.mark.parametrize(("attribute", "column"), [("1000", "attribute"), ("LYZ", "symbol")])
def test_htseq_attribute_is_no_sample(read, attribute, column):
    adata = read(tabs(f"g1,{attribute},5\ng2,,6\n__no_feature,,3\n__ambiguous,,3\n"))
    assert_same(adata, pd.DataFrame([[5, 6]], ["t"], ["g1", "g2"]))
    assert list(adata.var) == [column]


TREE = [  # the clade's reads, its own, and the rest of the row
    (10, 10, "U,0,unclassified"),
    (90, 0, "R,1,root"),
    (90, 5, "D,2,  Bacteria"),
    (60, 0, "P,976,    Bacteroidota"),
    (60, 20, "G,816,      Bacteroides"),
    (40, 30, "S,817,        Bacteroides fragilis"),
    (10, 10, "S1,862962,          Bacteroides fragilis 638R"),
    (25, 0, "D1,2323,    Bacteria incertae sedis"),
    (25, 25, "G,95,      Orphanus"),
]
OWN = {"unclassified": 10, "Bacteria": 5, "Bacteroides": 20, "Bacteroides fragilis": 30}
OWN |= {"Bacteroides fragilis 638R": 10, "Orphanus": 25}


@pytest.mark.parametrize("minimizers", ["", "900,70,"])
def test_kraken_report_counts_each_read_once(read, minimizers):
    text = "".join(f"{clade:6.2f},{clade},{own},{minimizers}{rest}\n" for clade, own, rest in TREE)
    adata = read(tabs(text), "S1.kraken2.report.txt")
    assert adata.obs_names.tolist() == ["S1"] and by_label(adata) == {name: [n] for name, n in OWN.items()}
    assert adata.var.loc["862962", ["Phylum", "Genus"]].tolist() == ["Bacteroidota", "Bacteroides"]
    assert pd.isna(adata.var.loc["95", "Phylum"])


def test_kraken_report_cut_down_to_one_rank(read):
    text = "6.00,60,20,G,816,    Bacteroides\n2.50,25,5,G,95,        Orphanus\n"
    assert by_label(read(tabs(text))) == {"Bacteroides": [60], "Orphanus": [25]}


def test_krakenuniq_report(read):
    text = "# DB:x\n%,reads,taxReads,kmers,dup,cov,taxID,rank,taxName\n100,9,2,75,1.3,0.1,1,no rank,root\n"
    adata = read(tabs(text + "70,7,7,60,1.3,NA,816,genus,  Bacteroides\n"))
    assert by_label(adata) == {"root": [2], "Bacteroides": [7]} and adata.var["Genus"].count() == 1


@pytest.mark.parametrize(
    ("header", "samples"),
    [
        ("#S1,in/x.kreport\n#S2,in/y.kreport\n#perc,tot_all,tot_lvl,S1_all,S1_lvl,S2_all,S2_lvl,t,id,name\n", "x y"),
        ("#gut,1.txt\n#skin,2.txt\nperc,tot_all,tot_lvl,1_all,1_lvl,2_all,2_lvl,lvl_type,taxid,name\n", "gut skin"),
        ("", "t_1 t_2"),
    ],
)
def test_combined_kraken_report(read, header, samples):
    rows = (f"1.0000,{3 * a},{3 * own},{a},{own},{2 * a},{2 * own},{rest}\n" for a, own, rest in TREE)
    adata = read(tabs(header + "".join(rows)))
    assert adata.obs_names.tolist() == samples.split()
    assert by_label(adata) == {name: [n, 2 * n] for name, n in OWN.items()}


@pytest.mark.parametrize("name", ["Dorea", "Bacteria;Bacillota;Clostridia;Eubacteriales;Lachnospiraceae;Dorea;"])
def test_kaiju(read, name):
    rows = f"a.out,8.0,80,189330,{name}\na.out,1.0,7,NA,unclassified\nb.out,9.0,3,NA,unclassified\n"
    adata = read(tabs("file,percent,reads,taxon_id,taxon_name\n" + rows))
    assert adata.obs_names.tolist() == ["a", "b"] and by_label(adata) == {"Dorea": [80, 0], "unclassified": [7, 3]}
    assert ("Genus" in adata.var) == (";" in name)


def test_emu(read):
    text = "tax_id,abundance,species,genus,clade,estimated counts\n1,0.6,Zea mays,Zea,,6.5\nunassigned,0.0,,,,2.25\n"
    adata = read(tabs(text), "b1_rel-abundance.tsv")
    assert adata.obs_names.tolist() == ["b1"] and by_label(adata) == {"Zea mays": [6.5], "unassigned": [2.25]}


def test_blanks_are_zero_in_emus_combined_table(read):
    text = "class,phylum,superkingdom,b1,b2\nBacilli,Bacillota,Bacteria,1.5,\n,Bacillota,Bacteria,,8.5\n,,,2.0,4.0\n"
    expected = pd.DataFrame(
        [[1.5, 0, 2], [0, 8.5, 4]], ["b1", "b2"], ["Bacilli", "unclassified Bacillota", "unassigned"]
    )
    assert_same(read(tabs(text)), expected)


@pytest.mark.parametrize("corner", ["# Gene Family", "# Pathway", "# Gene Family HUMAnN v4.0.0.alpha.1 RPKs"])
def test_humann(read, corner):
    rows = (
        "UNMAPPED,90,20\nUNINTEGRATED,5,5\nUNINTEGRATED|g__Dorea,5,5\nF1: x,30.5,20\nF1: x|g__Dorea,30.5,20\nF2,8,2\n"
    )
    with pytest.warns(tb.TopicbraidWarning, match="reads per kilobase"):
        adata = read(tabs(f"{corner},a_Abundance-RPKs,b_Abundance\n{rows}"))
    assert_same(adata, pd.DataFrame([[30.5, 8], [20, 2]], ["a", "b"], ["F1: x", "F2"]))
    assert set_aside(adata) == ["UNMAPPED", "UNINTEGRATED"]


def test_epi2me(read):
    lineage = "Bacteria;Bacteria_none;Bacillota;Clostridia;Eubacteriales;Lachnospiraceae;Dorea"
    adata = read(tabs(f"tax,size,b2,total\n{lineage},3,4,9\nUnclassified{';Unknown' * 6},1,2,3\n"))
    assert adata.X.toarray().tolist() == [[3, 1], [4, 2]] and adata.var["Genus"].iloc[0] == "Dorea"


def test_cosmx_with_its_metadata(read):
    text = "fov,cell_ID,CD3E,AGE,NegPrb3\n1,0,900,900,9\n1,1,3,4,1\n2,1,5,6,0\n"
    adata = read(text, metadata="fov,cell_ID,Area\n2,1,70\n1,1,50\n")
    assert_same(adata, pd.DataFrame([[3, 4], [5, 6]], ["1_1", "1_2"], ["CD3E", "AGE"]))
    assert adata.obs["Area"].tolist() == [50, 70] and set_aside(adata) == ["0_1", "NegPrb3"]


@pytest.mark.parametrize(
    ("text", "samples"),
    [
        ("chr,start,end,a,b\nchr1,10,15,3,4\nchr1,20,25,5,6\n", "a b"),
        ("#'chr','start','end',a,b\nchr1,10,15,3.0,4.0\nchr1,20,25,5.0,6.0\n", "a b"),
        (",seqnames,start,end,width,strand,a,b\n1,chr1,10,15,6,*,3,4\n2,chr1,20,25,6,*,5,6\n", "a b"),
        ("chr1,10,15,3,4\nchr1,20,25,5,6\n", "t_1 t_2"),
        ("chr1,10,15,p1,900,.,3,4\nchr1,20,25,p2,800,.,5,6\n", "t_1 t_2"),
    ],
)
def test_peaks(read, text, samples):
    assert_same(read(tabs(text)), pd.DataFrame([[3, 5], [4, 6]], samples.split(), ["chr1:10-15", "chr1:20-25"]))


@pytest.mark.parametrize(
    "text",
    [
        "#Compressed Format: groupIndex,abundance\n#2,1\t7,B\t\nRepresentative_Sequence\ttotal\t1\tB\n"
        "x\t5\t2,2\t7,3\ny\t7\t7,7\n",
        "Representative_Sequence\ttotal\t1\tB\nx\t5\t2\t3\ny\t7\t0\t7\n",
    ],
)
def test_mothur_count_table(read, text):
    assert_same(read(text), pd.DataFrame([[2, 0], [3, 7]], ["1", "B"], ["x", "y"]))


REFUSALS = {
    "--keep-counts": "tax_id,abundance,species\n1,0.6,Zea mays\n2,0.4,Dorea sp\n",
    "proportions.*--counts": "phylum,superkingdom,b1,b2\nBacillota,Bacteria,0.5,\nChordata,Eukaryota,0.5,1.0\n",
    "pathway coverage": "# Pathway,a_Coverage\nP1,0.5\n",
    "normalised.*RPKs": "# Gene Family,a_Abundance-CPM,b_Abundance-CPM\nF1,900.5,70.25\nF2,3.5,8.5\n",
    "CosMx positions": "fov,cell_ID,Area,CenterX_local_px\n1,1,50,70\n",
    "line 2: this is not a row of a Kraken report": "10.00,10,10,U,0,unclassified\n90.00,9",
    "line 3: the pairs .* do not add up": "#Compressed Format\n#1;A\nx,5,1;2\n",
    "several ranks.*'phylum', 'genus'": "taxon,rank,S1,S2\nBacillota,phylum,9,8\nDorea,genus,4,8\nBlautia,genus,5,0\n",
    "MetaPhlAn's relative": "#clade_name,NCBI_tax_id,relative_abundance\nk__Bacteria,2,100.0\n",
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusal_says_what_to_export(read, message):
    with pytest.raises(tb.InputError, match=message):
        read(tabs(REFUSALS[message]).replace(";", ","))


def test_reads_assigned_at_mixed_ranks_are_not_stacked(read):
    assert read("taxon,rank,S1,S2\nBacillota,phylum,2,1\nDorea,genus,4,8\nBlautia,genus,5,0\n").X.sum() == 20
