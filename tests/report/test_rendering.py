"""What the report says for each kind of result, and what it leaves out."""

import re
import socket
from dataclasses import replace

import numpy as np
import pandas as pd
from playwright.sync_api import expect

import topicbraid as tb
from topicbraid.analysis import analyze_models
from topicbraid.report import figures, render_report


def words(html):
    return " ".join(re.sub(r"<(script|style)>.*?</\1>|<[^>]*>", "", html, flags=re.DOTALL).split())


def test_methods_give_the_settings_and_nothing_of_the_machine(folder):
    html = (folder / "report.html").read_text("utf-8")
    methods = words(html[html.index('id="methods"') :])
    for fact in "K=1–6", "2 starts (seed 0)", "1 sample (no counts)", tb.__version__, f"numpy {np.__version__}":
        assert fact in methods
    assert str(folder.parent) not in html and tb.__path__[0] not in html
    assert socket.gethostname() not in re.findall(r"[\w.-]+", methods)


def test_ids_are_unique_and_every_reference_finds_one(folder):
    tags = "".join(re.findall(r"<[a-z][^<>]*>", (folder / "report.html").read_text("utf-8")))
    ids = re.findall(r' id="([^"]*)"', tags)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'(?:href="|url\()#([\w-]+)[")]', tags)) < set(ids)


def test_noise_is_not_presented_as_structure():
    counts = np.random.default_rng(0).poisson(5, (60, 30))
    text = words(render_report(tb.analyze(counts, [1, 2, 3], restarts=1, threads=1), {}))
    assert "No set of topics recurs" in text and "do not read the larger models below as findings" in text
    untested = words(render_report(tb.analyze(counts, [1], restarts=1, threads=1), {}))
    assert "A model with 1 topic " in untested and "nothing is known about the number" in untested


def test_other_tools_memberships_with_the_same_topic_names(visit, tmp_path):
    rng = np.random.default_rng(0)
    models = {
        name: tb.TopicModel(pd.DataFrame(rng.dirichlet(np.ones(k), 40), columns=[f'pop "{n}"' for n in range(k)]))
        for name, k in [("a&b", 2), ("</script>", 3)]
    }
    analyze_models(models, title="Two models").write(tmp_path)
    page = visit(tmp_path / "report.html")
    expect(page.locator("#summary h2")).to_have_text("How the topics of 2 models relate")
    for name, model in models.items():
        page.locator("select[name=model]").select_option(name)
        page.locator(".overview:visible button").first.click()
        page.reload()
        expect(page.locator(".card:visible h3")).to_have_text(f'{name}_pop "0"')
        expect(page.locator(".card:visible .share")).to_have_text(f"{model.shares.iloc[0]:.1%}")


def test_what_is_too_large_is_left_to_the_folder(analysis):
    samples = analysis.tables["samples"]
    many = samples.iloc[np.arange(1_000_000) % len(samples)].reset_index(drop=True)
    figure = '<svg width="1pt">' + "<g/>" * figures.MOST_CHARACTERS + "</svg>"
    html = render_report(replace(analysis, tables=analysis.tables | {"samples": many}), {"structure": figure})
    assert len(html) < 1.01 * len(render_report(analysis, {}))
    assert "samples.tsv in the folder only" in words(html) and "figures/structure.svg" in words(html)
    assert 'data-download="topics.tsv"' in html
