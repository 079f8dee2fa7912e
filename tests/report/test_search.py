"""The search box, used in Chromium."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import topicbraid as tb
from topicbraid.analysis import analyze_models


def analysed(features, weights, **names):
    weights = np.array(weights, float)
    model = tb.TopicModel(np.eye(2), weights / weights.sum(axis=1, keepdims=True), features=features)
    analysis = analyze_models({2: model}, title="")
    analysis.name_topics(names)
    return analysis


@pytest.fixture(scope="module")
def community():
    """The second topic has the heaviest Prevotella variant, and the first has more Prevotella in all."""
    taxa = [("Lactobacillus", None)] * 12 + [("Lactobacillus", "iners"), ("Lactobacillus", "crispatus")]
    taxa += [("Prevotella", None)] * 4 + [("Blautia", None)]
    features = pd.DataFrame(taxa, ["ACGT" * 10 + "A" * n for n in range(19)], ["Genus", "Species"])
    weights = [[1] * 12 + [500, 8] + [100, 100, 100, 0, 180], [1] * 12 + [8, 700] + [0, 0, 0, 200, 80]]
    return analysed(features, weights, k2_t2="Healthy state")


def hits(page, query):
    page.get_by_role("searchbox").fill(query)
    expect(page.locator("#found")).to_contain_text("found")
    return [" ".join(text.split()) for text in page.locator("#hits li").all_inner_texts()]


def test_a_taxon_is_summed_and_its_members_follow_by_weight(view, community):
    page = view(community)
    assert hits(page, "Lactobacillus")[:3] == [
        "Lactobacillus sum of 14 features 72.0% of k2_t2",
        "Lactobacillus crispatus #14 70.0% of k2_t2",
        "Lactobacillus iners #13 50.0% of k2_t1",
    ]
    expect(page.locator("#found")).to_contain_text("15 found")
    expect(page.locator("#found")).to_contain_text("#30 means the 30th feature")
    expect(page.locator("#hits li")).to_have_count(8)
    page.get_by_role("button", name="Show more").click()
    expect(page.locator("#hits li")).to_have_count(15)
    expect(page.get_by_role("button", name="Show more")).to_have_count(0)

    page.get_by_role("searchbox").fill("Prevotella")
    page.keyboard.press("Enter")
    expect(page.locator(".card:visible")).to_have_attribute("data-topic", "k2_t1")


def test_names_are_found_as_people_write_them(view, community):
    page = view(community)
    for query in "L. crispatus", "l.crispatus", "Lactobacillus_crispatus", "s__crispatus", "rispat", "#14":
        assert hits(page, query)[0].startswith("Lactobacillus crispatus"), query
    assert hits(page, "Prevotella (#17)")[0].startswith("Prevotella #17")
    for query in "k2_t2", "healthy":
        assert hits(page, query) == ["Healthy state k2_t2 topic"]
    assert hits(page, "(") == hits(page, "no such taxon") == []
    expect(page.locator("#found")).to_contain_text("Nothing found")


@pytest.mark.parametrize("version", ["", ".7"])
def test_a_gene_is_found_by_its_symbol_or_any_version_of_its_id(view, version):
    features = pd.DataFrame({"symbol": ["PDCD4", "CD48", "CD4"]}, [f"ENSG0000001061{n}{version}" for n in range(3)])
    page = view(analysed(features, [[70, 29, 1], [70, 28, 2]]))
    assert [hit.split()[0] for hit in hits(page, "cd4")] == ["CD4", "CD48", "PDCD4"]
    for query in "ENSG00000010612", "ENSG00000010612.10":
        assert [hit.split()[0] for hit in hits(page, query)] == ["CD4"]


def test_a_feature_that_no_card_lists_is_followed_through_the_models(page, analysis):
    listed = set(analysis.tables["top_features"].query("rank <= 10")["feature"])
    feature = next(name for name in analysis.models[5].topics if name not in listed)
    heaviest = {k: model.topics[feature].idxmax() for k, model in analysis.models.items()}
    label, weight, _, topic = hits(page, f" {feature.upper()} ")[0].split()
    assert (label, topic) == (feature, heaviest[5])
    assert float(weight[:-1]) == pytest.approx(100 * analysis.models[5].topics[feature].max(), rel=0.05)
    marked = page.locator(".marked:visible").evaluate_all("nodes => nodes.map(node => node.dataset.topic)")
    assert marked == list(heaviest.values())
