"""Each change is one entry in the browser's history, and the address restores the whole view."""

import pytest
from playwright.sync_api import expect

VIEW = """() => [
    [...document.querySelectorAll("select, #search, .card.current input")].map((control) => control.value),
    document.querySelector(".panel").innerText,
]"""


def open_topic(page, topic):
    page.locator(f'.node[data-topic="{topic}"]:visible').click()


def test_each_change_is_one_step_back_and_survives_a_reload(page):
    def search():
        page.get_by_role("searchbox").press_sequentially("gene14")
        expect(page.locator("#hits .label").first).to_have_text("gene14")

    changes = [
        lambda: page.get_by_role("link", name="Topics", exact=True).click(),
        lambda: open_topic(page, "k3_t2"),
        lambda: page.locator("select[name=method]").select_option("transport"),
        lambda: page.locator(".card:visible").get_by_role("slider").fill("0.35"),
        lambda: page.get_by_role("link", name="Methods").click(),
        lambda: page.locator("select[name=colour]").select_option("coherence"),
        lambda: page.keyboard.press("Escape"),
        search,
    ]
    seen, entries = [], page.evaluate("history.length")
    for change in changes:
        seen.append((page.url, page.evaluate(VIEW)))
        change()
        assert page.evaluate("history.length") == entries + len(seen)
    page.reload()
    expect(page.locator("#hits .label").first).to_have_text("gene14")
    for address, shown in reversed(seen):
        page.go_back()
        assert (page.url, page.evaluate(VIEW)) == (address, shown)
    page.goto("about:blank")
    page.goto(seen[5][0])
    assert page.evaluate(VIEW) == seen[5][1]
    expect(page.locator("#methods h2")).to_be_in_viewport()


def test_copying_a_link_or_repeating_a_click_changes_nothing(page):
    page.clock.install()
    page.evaluate("() => { navigator.clipboard.writeText = async (text) => (window.copied = String(text)) }")
    open_topic(page, "k4_t1")
    page.locator(".card:visible").get_by_role("slider").fill("0.3")
    open_topic(page, "k4_t1")
    link = page.locator(".permalink:visible")
    link.click()
    expect(link).to_have_text("Link copied")
    assert page.evaluate("copied").endswith("report.html#topic=k4_t1&threshold=0.3")
    page.clock.fast_forward(3000)
    expect(link).to_have_text("Copy link")
    page.go_back()
    expect(page.locator(".card:visible .threshold").first).to_have_text("0.1")
    page.go_back()
    expect(page.locator(".card:visible")).to_have_count(0)


@pytest.mark.parametrize("address", ["#topic=k99_t1&method=other&threshold=7&section=none", "#nowhere"])
def test_what_an_address_gets_wrong_is_ignored(visit, folder, address):
    page = visit(folder / "report.html")
    opening = page.evaluate(VIEW)
    assert visit(folder / "report.html", address).evaluate(VIEW) == opening


def test_a_plain_link_to_a_section_works(visit, folder):
    expect(visit(folder / "report.html", "#checks").locator("#checks h2")).to_be_in_viewport()
