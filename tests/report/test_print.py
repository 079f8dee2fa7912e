"""The report on paper, and its figures on a phone."""

import pytest
from playwright.sync_api import expect

A4_WIDTH = 703  # pixels inside the margins
SMALLEST_TEXT = """() => {
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), sizes = [];
    while (texts.nextNode()) {
        const element = texts.currentNode.parentElement, svg = element.closest("svg");
        if (!texts.currentNode.data.trim() || !element.checkVisibility()) continue;
        const scale = svg ? svg.getBoundingClientRect().width / svg.viewBox.baseVal.width : element.currentCSSZoom;
        sizes.push([0.75 * scale * parseFloat(getComputedStyle(element).fontSize), texts.currentNode.data]);
    }
    return sizes.sort((a, b) => a[0] - b[0])[0];
}"""


def test_print_has_the_current_models_cards_and_no_text_under_7_points(page):
    page.set_viewport_size({"width": A4_WIDTH, "height": 1000})
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    printed = page.locator(".card:visible").evaluate_all("cards => cards.map(card => card.dataset.topic)")
    assert printed == [f"k5_t{number}" for number in range(1, 6)]
    expect(page.locator(":is(select, input, nav):visible")).to_have_count(0)
    expect(page.locator("#figure-predictive_check svg")).to_be_visible()
    size, text = page.evaluate(SMALLEST_TEXT)
    assert size >= 6.99, text
    # Browsers repeat a table's header on each page.
    expect(page.locator(".card:visible").first).to_have_css("display", "table")
    expect(page.locator(".card:visible header").first).to_have_css("display", "table-header-group")


@pytest.mark.parametrize(("width", "paper"), [(500, "auto"), (700, "landscape"), (900, None)])
def test_a_wide_figure_is_turned_or_left_to_the_folder_and_never_shrunk(view, analysis, width, paper):
    page = view(analysis, {"structure": f'<svg width="{width}pt" height="9pt" viewBox="0 0 {width} 9"></svg>'})
    page.emulate_media(media="print")
    figure = page.locator("#figure-structure")
    expect(figure.get_by_text("figures/structure.svg")).to_be_visible(visible=paper is None)
    if paper:
        expect(figure).to_have_css("page", paper)
        assert figure.locator("svg").bounding_box()["width"] == pytest.approx(width / 0.75, abs=1)


def test_a_figure_can_be_enlarged_on_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 800})
    figure = page.locator("#figure-structure")
    assert figure.locator("svg").bounding_box()["width"] < 390
    figure.locator("svg").click()
    assert figure.locator("svg").bounding_box()["width"] > 2 * 390
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    figure.get_by_role("button", name="Enlarge").click()
    assert figure.locator("svg").bounding_box()["width"] < 390
