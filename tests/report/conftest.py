import base64
import gzip
import html
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

import topicbraid as tb
from topicbraid.report import render_report
from topicbraid.simulate import demo_study

OFFLINE = (
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
)


@pytest.fixture(scope="session")
def awkward():
    return ["</script><b>x", "a&b", "$x^2$", "=1+1", 'a id="b" url(#c)']


@pytest.fixture(scope="session")
def analysis(awkward):
    """The demo's study, with awkward names for leading features, groups, samples and a topic, and one empty sample."""
    study = demo_study()
    counts = pd.DataFrame(study.X.toarray(), study.obs_names, [f"gene{number}" for number in range(study.n_vars)])
    leading = [counts.iloc[:, start : start + 30].sum().idxmax() for start in range(0, 150, 30)]
    counts = counts.rename(columns=dict(zip(leading, awkward, strict=True)))
    counts = counts.rename(index=dict(zip(counts.index, awkward, strict=False)))
    counts.iloc[0] = np.random.default_rng(0).permutation(counts.iloc[0].to_numpy())  # fits poorly, and so is listed
    counts.iloc[-1] = 0
    samples = study.obs.set_axis(counts.index)
    with pytest.warns(tb.TopicbraidWarning, match="no counts"):
        return tb.analyze(
            counts,
            range(1, 7),
            subject=samples["subject"],
            time=samples["day"],
            groups=[samples["treatment"], samples["diet"].cat.rename_categories(awkward[:2])],
            gene_sets={awkward[0]: list(counts.columns[:30]), "other": list(counts.columns[30:70])},
            names={"k5_t1": awkward[0]},
            title=awkward[0],
            restarts=2,
            threads=1,
        )


@pytest.fixture(scope="session")
def corrected():
    """Three topics, examined at K=4. Kit B has eight times as much of gene0; 2 samples are shallow and 3 are deep."""
    rng = np.random.default_rng(0)
    genes, subject = [f"gene{number}" for number in range(90)], np.arange(96) // 8
    topics = pd.DataFrame(0.3 + np.eye(3).repeat(30, axis=1) * rng.gamma(2, 2, 90), ["oak", "elm", "ash"], genes)
    samples = pd.DataFrame({"subject": subject.astype(str), "kit": np.where(subject % 2, "B", "A")}).rename(index=str)
    samples["arm"], samples["phase"] = np.where(subject < 5, "drug", "sham"), np.tile(["pre", "post"], 48)
    samples["site"] = np.tile(["gut", "gut", "skin", "skin"], 24)
    rates = rng.dirichlet([0.3] * 3, 96) @ topics.to_numpy()
    rates[samples["kit"] == "B", 0] *= 8
    depths = [5, 9, 20_000, 20_000, 20_000] + [4000] * 91
    counts = rng.multinomial(depths, rates / rates.sum(axis=1, keepdims=True))
    return tb.analyze(
        AnnData(counts, samples, pd.DataFrame(index=genes)),
        [2, 3, 4],
        k=4,
        subject="subject",
        groups=["arm", "phase", "kit"],
        within="site",
        balance=True,
        correct="kit",
        profiles=topics,
        restarts=1,
        threads=1,
    )


@pytest.fixture(scope="session")
def folder(analysis, tmp_path_factory):
    path = tmp_path_factory.mktemp("run")
    analysis.write(path)
    return path


@pytest.fixture(scope="session")
def unpacked():
    """unpacked(page): all that the page holds, with its compressed parts as text."""

    def unpack(found):
        return gzip.decompress(base64.b64decode(found[1])).decode()

    return lambda page: html.unescape(re.sub(r'data-packed="([^"]*)"', unpack, page))


@pytest.fixture(scope="session")
def words():
    """words(results, part): the text of a report with no figures, from the element with that ID to the next section."""

    def read(results, part="summary"):
        section = render_report(results, {}).partition(f'<section id="{part}"')[2].partition("<section id=")[0]
        return " ".join(html.unescape(re.sub(r"^[^>]*>|<script>.*|<[^>]*>", "", section, flags=re.DOTALL)).split())

    return read


@pytest.fixture(scope="module")
def browser(need):
    need(shutil.which("chromium"), "chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)


@pytest.fixture
def visit(browser):
    """visit(path, address): a page, which must log nothing and ask for nothing but its own file."""
    context = browser.new_context(viewport={"width": 1280, "height": 800}, reduced_motion="reduce", offline=True)
    page, opened, requested, logged = context.new_page(), set(), set(), []
    page.on("request", lambda request: requested.add(request.url.partition("#")[0]))
    page.on("console", lambda message: logged.append(message.text))
    page.on("pageerror", lambda error: logged.append(str(error)))

    def open_page(path, address=""):
        opened.add(path.as_uri())
        page.goto(path.as_uri() + address)
        return page

    yield open_page
    context.close()
    assert logged == []
    assert requested == opened


@pytest.fixture
def view(visit, tmp_path):
    """view(results): the page of their report."""

    def open_report(results, figures=None, address=""):
        (tmp_path / "drawn.html").write_text(render_report(results, figures or {}), "utf-8")
        return visit(tmp_path / "drawn.html", address)

    return open_report


@pytest.fixture
def page(visit, folder):
    return visit(folder / "report.html")
