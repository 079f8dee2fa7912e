"""Follow the README and each page of the manual from top to bottom, in an empty folder."""

import re
import shlex
import shutil
from pathlib import Path
from string import Template

import pandas as pd
import pytest
from matplotlib import pyplot

import topicbraid as tb
from topicbraid.cli import main

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
NOT_RUN = {"input.md"}  # its code reads the user's own files
PAGES = [page.name for page in sorted(DOCS.glob("*.md")) if "```python" in page.read_text("utf-8")]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def follow(page, shell=None):
    """Run the page's Python, give its shell lines to `shell`, and return its Python variables."""
    variables = {}
    for language, code in blocks(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), variables)
        elif language == "sh" and shell:
            for line in code.replace("\\\n", "").splitlines():
                shell(shlex.split(line, comments=True))
    return variables


def topicbraid(words):
    if words[0] == "topicbraid":
        with pytest.raises(SystemExit) as ended:
            main(words[1:])
        assert not ended.value.code


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


@pytest.fixture
def shell(shared):
    """A shell whose curl copies the file that came from exactly that address."""
    files = pd.read_csv(shared / "formats" / "MANIFEST.tsv", sep="\t").itertuples()
    copies = {f"https://raw.githubusercontent.com/{f.source_repo}/{f.commit}/{f.path_in_repo}": f.path for f in files}
    variables = {}

    def run(words):
        if words[0] == "curl":
            address = Template(words[-1]).substitute(variables)
            shutil.copyfile(shared / "formats" / copies[address], Path(address).name)
        elif "=" in words[0]:
            variables.update([words[0].split("=")])
        else:
            topicbraid(words)

    return run


def test_readme():
    study = tb.simulate.demo_study()[:144]
    study.to_df().to_csv("counts.tsv", sep="\t")
    study.obs.to_csv("samples.tsv", sep="\t")
    follow(ROOT / "README.md", topicbraid)
    assert Path("out/report.html").exists()
    assert Path("alignment.pdf").read_bytes().startswith(b"%PDF")


def test_microbiome_tutorial(shell, capsys):
    found = follow(DOCS / "tutorials" / "microbiome.md", shell)
    assert re.search(r"48 samples x 287 features\nTotal count: 196,271", capsys.readouterr().out)
    assert found["analysis"].choice.k == 2
    assert found["analysis"].choice.table["heldout_log_likelihood"].is_monotonic_increasing
    assert set(tb.top_features(found["model"], 1, taxon_rank="Genus")["label"]) == {"Bacteroides"}
    mouse, cage, donor = (found[f"by_{unit}"].iloc[0] for unit in ("mouse", "cage", "donor"))
    assert [abs(row.effect) for row in (mouse, cage, donor)] == pytest.approx([0.95] * 3, abs=0.01)
    assert mouse.p_value < cage.p_value < 0.001
    assert pd.isna(donor.p_value)
    assert set(tb.Analysis.open("mice").names.values()) == {"healthy", "PD"}


@pytest.mark.filterwarnings("ignore::anndata.OldFormatWarning")
def test_single_cell_tutorial(shell):
    found = follow(DOCS / "tutorials" / "single-cell.md", shell)
    assert len(found["names"]) == 5 and found["analysis"].choice.k == 5
    assert found["medians"].idxmax().tolist() == ["T", "mono A", "B", "cytotoxic"]
    assert tb.from_anndata(found["anndata"].read_h5ad("pbmc_topics.h5ad")).memberships.shape == (200, 5)


@pytest.mark.parametrize("name", sorted(set(PAGES) - NOT_RUN))
def test_the_python_of_a_page_runs(name):
    assert "tb" in follow(DOCS / name)


def test_the_api_reference_has_every_public_name():
    listed = set(re.findall(r"^::: topicbraid\.(\w+)", (DOCS / "api.md").read_text("utf-8"), re.MULTILINE))
    assert listed >= {*tb.__all__, "sklearn"}
