import re
import runpy
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot
from matplotlib.image import imread

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run_example(name, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        found = runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        assert imread(tmp_path / f"{name}.png").std() > 0.05
        return found, capsys.readouterr().out

    pyplot.switch_backend("agg")
    yield run_example
    pyplot.close("all")


def test_true_model(run):
    assert "The suggested K is 5;" in run("true_model")[1]


def test_background(run):
    coherences = [float(found) for found in re.findall(r"K=5 is (\S+)", run("background")[1])]
    assert len(coherences) == 4
    assert coherences == sorted(coherences, reverse=True)


def test_strain_switching(run):
    best = {frozenset(label.split(" and ")) for label in run("strain_switching")[0]["labels"][:2]}
    assert best == {frozenset({"true_1a", "true_1b"}), frozenset({"true_2a", "true_2b"})}


def test_vaginal(run, shared):
    printed = run("vaginal", str(shared / "data" / "vaginal.h5ad"))[1]
    assert all(f"Lactobacillus {species}" in printed for species in ("iners", "crispatus", "gasseri", "jensenii"))
