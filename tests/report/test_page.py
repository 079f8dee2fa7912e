"""Use the report as a reader does, in Chromium, and compare what it shows with the models and the folder's tables."""

from xml.etree import ElementTree

import pandas as pd
import pytest
from playwright.sync_api import expect


def table(folder, name):
    return pd.read_csv(folder / f"{name}.tsv", sep="\t")


def node(page, topic):
    return page.locator(f'.node[data-topic="{topic}"]:visible')


def card(page):
    return page.locator(".card:visible")


def lit(page):
    return set(page.locator(".node.lit").evaluate_all("nodes => nodes.map(node => node.dataset.topic)"))


def number(text):
    """The value that a reader takes from the text."""
    return float(text.strip("<%").replace(",", "").replace("−", "-")) / (100 if text.endswith("%") else 1)


def numbers(locator):
    return [number(text) for text in locator.all_inner_texts()]


def test_the_first_screen_has_the_answer(page, analysis):
    expect(page.locator("#summary h2")).to_have_text("5 topics are suggested")
    assert numbers(page.locator(".facts dd"))[:2] == [383, 150]
    for text in "Set aside: 1 sample (no counts).", "have no counts", "The 5 topics at K=5":
        expect(page.get_by_text(text).first).to_be_in_viewport()
    expect(node(page, "k5_t1")).to_be_in_viewport()
    assert numbers(page.locator(".overview:visible .share")) == pytest.approx(
        analysis.models[5].shares.tolist(), abs=5e-4
    )


@pytest.mark.parametrize(("method", "name"), [("product", "topics"), ("transport", "topics_transport")])
def test_hovering_lights_the_path(page, folder, method, name):
    paths = table(folder, name).set_index("topic")["path"]
    page.get_by_label("Alignment", exact=False).first.select_option(method)
    for topic in "k2_t1", "k4_t3", "k6_t6":
        node(page, topic).hover()
        assert lit(page) == set(paths.index[paths == paths[topic]])
    page.locator("h1").hover()
    assert lit(page) == set()


def test_every_card_shows_the_tables_numbers(page, folder):
    features = table(folder, "top_features").query("rank <= 10").groupby(["topic", "ranking"])
    for row in table(folder, "topics").itertuples():
        node(page, row.topic).click()
        shown = card(page)
        expect(shown).to_have_attribute("data-topic", row.topic)
        assert numbers(shown.locator(".share")) == pytest.approx([row.share], abs=5e-4)
        weights = numbers(shown.locator(".top_features li > :last-child"))
        assert weights == pytest.approx(features.get_group((row.topic, "weight"))["weight"].tolist(), abs=5e-4)


def test_a_cards_evidence_equals_the_tables(page, folder):
    def rows(name):
        return table(folder, name).query("topic == 'k5_t2'")

    node(page, "k5_t2").click()
    shown, (topic,) = card(page), rows("topics").itertuples()
    scores = numbers(shown.locator(":is(.concentration, .stability, .coherence, .refinement) b"))
    transport = rows("topics_transport").iloc[0]
    expected = [topic.coherence, transport["coherence"], topic.refinement, transport["refinement"]]
    assert scores == pytest.approx([topic.concentration, topic.stability, *expected], abs=5e-3)
    distinctive = rows("top_features").query("ranking == 'distinctive' and rank <= 10")
    assert numbers(shown.locator(".distinctive li > :last-child")) == pytest.approx(
        distinctive["weight"].tolist(), abs=5e-4
    )
    groups = [f"{row.n_above} of {row.n_samples}" for row in rows("prevalence").itertuples()]
    assert shown.locator(".groups li > :last-child").all_inner_texts() == groups
    for part, column, place in [
        ("associations", "effect", 2),
        ("associations", "q_value", 4),
        ("enrichment", "q_value", 4),
    ]:
        cells = shown.locator(f".{part} tr:not([data-omnibus]) td:nth-child({place})")
        assert numbers(cells) == pytest.approx(rows(part)[column].tolist(), rel=0.05, abs=1e-4)
    agreement = numbers(page.locator("#choice td:nth-child(2)"))
    assert agreement == pytest.approx(table(folder, "by_k")["agreement"].tolist(), abs=5e-3)


def test_the_slider_counts_the_samples_above_it(page, analysis):
    memberships = analysis.models[4].memberships
    node(page, "k4_t2").click()
    samples = analysis.models[4].samples
    for threshold in "0", "0.29", "0.1", "0.57", "1":
        card(page).get_by_role("slider").fill(threshold)
        above = memberships["k4_t2"] > float(threshold)
        expect(card(page).locator(".slider")).to_contain_text(f"above {threshold} in {above.sum()} of 383 samples")
        assert numbers(card(page).locator(".fraction")) == pytest.approx([above.mean()], abs=5e-4)
        by_diet = above.groupby(samples[analysis.settings["groups"][1]], observed=True)
        bars = card(page).locator(".groups").last.locator("li")
        assert numbers(bars.locator("b")) == by_diet.sum().tolist()
        lengths = bars.evaluate_all(r"bars => bars.map(bar => getComputedStyle(bar).background.match(/[\d.]+%/)[0])")
        assert [number(length) for length in lengths] == pytest.approx(by_diet.mean().tolist(), abs=1e-4)
    card(page).get_by_role("slider").fill("0.3")
    node(page, "k4_t1").click()
    assert numbers(card(page).locator(".n-above")) == [(memberships["k4_t1"] > 0.3).sum()]


def test_switching_k_and_colouring(page, folder):
    page.locator("select[name=model]").select_option("3")
    expect(page.locator(".overview:visible h3")).to_have_text("The 3 topics at K=3")
    page.locator('.model[data-model="6"]:visible').click()
    expect(page.locator(".overview:visible li")).to_have_count(6)

    page.locator("select[name=colour]").select_option("coherence")
    coherence = table(folder, "topics").query("model < 6").set_index("topic")["coherence"]
    green = "node => Number(getComputedStyle(node).backgroundColor.split(',')[1])"  # rises all along viridis
    page.locator("h1").hover()
    greens = [node(page, topic).evaluate(green) for topic in coherence.sort_values().index]
    assert greens == sorted(greens) and greens[0] < greens[-1]
    expect(node(page, "k6_t1")).to_have_css("background-color", "rgb(189, 189, 189)")  # the last model has no score
    assert page.locator("#choice tr").last.inner_text().count("–") == 2


def test_every_table_and_figure_downloads(page, folder):
    def texts(path):
        return [text.text for text in ElementTree.parse(path).iterfind(".//{*}text")]

    saved = {}
    page.locator("details").evaluate_all("all => all.forEach(details => details.open = true)")
    for button in page.locator("[data-download]").all():
        with page.expect_download() as waiting:
            button.click()
        saved[waiting.value.suggested_filename] = waiting.value.path()
        page.wait_for_timeout(110)  # Chromium drops downloads beyond ten a second
    tables, figures = list(folder.glob("*.tsv")), list(folder.glob("figures/*.svg"))
    assert set(saved) == {path.name for path in tables + figures}
    tables.remove(folder / "set_aside.tsv")
    assert saved["set_aside.tsv"].read_text().splitlines() == ["kind\treason\tcount", "sample\tno counts\t1"]
    assert [saved[path.name].read_bytes() for path in tables] == [path.read_bytes() for path in tables]
    assert [texts(saved[path.name]) for path in figures] == [texts(path) for path in figures]
    assert "\t'=1+1\t" in saved["top_features.tsv"].read_text("utf-8")


def test_the_keyboard_is_enough(page, analysis):
    focused = page.locator(":focus")
    for _ in range(30):
        page.keyboard.press("Tab")
        if page.locator(".node:focus").count():
            break
    first = focused.get_attribute("data-topic")
    assert first.startswith("k5_") and first in lit(page)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowLeft")
    topic = focused.get_attribute("data-topic")
    assert topic.startswith("k4_")
    page.keyboard.press("Enter")
    expect(card(page)).to_have_attribute("data-topic", topic)
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    assert numbers(card(page).locator(".n-above")) == [(analysis.models[4].memberships[topic] > 0.11).sum()]
    page.keyboard.press("Escape")
    expect(card(page)).to_have_count(0)
    expect(node(page, topic)).to_be_focused()


def test_the_left_arrow_goes_to_the_parent(page, folder):
    edges = table(folder, "edges").query("next_model == model + 1")
    for topic, rows in edges.groupby("next_topic"):
        node(page, topic).press("ArrowLeft")
        expect(node(page, rows.loc[rows["weight"].idxmax(), "topic"])).to_be_focused()


@pytest.mark.parametrize(("width", "height"), [(400, 800), (1366, 625)])
def test_a_card_opens_in_view_and_escape_closes_it(page, width, height):
    page.set_viewport_size({"width": width, "height": height})
    page.get_by_role("searchbox").fill("gene")
    for opening in page.locator("#hits button").last.click, node(page, "k6_t2").click:
        opening()
        expect(card(page).locator(".description")).to_be_in_viewport(ratio=1)
        page.locator("h1").click()
        page.keyboard.press("Escape")
        expect(card(page)).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.locator(".stage").evaluate("stage => stage.scrollWidth - stage.clientWidth") == 0


def test_names_appear_as_typed(page, awkward):
    script, ampersand = awkward[:2]
    assert page.title().startswith(script)
    assert set(awkward) <= set(page.locator(".top_features li > :first-child").all_text_contents())
    assert set(awkward) <= set(page.locator("#figure-topics text").all_text_contents())
    expect(page.locator("#checks td").first).to_have_text(f"{script} poor fit")
    node(page, "k5_t1").click()
    expect(card(page).locator("h3")).to_have_text(script)
    assert card(page).locator(".groups").last.locator("li > :first-child").all_inner_texts() == [script, ampersand]
    assert script in card(page).locator(".enrichment td").all_inner_texts()
    for name in awkward:
        page.get_by_role("searchbox").fill(name)
        expect(page.locator("#hits .label").first).to_have_text(name)
    expect(page.locator("script")).to_have_count(1)
