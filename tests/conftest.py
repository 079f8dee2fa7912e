import os
import subprocess
import sys
from contextlib import nullcontext
from functools import cache
from pathlib import Path

import anndata
import pandas as pd
import pytest

import topicbraid as tb
from topicbraid import fitting
from topicbraid.cli import main

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def need():
    """need(found, reason): skip where something optional is absent, except in CI."""

    def check(found, reason):
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)

    return check


@pytest.fixture(scope="session")
def shared(need):
    need(SHARED.is_dir(), "the real data sets are not in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def study(shared):
    """study("vaginal"): a real data set, read once. Do not change it."""
    return cache(lambda name: anndata.read_h5ad(shared / "data" / f"{name}.h5ad"))


@pytest.fixture(scope="session")
def small_study():
    """Three clear topics in 12 subjects. Do not change it."""
    adata = tb.simulate.lda(48, 40, 3, depth=800, rng=1)
    adata.obs["subject"] = [f"p{number // 4}" for number in range(48)]
    adata.obs["day"] = [number % 4 for number in range(48)]
    adata.obs["arm"] = pd.Categorical(["a"] * 24 + ["b"] * 24)
    return adata


@pytest.fixture(scope="session")
def counts_file(small_study, tmp_path_factory):
    path = tmp_path_factory.mktemp("input") / "counts.h5ad"
    small_study.copy().write_h5ad(path)
    return path


@pytest.fixture
def no_figures(monkeypatch):
    """Figures are most of a small run's time."""
    monkeypatch.setattr("topicbraid.plot.figure_files.FIGURES", ())
    monkeypatch.setattr("topicbraid.cli.terminal.second_process", lambda *_: nullcontext())


@pytest.fixture
def fitted(monkeypatch):
    """The Ks that runs fit, as opposed to reuse."""
    ks = []

    def fit_models(counts, wanted, *arguments, **options):
        ks.extend(wanted)
        return fitting.fit_models(counts, wanted, *arguments, **options)

    monkeypatch.setattr("topicbraid.analysis.resuming.fit_models", fit_models)
    return ks


@pytest.fixture
def command(capsys):
    """command("run", ...) gives the exit status, stdout and stderr."""

    def call(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return stopped.value.code, *capsys.readouterr()

    return call


@pytest.fixture
def start():
    """start("run", ..., before=code) starts the command as a process, having run the code in it."""
    started = []

    def call(*arguments, before=""):
        program = f"{before}\nfrom topicbraid.cli import main\nmain()"
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        started.append(subprocess.Popen([sys.executable, "-c", program, *map(str, arguments)], text=True, **pipes))
        return started[-1]

    yield call
    for process in started:
        with process:
            process.kill()


@pytest.fixture(scope="session")
def contents():
    """contents(folder): what a user can read in it."""

    def read(folder):
        paths = [path for path in folder.rglob("*") if path.is_file() and ".topicbraid" not in path.parts]
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}

    return read
