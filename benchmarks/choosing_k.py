"""How often choose_k, replication and the alignment's scores find the truth in simulations. Prints Markdown tables.

python benchmarks/choosing_k.py [--seeds 30] [--threads N]
"""

import argparse
from collections import Counter
from functools import partial

import numpy as np
import pandas as pd
from anndata import AnnData

import topicbraid as tb
from topicbraid.divergence import jensen_shannon

# The counts, the largest K tried, and the right answer.
CASES = {
    "α = 1": (partial(tb.simulate.background, 1), 8, 5),
    "α = 0.6": (partial(tb.simulate.background, 0.6), 8, 5),
    "α = 0.4": (partial(tb.simulate.background, 0.4), 8, 5),
    "α = 0": (partial(tb.simulate.background, 0), 8, 1),
    "one multinomial": (partial(tb.simulate.lda, k=1), 8, 1),
    "three topics": (partial(tb.simulate.lda, k=3), 10, 3),
    "seven topics": (partial(tb.simulate.lda, k=7), 10, 7),
    "depth 500": (partial(tb.simulate.lda, depth=500), 8, 5),
}


def show(header, rows):
    for row in header, ["---"] * len(header):
        print("|", " | ".join(row), "|")
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()


def out_of(hits):
    return f"{sum(hits)} of {len(hits)}"


def choices(seeds, threads):
    for name, (simulate, largest, truth) in CASES.items():
        ks = [tb.choose_k(simulate(rng=seed), range(1, largest + 1), rng=seed, threads=threads).k for seed in seeds]
        others = ", ".join(f"K={k} ({n})" for k, n in sorted(Counter(ks).items()) if k != truth)
        yield name, f"1–{largest}", truth, out_of([k == truth for k in ks]), others or "none"


def verdicts(counts, ks, seed, threads, **options):
    ensemble = tb.sweep(counts, ks, rng=seed, threads=threads)
    return tb.replication(ensemble, counts, rng=seed, threads=threads, **options)["recurs"].tolist()


def one_subjects_topic(seed):
    """30 subjects share four topics, and the first alone has a fifth, which is the smallest."""
    rng, subjects = np.random.default_rng(seed), np.repeat(np.arange(30), 8)
    memberships = rng.dirichlet(np.full(5, 0.5), len(subjects))
    memberships[:, 4] *= 4 * (subjects == 0)
    p = memberships @ rng.dirichlet(np.full(1000, 0.1), 5)
    counts = AnnData(rng.multinomial(10_000, p / p.sum(axis=1, keepdims=True)))
    counts.obs["subject"] = subjects
    return counts


def replications(seeds, threads):
    for name in "α = 0", "one multinomial":
        found = [verdicts(CASES[name][0](rng=seed), range(2, 7), seed, threads) for seed in seeds]
        yield f"{name}, K=2 to 6: topics that recur", out_of(np.ravel(found))
    standard = np.array([verdicts(tb.simulate.lda(rng=seed), [5, 6], seed, threads) for seed in seeds])
    yield "Standard, K=5: seeds where every topic recurs", out_of(standard[:, :5].all(axis=1))
    yield "Standard, K=6: seeds where five recur and one does not", out_of(standard[:, 5:].sum(axis=1) == 5)
    found = [verdicts(one_subjects_topic(seed), [5], seed, threads, subject="subject") for seed in seeds]
    yield (
        "Four topics of 30 subjects, and a fifth of one: seeds where just the four recur",
        out_of([recurs == [True] * 4 + [False] for recurs in found]),
    )


def scores(simulate, seeds, threads):
    """Product alignment of K=1..10: a row a seed, and a column for each score and K."""
    ensembles = (tb.sweep(simulate(rng=seed), range(1, 11), rng=seed, threads=threads) for seed in seeds)
    return tb.align_replicates(ensembles).pivot(index="replicate", columns="k")


def variants_found(seed, threads):
    """Whether the two top-scoring pairs at K=7 are the two pairs of variants."""
    counts = tb.simulate.strain_switching(rng=seed)
    ensemble, truth = tb.sweep(counts, range(5, 8), rng=seed, threads=threads), tb.simulate.truth(counts).topics
    nearest = jensen_shannon(ensemble[7].topics.to_numpy(), truth.to_numpy()).argmin(axis=1)
    name = pd.Series(truth.index[nearest], ensemble[7].topics.index)
    top = tb.align(ensemble).switching(7).head(2)
    pairs = sorted(sorted(name[[pair.topic, pair.other_topic]]) for pair in top.itertuples())
    return pairs == [["true_1a", "true_1b"], ["true_2a", "true_2b"]]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    seeds, threads = range(arguments.seeds), arguments.threads

    show(["Counts", "Ks tried", "Truth", "Right", "Other answers"], choices(seeds, threads))

    show(["Replication", "Found"], replications(seeds, threads))

    standard = scores(tb.simulate.lda, seeds, threads)
    findings = {
        "5 paths at K=5": standard["n_paths", 5] == 5,
        "5 paths at both K=5 and K=6": (standard["n_paths", 5] == 5) & (standard["n_paths", 6] == 5),
        "The lowest coherence falls from K=5 to K=6": standard["min_coherence", 6] < standard["min_coherence", 5],
        "The lowest refinement falls from K=5 to K=6": standard["min_refinement", 6] < standard["min_refinement", 5],
        "Strain switching: the variants are the top two pairs at K=7": [variants_found(s, threads) for s in seeds],
    }
    show(["Finding", "Seeds"], [(name, out_of(hits)) for name, hits in findings.items()])

    tables = {1: standard} | {a: scores(partial(tb.simulate.background, a), seeds, threads) for a in (0.6, 0.2, 0)}
    show(
        ["α", "Mean coherence at K=5", "Mean refinement at K=5"],
        [
            (a, f"{t['mean_coherence', 5].mean():.2f}", f"{t['mean_refinement', 5].mean():.2f}")
            for a, t in tables.items()
        ],
    )


if __name__ == "__main__":
    main()
