import pandas as pd
import pytest

import topicbraid as tb
from topicbraid.features.display_names import feature_labels, symbols
from topicbraid.features.taxonomy import rank_columns, taxon_at

LINEAGES = [
    ["Bacteria", "Bacillota", "Bacilli", "Lactobacillales", "Lactobacillaceae", "Lactobacillus", "iners"],
    ["Bacteria", "Bacillota", "Clostridia", "Lachnospirales", "Lachnospiraceae", "", ""],
]
PREFIXED = [[f"{letter}__{name}" for letter, name in zip("kpcofgs", names, strict=True)] for names in LINEAGES]


@pytest.mark.parametrize(
    "features",
    [
        pd.DataFrame(LINEAGES, columns=["domain", "PHYLUM", "Class", "Order", "Family", "genus", "Species"]),
        pd.DataFrame(LINEAGES, columns=[f"Taxon_{n}" for n in range(1, 8)]),
        pd.DataFrame(PREFIXED, columns=[f"Rank{n}" for n in range(1, 8)]).iloc[:, ::-1],
        pd.DataFrame({"taxonomy": ["; ".join(names) for names in PREFIXED]}),
        pd.DataFrame(index=["|".join(names) for names in PREFIXED]),
    ],
)
def test_any_form_of_taxonomy(features):
    assert feature_labels(features).tolist() == ["Lactobacillus iners", "Lachnospiraceae"]
    assert taxon_at(features, "Genus").tolist() == ["Lactobacillus", "unclassified Lachnospiraceae"]


def test_symbols_come_first_and_sequences_are_cut():
    features = pd.DataFrame({"gene_symbols": ["NA", None, ""], "class": "coding"}, ["ENSG1", "ENSG2", "ACGT" * 60])
    assert symbols(features).tolist() == ["NA", "ENSG2", "ACGT" * 60]
    assert feature_labels(features).tolist() == ["NA", "ENSG2", "ACGTACGTAC…GTACGTACGT"]
    assert rank_columns(features) == []
    with pytest.raises(tb.InputError, match="no taxonomic rank 'Genus'"):
        taxon_at(features, "Genus")


DINOFLAGELLATE = "Dinophyceae;Peridiniales;Heterocapsaceae;Heterocapsa;Heterocapsa_rotundata;"
BLAUTIA = "Bacillota;Clostridia;Eubacteriales;Lachnospiraceae;Blautia"


@pytest.mark.parametrize(
    ("lineage", "genus", "label"),
    [
        (f"Bacteria;Bacteria_none;{BLAUTIA};Blautia obeum", "Blautia", "Blautia obeum"),
        (f"Bacteria;Bacillati;{BLAUTIA}", "Blautia", "Blautia"),
        (f"Bacteria;{BLAUTIA};obeum;ATCC 29174", "Blautia", "ATCC 29174"),
        (f"Eukaryota;TSAR;Alveolata;Dinoflagellata;{DINOFLAGELLATE}", "Heterocapsa", "Heterocapsa rotundata"),
        (f"Eukaryota;Alveolata;Dinoflagellata;{DINOFLAGELLATE}", "Heterocapsa", "Heterocapsa rotundata"),
        ("Eukaryota;TSAR;Alveolata;Ciliophora;Litostomatea;Haptoria;Haptoria_X;Haptoria_XX;Haptoria_XX_sp.",
         "unclassified Haptoria", "Haptoria"),
        ("Eukaryota;a;b;c;d;e;f;g;h;Homo;Homo sapiens", "Homo", "Homo sapiens"),
        ("k__Fungi;p__Ascomycota;g__Fungi_gen_Incertae_sedis;s__Fungi_sp;sh__SH1234567.09FU",
         "unclassified Ascomycota", "Ascomycota"),
        ("k__Fungi;g__Candida;s__Candida_albicans;sh__SH1234567.09FU", "Candida", "Candida albicans"),
    ],
)  # fmt: skip
def test_lineages_of_any_length_keep_their_ranks(lineage, genus, label):
    features = pd.DataFrame({"Taxon": [lineage]})
    assert taxon_at(features, "Genus").tolist() == [genus] and feature_labels(features).tolist() == [label]


def test_a_long_lineage_gets_no_rank_in_doubt_and_spoils_no_other():
    features = pd.DataFrame({"Taxon": [f"Bacteria;{BLAUTIA}", "Eukaryota;Amorphea;Obazoa;a;b;c;d;e;Mammalia"]})
    assert taxon_at(features, "Genus").tolist() == ["Blautia", "unclassified Mammalia"]
    with pytest.raises(tb.InputError, match="no taxonomic rank 'Genus'"):
        taxon_at(features[1:], "Genus")


def test_nine_numbered_columns_are_not_the_usual_seven():
    names = f"Eukaryota;TSAR;Alveolata;Dinoflagellata;{DINOFLAGELLATE}".split(";")[:9]
    assert taxon_at(pd.DataFrame([names], columns=[f"Rank{n}" for n in range(1, 10)]), "Genus").item() == "Heterocapsa"


def test_domain_and_kingdom_stay_apart():
    features = pd.DataFrame(index=["d__Bacteria|g__Bacillus", "d__Eukaryota|k__Fungi|g__Candida"])
    assert taxon_at(features, "Domain").tolist() == ["Bacteria", "Eukaryota"]
    assert taxon_at(features, "Kingdom").tolist() == ["unclassified Bacteria", "Fungi"]
