import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import topicbraid as tb


def test_enrichment_is_hypergeometric_over_the_features_with_counts(given):
    rng = np.random.default_rng(0)
    topics = np.hstack([rng.dirichlet(np.ones(500), 3), np.zeros((3, 100))])
    symbols = [f"Gene{number}" for number in range(600)]
    model = given(topics, features={"symbol": symbols})
    chosen = tb.top_features(model, 100, score="elevated").groupby("topic")["label"].agg(list)
    sets = {f"random {size}": rng.choice(symbols, size, replace=False).tolist() for size in (8, 60, 300)}
    sets["planted"] = chosen["t2"][:30]
    untidy = {name: [gene.upper() for gene in genes] * 2 + ["ABSENT"] for name, genes in sets.items()}
    table = tb.enrich(model, untidy | {"without counts": symbols[500:]})
    assert len(table) == 12 and set(table["background_size"]) == {500}
    for row in table.itertuples():
        members = set(sets[row.gene_set]) & set(symbols[:500])
        overlap = [gene for gene in chosen[row.topic] if gene in members]
        assert (row.overlap, row.set_size, row.features) == (len(overlap), len(members), ", ".join(overlap))
        assert row.p_value == pytest.approx(stats.hypergeom.sf(len(overlap) - 1, 500, len(members), 100), rel=1e-12)
    for _, rows in table.groupby("topic"):
        assert_allclose(rows["q_value"], stats.false_discovery_control(rows["p_value"]))
    assert table.groupby("topic")["gene_set"].first()["t2"] == "planted"


def test_genes_are_found_by_id_of_any_version_and_by_symbol(given):
    model = given(np.full((1, 3), 1 / 3), names=["ENSG01.4", "ENSG02.1", "ENSG03.9"], features={"symbol": list("ABa")})
    table = tb.enrich(model, {"ids": ["ENSG01", "ENSG02.7"], "exact case": ["a"], "both": ["B", "ENSG02.1"]})
    assert table.set_index("gene_set")["features"].to_dict() == {"ids": "A, B", "exact case": "a", "both": "B"}
    with pytest.raises(tb.InputError, match=r"'7157'.*'A'"):
        tb.enrich(model, {"entrez": [7157]})


def test_a_taxons_name_stands_for_all_its_features(given):
    lineages = ["k__Bacteria; p__Firmicutes; g__Blautia"] * 2 + ["k__Bacteria; p__Firmicutes; g__Dorea"]
    lineages += ["k__Bacteria; p__Bacteroidota; g__Prevotella"] * 3
    model = given(np.eye(2).repeat(3, axis=1) / 3, features={"taxonomy": lineages})
    table = tb.enrich(model, {"genus": ["Blautia"], "phylum": ["Firmicutes"], "both": ["Dorea", "prevotella"]})
    rows = table[table["topic"] == "t1"].set_index("gene_set")
    assert rows["set_size"].to_dict() == {"phylum": 3, "genus": 2, "both": 4}
    assert rows["overlap"].to_dict() == {"phylum": 3, "genus": 2, "both": 1}
    assert rows["p_value"]["phylum"] == pytest.approx(1 / 20)
