"""How much the suggested K and the topics' verdicts depend on the seed in real studies, and what they cost.

python benchmarks/replication.py seeds [STUDY ...] [--largest 15]
python benchmarks/replication.py time OTHER_SRC    (the src folder of the release to compare with)
"""

import argparse
import os
import subprocess
import sys
import time

import numpy as np
from studies import load, show

import topicbraid as tb

SUBJECTS = {"vaginal": "subject", "antibiotics": "subject", "halfvarson": "subject", "kang": None, "pbmc": None}


def over_seeds(name, largest, threads):
    """One ensemble, judged by ten sets of halves."""
    counts, ks = load(name), range(1, largest + 1)
    ensemble = tb.sweep(counts, range(2, 11), threads=threads)
    choices, verdicts = [], []
    for seed in range(10):
        choice, table = choose_and_replicate(counts, ks, ensemble, seed, threads)
        choices.append(choice)
        verdicts.append(table["recurs"].to_numpy(bool))
    median, ranges = np.median([choice.k for choice in choices]), np.array([choice.k_range for choice in choices])
    return {
        "Study": name,
        "Suggested K, seeds 0 to 9": " ".join(str(choice.k) for choice in choices),
        "`k_range` holds the median": f"{((ranges[:, 0] <= median) & (median <= ranges[:, 1])).sum()} of 10",
        "Most Ks in `k_range`": np.ptp(ranges, axis=1).max() + 1,
        "Topics with one verdict in all ten": f"{(np.any(verdicts, axis=0) == np.all(verdicts, axis=0)).mean():.0%}",
    }


def choose_and_replicate(counts, ks, ensemble, seed, threads):
    """As `analyze` does, on one set of half-fits."""
    from topicbraid.counts import as_counts
    from topicbraid.diagnostics.choice import choose
    from topicbraid.diagnostics.halves import HalfFits
    from topicbraid.diagnostics.replication import replicate
    from topicbraid.fitting import FitOptions

    halves = HalfFits(as_counts(counts), FitOptions(rng=seed), threads=threads)
    return choose(halves, list(ks)), replicate(halves, ensemble)[0]


def seconds(name, threads):
    """For choose_k alone in a release that has no replication, and otherwise for both."""
    tb.choose_k(tb.simulate.lda(80, 100), range(1, 21), threads=threads)  # loads the compiled kernels
    counts, ks, is_new = load(name), range(1, 11), hasattr(tb, "replication")
    ensemble = tb.sweep(counts, ks, restarts=1, threads=threads) if is_new else None
    start = time.perf_counter()
    if is_new:
        choose_and_replicate(counts, ks, ensemble, 0, threads)
    else:
        tb.choose_k(counts, ks, subject=SUBJECTS[name], threads=threads)
    return time.perf_counter() - start


def beside(name, other, threads):
    command = [sys.executable, __file__, "seconds", name, f"--threads={threads}"]
    theirs = float(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": other}))
    ours = float(subprocess.check_output(command))
    return {"Study": name, "Theirs, s": f"{theirs:.1f}", "Ours, s": f"{ours:.1f}", "Ratio": f"{theirs / ours:.1f}"}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=["seeds", "time", "seconds"])
    parser.add_argument("names", nargs="*")
    parser.add_argument("--largest", type=int, default=15)
    parser.add_argument("--threads", type=int, default=2)
    given = parser.parse_args()
    if given.job == "seeds":
        names = given.names or ["vaginal", "antibiotics", "halfvarson", "kang"]
        show(f"K=1 to {given.largest}", [over_seeds(name, given.largest, given.threads) for name in names])
    elif given.job == "time":
        show("K=1 to 10", [beside(name, given.names[0], given.threads) for name in ("vaginal", "antibiotics", "pbmc")])
    else:
        print(seconds(given.names[0], given.threads))


if __name__ == "__main__":
    main()
