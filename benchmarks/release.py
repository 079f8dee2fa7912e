"""Time whole commands beside an earlier release, warm, taking turns: python benchmarks/release.py FOLDER [JOB ...].

The earlier release is checked out of git into FOLDER. The job "million" needs Linux and 5 GB of disk there.
"""

import argparse
import compileall
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import anndata
from peers import NotRun, cnmf
from scale import cells_file
from studies import SHARED, load, planted, show

import topicbraid as tb

ROOT = Path(__file__).resolve().parents[1]
CHOOSE = "import sys, topicbraid as tb; tb.choose_k(tb.read(sys.argv[1]), range(48, 51))"


def small_file(folder):
    table = tb.simulate.lda(24, 30, 3, depth=2000).to_df().rename_axis("sample")
    table.to_csv(folder / "small.tsv", sep="\t")
    return folder / "small.tsv"


def square_file(folder):
    anndata.AnnData(planted(3000, 3000, depth=500, k=50)).write_h5ad(folder / "square.h5ad")
    return folder / "square.h5ad"


def run(path, folder, *options):
    return "-m", "topicbraid", "run", path, "-o", folder / "out", *options


# Each job's arguments to Python, and how many times it is timed.
JOBS = {
    "pbmc": (lambda folder: run(SHARED / "data/pbmc.h5ad", folder, "-k", "1-10"), 1),
    "vaginal": (lambda folder: run(SHARED / "data/vaginal.h5ad", folder, "-k", "1-10"), 3),
    "small": (lambda folder: run(small_file(folder), folder, "-k", "1-10"), 3),
    "inspect": (lambda folder: ("-m", "topicbraid", "inspect", small_file(folder)), 5),
    "choose_k": (lambda folder: ("-c", CHOOSE, square_file(folder)), 1),
    "million": (lambda folder: run(cells_file(folder, 1_000_000), folder, "-k", 10), 1),
}


def measure(source, arguments, folder):
    """Wall seconds, CPU seconds with those of child processes, and the largest process's peak memory in MB."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    start, quiet = time.perf_counter(), dict.fromkeys(["stdout", "stderr"], subprocess.DEVNULL)
    environment = os.environ | {"PYTHONPATH": str(source)}
    process = subprocess.Popen([sys.executable, *map(str, arguments)], env=environment, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed in {source}.")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def compare(name, sources, folder):
    arguments, repeats = JOBS[name][0](folder), JOBS[name][1]
    turns = [[measure(source, arguments, folder) for source in sources] for _ in range(repeats)]
    before, now = ([statistics.median(values) for values in zip(*own, strict=True)] for own in zip(*turns, strict=True))
    seconds = {"before, s": f"{before[0]:.1f}", "now, s": f"{now[0]:.1f}", "now, CPU s": f"{now[1]:.1f}"}
    row = {"job": name, **seconds, "times as fast": f"{before[0] / now[0]:.2f}", "peak, MB": round(now[2])}
    if name == "pbmc":
        try:
            row["cNMF at K=6, CPU s"] = f"{cnmf(load('pbmc').X, 6, 100)[0]:.1f}"
        except NotRun as reason:
            print(f"cNMF was not run: {reason}.")
    return row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("jobs", nargs="*", default=list(JOBS))
    parser.add_argument("--commit", default="07c6c8b")
    options = parser.parse_args()
    earlier = options.folder.resolve() / options.commit
    if not earlier.exists():
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, earlier], check=True)
        subprocess.run(["git", "-C", earlier, "checkout", "--quiet", options.commit], check=True)
    sources = earlier / "src", ROOT / "src"
    for source in sources:  # compile the modules, as pip would, and the kernels for each width
        compileall.compile_dir(source, quiet=1)
        measure(source, run(small_file(options.folder), options.folder, "-k", "2,4,10,18,24"), options.folder)
        measure(source, ("-c", "import topicbraid as tb; tb.fit(tb.simulate.lda(), 40)"), options.folder)
    show("Beside the earlier release", [compare(name, sources, options.folder) for name in options.jobs])
