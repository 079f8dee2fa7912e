"""Time and peak memory as the counts grow, up to a million cells on disk. Needs Linux and 5 GB of disk in FOLDER."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import patch

import anndata
import h5py
import pandas as pd
from peers import timed
from studies import load, planted, show

import topicbraid as tb
from topicbraid.counts import as_counts
from topicbraid.fitting.heldout import heldout_score, split_counts

GENES, DEPTH, PART = 20_000, 555, 10_000  # about 500 non-zeros a cell

FIT = """
import sys, time, topicbraid as tb
adata = tb.read(sys.argv[1], backed=sys.argv[2] == "disk")
tb.fit(tb.simulate.lda(), 10)
start = time.perf_counter()
tb.fit(adata, 10)
print(time.perf_counter() - start)
"""


def cells_file(folder, n_cells):
    path = folder / f"cells-{n_cells}.h5ad"
    if not path.exists():
        labels = (pd.DataFrame(index=map(str, range(size))) for size in (n_cells, GENES))
        anndata.AnnData(None, *labels).write_h5ad(draft := path.with_suffix(".draft.h5ad"))
        with h5py.File(draft, "r+") as file:
            anndata.io.write_elem(file, "X", planted(PART, GENES, depth=DEPTH))
            matrix = anndata.io.sparse_dataset(file["X"])
            for part in range(1, n_cells // PART):
                matrix.append(planted(PART, GENES, depth=DEPTH, part=part))
        draft.rename(path)
    return path


def measure(*arguments):
    """A fresh Python process's output, seconds and peak resident memory in MB."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE)
    output, (_, status, usage) = process.stdout.read(), os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed.")
    return output, time.perf_counter() - start, round(usage.ru_maxrss / 1000)


def growth(folder):
    for n_cells, place in (10_000, "memory"), (100_000, "memory"), (1_000_000, "memory"), (1_000_000, "disk"):
        path = cells_file(folder, n_cells)
        with h5py.File(path) as file:
            size = len(file["X/data"])
        seconds, _, peak = measure("-c", FIT, path, place)
        sizes = {"cells": f"{n_cells:,}", "non-zeros": f"{size:,}", "CSR, MB": round(8 * size / 1e6)}
        yield sizes | {"counts in": place, "fit, s": f"{float(seconds):.1f}", "peak, MB": peak}


def report(folder):
    output = folder / f"run-{time.time_ns()}"
    _, seconds, peak = measure("-m", "topicbraid", "run", cells_file(folder, 1_000_000), "-k", 10, "-o", output, "-v")
    megabytes = (output / "report.html").stat().st_size / 1e6
    yield {"s": round(seconds), "peak, MB": peak, "report, MB": f"{megabytes:.1f}"}


def pilot(folder):
    """A pilot of the usual size, and on real cells a very small one, against searching on every sample."""
    for name, counts, usual in (
        ("50,000 simulated cells", tb.read(cells_file(folder, 50_000)), 8000),
        ("pbmc", load("pbmc"), 500),
    ):
        train, test = split_counts(as_counts(counts), 0)
        for rows in usual, train.shape[0]:
            with patch("topicbraid.fitting.count_blocks._pilot_rows", return_value=rows):
                seconds, model = timed(tb.fit, train, 10)
            score = heldout_score(model, train, test)
            yield {"data": name, "pilot": f"{rows:,}", "CPU s": f"{seconds:.1f}", "score": f"{score:.4f}"}


if __name__ == "__main__":
    parts = {part.__name__: part for part in (growth, report, pilot)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parts", nargs="+", default=list(parts), choices=list(parts))
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    for name in options.parts:
        show(name, list(parts[name](options.folder)))
