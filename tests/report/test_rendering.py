"""What the report says for each kind of result, and what it leaves out."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import topicbraid as tb
from topicbraid.analysis import analyze_models
from topicbraid.report import figures, render_report, rendering


def test_the_first_screen_says_how_many_which_and_what_is_wrong(view, corrected):
    table = corrected.tables["replication"].query("k == 4")
    table = table.assign(replication=[0.9, 0.2, 0.7, 0.4], recurs=pd.array([True, False, True, False], "boolean"))
    page, doubtful = view(replace(corrected, tables=corrected.tables | {"replication": table})), ["k4_t2", "k4_t4"]
    page.set_viewport_size({"width": 1366, "height": 625})
    for text in (
        "3 topics are suggested",
        corrected.choice.headline,
        "At K=4, 2 of the 4 topics do not recur",
        "2 of the 96 samples are shallow",
        "corrected for kit",
    ):
        expect(page.locator("#summary").get_by_text(text)).to_be_in_viewport(ratio=1)
    striped = page.locator(".node.doubtful.current:visible").evaluate_all("all => all.map(node => node.dataset.topic)")
    assert sorted(striped) == doubtful
    page.locator(".believe button").first.click()
    expect(page.locator(".card:visible header")).to_contain_text(re.compile(f"{doubtful[0]}.*does not recur"))

    page.locator("select[name=colour]").select_option("replication")
    is_blue = r"node => ((rgb) => rgb[2] - rgb[0] > 0)(getComputedStyle(node).backgroundColor.match(/\d+/g))"
    page.locator("h1").click()
    for row in table.itertuples():
        assert page.locator(f'.node[data-topic="{row.topic}"]:visible').evaluate(is_blue) == row.recurs


def test_the_correction_shows_the_planted_shift(corrected, words):
    shift, text = corrected.models[4].batch_effects.loc["B", "gene0"], words(corrected, "correction")
    in_a, in_b = re.search(r"gene0 −([\d.]+).* Bgene0 \+([\d.]+)", text).groups()
    assert float(in_a) == float(in_b) == pytest.approx(shift, rel=0.05)


def test_five_findings_lead_and_the_rest_are_folded_away(view, analysis):
    rows = [(rank, "kind", f"Fault {rank}.", f"Try {rank}.", rank <= 5) for rank in range(1, 8)]
    rows[-1] = 7, "kind", "Topic k5_t2 needs care.", "", False
    findings = pd.DataFrame(rows, columns=["rank", "kind", "finding", "advice", "leading"])
    page = view(replace(analysis, tables=analysis.tables | {"findings": findings}))
    expect(page.locator(".watch").get_by_text("Fault 1.")).to_be_in_viewport()
    shown = page.locator(".findings li:visible")
    expect(shown).to_have_text([f"Fault {rank}. Try {rank}." for rank in range(1, 6)])
    expect(page.locator(".checks")).to_be_hidden()
    page.get_by_text("2 lesser findings").click()
    expect(shown).to_have_count(7)
    shown.last.get_by_role("button").click()
    expect(page.locator(".card:visible[data-topic=k5_t2] h3")).to_be_in_viewport()


def test_the_worst_samples_are_listed_with_the_rule_though_none_is_marked(corrected, words):
    samples = corrected.tables["samples"].assign(poor_fit=False)
    text = words(replace(corrected, tables=corrected.tables | {"samples": samples}), "checks")
    worst = samples[~samples["shallow"]].nlargest(1, "relative_deviance").iloc[0]
    assert "None of the 94 samples that are not shallow" in text and rendering.POOR_FIT_RULE in text
    assert f"{worst['sample']}{worst['depth']:,.0f}{worst['relative_deviance']:.1f}×" in text


def test_noise_is_not_presented_as_structure(words):
    counts = np.random.default_rng(0).poisson(5, (60, 30))
    text = words(tb.analyze(counts, [1, 2, 3], restarts=1, threads=1))
    assert "No set of topics recurs" in text and "do not read the larger models below as findings" in text
    untested = words(tb.analyze(counts, [1], restarts=1, threads=1))
    assert "A model with 1 topic " in untested and "nothing is known about the number" in untested


def test_repeated_runs_of_another_tool_are_told_apart_and_promise_nothing_absent(command, visit, tmp_path):
    ancestry = np.random.default_rng(0).beta(14, 6, 60)
    (tmp_path / "runs").mkdir()
    for run in range(1, 11):
        np.savetxt(tmp_path / f"runs/admixture_{run:02}.Q", np.c_[ancestry, 1 - ancestry][:, :: (-1) ** run], "%.6f")
    (tmp_path / "runs/plot.pdf").write_text("")
    assert command("align", tmp_path / "runs", "-o", tmp_path / "out")[0] == 0
    page = visit(tmp_path / "out/report.html")
    expect(page.locator(".model > span")).to_have_text([f"{run:02}" for run in range(1, 11)])
    for name in "admixture_07.Q", "plot.pdf":
        expect(page.locator("#summary").get_by_text(name)).to_be_in_viewport()
    expect(page.locator("#choice h2")).to_have_text("Do the models agree?")
    expect(page.locator("#figure-choice")).to_have_count(0)
    text = page.locator("main").text_content()
    assert [word for word in ("interval", "technical cause", "genes", "and topics are", "flag") if word in text] == []
    page.get_by_role("searchbox").fill("admixture_07_k2_t1")
    page.keyboard.press("Enter")
    expect(page.locator(".card:visible .share")).to_have_text(f"{1 - ancestry.mean():.1%}")


def test_models_may_have_any_names(view):
    rng = np.random.default_rng(0)
    models = {
        name: tb.TopicModel(pd.DataFrame(rng.dirichlet(np.ones(k), 40), columns=[f'pop "{n}"' for n in range(k)]))
        for name, k in [("a&b", 2), ("</script>", 3)]
    }
    page = view(analyze_models(models, title="Two models"))
    for name, model in models.items():
        page.locator("select[name=model]").select_option(name)
        page.locator(".overview:visible button").first.click()
        page.reload()
        expect(page.locator(".card:visible h3")).to_have_text(f'{name}_pop "0"')
        expect(page.locator(".card:visible .share")).to_have_text(f"{model.shares.iloc[0]:.1%}")


def test_a_run_stored_in_format_1_is_drawn(view, tmp_path):
    stored = tb.Analysis.open(shutil.copytree(Path(__file__).parents[1] / "run/format_1", tmp_path / "run"))
    page = view(stored)
    expect(page.locator(".believe")).to_contain_text("not tested one by one")
    assert page.locator("#choice tr").last.inner_text().count("–") == 2
    page.locator(".overview:visible button").first.click()
    expect(page.locator(".card:visible .top_features")).to_be_visible()


def test_ids_are_unique_and_every_reference_finds_one(folder):
    tags = "".join(re.findall(r"<[a-z][^<>]*>", (folder / "report.html").read_text("utf-8")))
    ids = re.findall(r' id="([^"]*)"', tags)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'(?:href="|url\()#([\w-]+)[")]', tags)) < set(ids)


def test_what_is_too_large_is_left_to_the_folder(analysis):
    samples = analysis.tables["samples"]
    many = samples.iloc[np.arange(1_000_000) % len(samples)].reset_index(drop=True)
    figure = '<svg width="1pt">' + "<g/>" * figures.MOST_CHARACTERS + "</svg>"
    html = render_report(replace(analysis, tables=analysis.tables | {"samples": many}), {"structure": figure})
    assert len(html) < 1.01 * len(render_report(analysis, {}))
    assert re.search(r"samples.tsv <[^>]*>in the folder only", html) and "figures/structure.svg" in html
    assert 'data-download="topics.tsv"' in html


def test_compressed_cards_work_as_the_others_do(view, analysis, monkeypatch):
    plain = len(render_report(analysis, {}))
    monkeypatch.setattr(rendering, "MOST_CARD_CHARACTERS", 0)
    assert len(render_report(analysis, {})) < plain - 100_000
    page = view(analysis, address="#topic=k3_t2&threshold=0.4")
    expect(page.locator(".card:visible .n-above")).to_have_text(
        str((analysis.models[3].memberships["k3_t2"] > 0.4).sum())
    )
    page.get_by_role("button", name="All topics of K=3").click()
    expect(page.locator(".overview:visible h3")).to_have_text("The 3 topics at K=3")
