"""What the report draws from other tools' models, and from coordinates that came with the counts."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from playwright.sync_api import expect

import topicbraid as tb
from topicbraid.analysis import analyze_models
from topicbraid.analysis.analysis import redraw
from topicbraid.analysis.folder import OutputFolder
from topicbraid.plot import canvas
from topicbraid.plot.styling import top_labels
from topicbraid.report.cards import topic_cards


@pytest.fixture
def counts():
    return tb.simulate.lda(n_samples=30, n_features=20, k=2)


def test_other_tools_topics_get_features_and_prevalence(counts, visit, tmp_path):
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


def test_coordinates_are_drawn_and_kept_for_redrawing(counts, tmp_path):
    counts.obsm["spatial"], counts.obsm["X_umap"] = np.random.default_rng(0).random((2, 30, 2))
    tb.analyze(counts, [2], choose_k=False, restarts=1, output=tmp_path)
    (tmp_path / "figures/embedding.svg").unlink()
    analysis = redraw(OutputFolder.at(tmp_path), {"k2_t1": "cortex"})
    assert "cortex" in (tmp_path / "figures/embedding.svg").read_text("utf-8")
    html = (tmp_path / "report.html").read_text("utf-8")
    assert 'id="figure-embedding"' in html and "30 samples on X_umap" in html
    with canvas.without_pyplot():
        kept, given = (tb.plot.embedding(analysis, source, basis="spatial") for source in (None, counts))
    assert_allclose(kept.axes[0].collections[0].get_offsets(), given.axes[0].collections[0].get_offsets())

    del counts.obsm["X_umap"], counts.obsm["spatial"]
    tb.analyze(counts, [2], choose_k=False, restarts=1, output=tmp_path, overwrite=True)
    assert not (tmp_path / "figures/embedding.svg").exists()


def test_topics_led_by_one_genus_are_told_apart():
    features = pd.DataFrame({"Genus": ["Bacteroides", "Bacteroides", "Blautia"]}, ["asv1", "A" * 250, "asv3"])
    model = tb.TopicModel(np.full((4, 3), 1 / 3), 0.1 + 0.7 * np.eye(3), features=features)
    expected = ["Bacteroides (asv1)", "Bacteroides (#2)", "Blautia"]
    assert [card.label for card in topic_cards(analyze_models({"m": model}, title=""))["m"].values()] == expected
    assert list(top_labels(model).values()) == expected
