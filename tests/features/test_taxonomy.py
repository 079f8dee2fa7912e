import pandas as pd
import pytest

import topicbraid as tb
from topicbraid.features.taxonomy import feature_labels, rank_columns, symbols, taxon_at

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
