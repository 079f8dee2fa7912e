"""Time the command by stage, cold and warm, and each public function and command on tables of awkward shapes."""

import argparse
import compileall
import os
import re
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import anndata
import numpy as np
from studies import SHARED, planted, show

import topicbraid as tb

# samples, features, depth, K
SHAPES = {
    "small": (40, 100, 2000, 4),
    "deep, few": (24, 5000, 500_000, 5),
    "shallow, many": (100_000, 2000, 30, 10),
    "200,000 features": (200, 200_000, 5000, 10),
    "K=50": (3000, 3000, 500, 50),
}


def wall(function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def command(*arguments, **environment):
    line = [sys.executable, "-m", "topicbraid", *map(str, arguments)]
    return subprocess.run(line, env=os.environ | environment, check=True, capture_output=True, text=True).stderr


def stages(folder):
    rows = {}
    for state in "cold", "warm":
        job = "run", SHARED / "data/vaginal.h5ad", "-k", "1-10", "--method", "transport", "-o", folder / state, "-v"
        seconds, log = wall(command, *job, NUMBA_CACHE_DIR=str(folder / "cache"))
        taken = {stage: float(value) for stage, value in re.findall(r"^(.*) took ([\d.]+) s", log, re.MULTILINE)}
        for stage, value in (taken | {"Imports and the rest": seconds - sum(taken.values()), "All": seconds}).items():
            rows.setdefault(stage, {"stage": stage})[f"{state}, s"] = f"{value:.1f}"
    return list(rows.values())


def calls(folder, n_samples, n_features, depth, k):
    """Each function's and command's seconds on one table."""
    adata, path = anndata.AnnData(planted(n_samples, n_features, depth=depth, k=k)), folder / "counts.h5ad"
    adata.obs = adata.obs.assign(subject=np.arange(n_samples) % 12, group=np.arange(n_samples) % 2).astype("category")
    adata.obs["day"] = np.arange(n_samples) // 12 % 5
    adata.write_h5ad(path)
    sets = {f"set {j}": adata.var_names[j::50][:200] for j in range(50)}
    times = {}

    def call(function, *arguments, **options):
        seconds, result = wall(function, *arguments, **options)
        times[function.__name__ if function is not command else f"topicbraid {arguments[0]}"] = f"{seconds:.2f}"
        return result

    call(tb.read, path)
    call(tb.filter_counts, adata, min_depth=5, most_variable=50)
    model, ensemble = call(tb.fit, adata, k), call(tb.sweep, adata, [k - 2, k - 1, k])
    call(tb.choose_k, adata, ensemble.ks)
    call(tb.replication, ensemble, adata)
    call(tb.match, model, ensemble[k - 1])
    call(tb.align, ensemble, method="transport")
    for function in tb.project, tb.log_likelihood, tb.summarize, tb.prevalence, tb.membership_intervals, tb.deviance:
        call(function, model, adata)
    call(tb.markers, model, adata)
    call(tb.top_features, model, score="distinctive")
    call(tb.stability, ensemble)
    call(tb.enrich, model, sets)
    call(tb.associate, model, "group", subject="subject")
    call(tb.omnibus, model, "group", subject="subject")
    call(tb.transitions, model, "subject", "day")
    call(tb.predictive_check, model, adata, tb.checks.set_fraction(sets["set 0"]))
    call(tb.annotate, adata.copy(), model)
    call(tb.save, ensemble, folder / "ensemble.h5")
    call(tb.load, folder / "ensemble.h5")
    call(command, "inspect", path)
    call(command, "run", path, "-k", f"{k - 2}-{k}", "--subject", "subject", "--group", "group", "-o", folder / "run")
    call(command, "report", folder / "run")
    call(command, "project", folder / "run", path, "-o", folder / "projected.tsv")
    return times


def shapes(folder):
    columns = {}
    for name, shape in [("compile", (40, 100, 2000, 10)), *SHAPES.items()]:
        (folder / name).mkdir()
        columns[name] = calls(folder / name, *shape)
    return [{"seconds": call} | {name: columns[name][call] for name in SHAPES} for call in columns["small"]]


if __name__ == "__main__":
    parts = {part.__name__: part for part in (stages, shapes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", default=list(parts), choices=list(parts))
    warnings.simplefilter("ignore")
    compileall.compile_dir(Path(tb.__file__).parent, quiet=1)  # as pip would
    for name in parser.parse_args().parts:
        with tempfile.TemporaryDirectory() as scratch:
            show(name, parts[name](Path(scratch)))
