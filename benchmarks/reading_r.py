"""Time and memory of tb.read on Seurat objects of n and 10 n cells, beside R's own readRDS.

python benchmarks/reading_r.py [--cells 4000]

It needs Rscript with SeuratObject, which makes the objects.
"""

import argparse
import subprocess
import tempfile
import time
import tracemalloc
from pathlib import Path

import topicbraid as tb

MAKE = """
suppressMessages(library(SeuratObject)); set.seed(0)
n <- as.integer(commandArgs(TRUE)[1]); path <- commandArgs(TRUE)[2]
x <- Matrix::sparseMatrix(sample(20000, 200 * n, TRUE), rep(1:n, 200), x = rgeom(200 * n, 0.4) + 1, dims = c(20000, n))
dimnames(x) <- list(paste0("gene", 1:20000), paste0("cell", 1:n))
about <- data.frame(row.names = colnames(x), matrix(sample(letters, 10 * n, TRUE), n))
file <- gzfile(path, "wb", compression = 1)
saveRDS(CreateSeuratObject(x, meta.data = about), file); close(file)
cat(system.time(readRDS(path))[["elapsed"]], sum(x))
"""


def measure(n_cells, path):
    made = subprocess.run(["Rscript", "-e", MAKE, str(n_cells), path], capture_output=True, text=True, check=True)
    r_seconds, total = map(float, made.stdout.split())
    if tb.read(path).X.sum() != total:
        raise SystemExit("R and topicbraid disagree")
    start = time.perf_counter()
    tb.read(path)
    seconds = time.perf_counter() - start
    tracemalloc.start()
    tb.read(path)
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    print(f"{n_cells}\t{r_seconds:.2f}\t{seconds:.2f}\t{peak:.0f}", flush=True)
    return seconds, peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=4000)
    n_cells = parser.parse_args().cells
    print("cells\treadRDS_s\ttopicbraid_s\tpeak_MiB")
    with tempfile.TemporaryDirectory() as folder:
        small, large = (measure(n, Path(folder) / "cells.rds") for n in (n_cells, 10 * n_cells))
    print(f"Ten times the cells: {large[0] / small[0]:.1f} times the time, {large[1] / small[1]:.1f} times the memory")


if __name__ == "__main__":
    main()
