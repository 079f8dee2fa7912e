"""How the time and memory of reading a long table grow with ten times the rows.

python benchmarks/long_tables.py [--rows 200000]
"""

import argparse
import tempfile
import timeit
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd

import topicbraid as tb

PER_SAMPLE, FEATURES = 100, 20_000


def measure(n_rows, path):
    rng, at = np.random.default_rng(0), np.arange(n_rows)
    samples = pd.Series(at // PER_SAMPLE)
    features = pd.Series((samples * 7 + at % PER_SAMPLE * (FEATURES // PER_SAMPLE)) % FEATURES)
    columns = {"OTU": features.map("ASV{}".format), "Sample": samples.map("sample_{}".format)}
    columns |= {
        "Abundance": rng.geometric(0.05, n_rows),
        "day": samples % 30,
        "Genus": (features % 500).map("g{}".format),
    }
    pd.DataFrame(columns).sample(frac=1, random_state=0).to_csv(path, index=False)
    seconds = min(timeit.repeat(lambda: tb.read(path), number=1, repeat=3))
    tracemalloc.start()
    shape, peak = tb.read(path).shape, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"{n_rows:>10,} rows, {shape[0]:,} x {shape[1]:,}: {seconds:.2f} s, {peak / 1e6:.0f} MB")
    return np.array([seconds, peak])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        small, large = (measure(n, Path(folder) / "long.csv") for n in (rows, 10 * rows))
    print("Ten times the rows: {:.1f} times the time, {:.1f} times the memory".format(*large / small))
