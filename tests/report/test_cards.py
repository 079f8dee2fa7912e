"""What a card shows of the tables, also for other tools' models."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import topicbraid as tb
from topicbraid.analysis import analyze_models


def test_other_tools_topics_get_features_and_prevalence(visit, tmp_path):
    counts = tb.simulate.lda(n_samples=30, n_features=20, k=2)
    memberships = pd.DataFrame([[0.95, 0.05], [0.5, 0.5], [0.2, 0.8]] * 10, counts.obs_names, ["a", "b"])
    topics = pd.DataFrame([[0.7, 0.2, 0.1], [0.1, 0.1, 0.8]], ["a", "b"], ["oak", "elm", "ash"])
    models = {"bare": tb.TopicModel(memberships), 3: tb.fit(counts, 3), "theirs": tb.TopicModel(memberships, topics)}
    analyze_models(models, title="Three models").write(tmp_path)
    table = tb.Analysis.open(tmp_path).topics.set_index(["model", "topic"])
    assert table.loc[("theirs", "theirs_b"), "label"] == "ash" and table.loc[("bare", "bare_b"), "n_above"] == 20
    assert table.loc[(3, "k3_t1"), "n_restarts"] > 0

    page = visit(tmp_path / "report.html")
    page.locator("select[name=model]").select_option("theirs")
    page.locator(".overview:visible button").last.click()
    expect(page.locator(".card:visible .top_features li").first).to_contain_text("ash")
    expect(page.locator(".card:visible .n-above")).to_have_text("20")
    expect(page.locator(".card:visible .stability")).to_have_count(0)


def test_topics_led_by_one_genus_are_told_apart_and_the_number_is_explained(view):
    features = pd.DataFrame({"Genus": ["Bacteroides", "Bacteroides", "Blautia"]}, ["asv1", "A" * 250, "asv3"])
    model = tb.TopicModel(np.full((4, 3), 1 / 3), 0.1 + 0.7 * np.eye(3), features=features)
    overview = view(analyze_models({"m": model}, title="")).locator(".overview")
    expect(overview.locator("li b")).to_have_text(["Bacteroides (asv1)", "Bacteroides (#2)", "Blautia"])
    expect(overview).to_contain_text("(#30) means the 30th feature")


@pytest.fixture
def card(view, corrected):
    return view(corrected, address="#topic=k4_t1").locator(".card:visible")


def rows(analysis, name):
    return analysis.tables[name].query("topic == 'k4_t1'")


def test_replication_and_the_best_match_are_evidence_and_not_the_name(card, corrected):
    (found,), (match,) = rows(corrected, "replication").itertuples(), rows(corrected, "matches").itertuples()
    expect(card.locator(".replication")).to_contain_text(
        f"{found.replication:.2f} ({found.low:.2f} to {found.high:.2f})"
    )
    expect(card.locator(".match")).to_contain_text(f"{match.match} similarity {match.similarity:.2f}")
    expect(card.locator("h3")).to_have_text(rows(corrected, "summary")["label"].item())


def test_the_best_markers_are_the_tables_first(card, corrected):
    best = rows(corrected, "markers").head(8)
    expect(card.locator(".markers td:nth-child(1)")).to_have_text((best["label"] + " vs " + best["against"]).tolist())
    expect(card.locator(".markers td:nth-child(2)")).to_have_text([f"{fold:.1f}" for fold in best["log2_fold_change"]])


def test_each_effect_says_whom_it_compares(card, corrected):
    compared = card.locator("[data-effect] td:first-child").all_text_contents()
    for text in (
        "sham vs drug between subjects: 7 and 5",
        "pre vs post within 12 subjects",
        "In skin: pre vs post within 12 subjects",
    ):
        assert text in compared
    overall = rows(corrected, "omnibus").query("covariate == 'arm' and stratum == ''")["q_value"].item()
    assert float(card.locator("[data-omnibus] td").nth(1).inner_text()) == pytest.approx(overall, rel=0.05)
    expect(card.locator(".description")).to_contain_text("could hide")
    expect(card.locator(".associations")).to_contain_text("No p-value: the fit was corrected for kit")
