"""How often the diagnostics are right where the truth is known. Prints the tables of docs/diagnostics.md.

python benchmarks/calibration.py [intervals] [checks] [--seeds N]
"""

import argparse

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linear_sum_assignment

import topicbraid as tb
from topicbraid.divergence import jensen_shannon

SET = [f"feature_{number}" for number in range(1, 41)]


def show(header, rows):
    print("", "| " + " | ".join(header) + " |", "|---" * len(header) + "|", sep="\n")
    for row in rows:
        print("| " + " | ".join(f"{cell:.1%}" if isinstance(cell, float) else cell for cell in row) + " |", flush=True)


def coverage(settings, seed):
    adata = tb.simulate.lda(rng=seed, **settings)
    truth = tb.simulate.truth(adata)
    model = tb.fit(adata, truth.k)
    order = linear_sum_assignment(jensen_shannon(truth.topics.to_numpy(), model.topics.to_numpy()))[1]
    low, high = (end.to_numpy()[:, order] for end in tb.membership_intervals(model, adata))
    memberships = truth.memberships.to_numpy()
    table, prevalence = tb.prevalence(model, adata).iloc[order], (memberships > 0.1).mean(axis=0)
    covered = (table["prevalence_low"] <= prevalence) & (prevalence <= table["prevalence_high"])
    return ((low <= memberships) & (memberships <= high)).mean(), covered.mean()


def intervals(seeds):
    cases = {
        "Standard": {},
        "Depth 500": {"depth": 500},
        "Depth 100": {"depth": 100},
        "60 samples": {"n_samples": 60},
        "30 samples at depth 100,000, K=3": {"n_samples": 30, "depth": 100_000, "k": 3},
        "5,000 features": {"n_features": 5000},
        "K=10": {"k": 10},
        "Nearly pure samples, γ ~ Dir(0.1)": {"membership_prior": 0.1},
        "Well-mixed samples, γ ~ Dir(2)": {"membership_prior": 2},
    }
    rows = ([name, *np.mean([coverage(case, seed) for seed in seeds], axis=0)] for name, case in cases.items())
    show(["Simulation", "Memberships covered", "Prevalences covered"], rows)


def multiplied(adata, samples, factor):
    counts = adata.X.toarray()
    counts[samples, : len(SET)] *= factor
    adata.X = sparse.csr_matrix(counts)
    return adata


def with_batches(seed, **settings):
    adata = tb.simulate.lda(rng=seed, **settings)
    adata.obs["batch"] = np.resize(["a", "b", "c"], adata.n_obs)
    return adata


def false_flags(seed, **settings):
    adata, checks = with_batches(seed, **settings), tb.checks
    model = tb.fit(adata, 5)
    usual = [checks.set_fraction(SET), checks.set_counts(SET), checks.pearson(), checks.leftover_structure()]
    plans = [(usual, "observed"), (checks.high_membership(), "observed"), (checks.depth(), "simulated")]
    return pd.concat(
        tb.predictive_check(model, adata, statistic, by="batch", depth=depth, draws=100, rng=seed).table
        for statistic, depth in plans
    )


def faults_found(seed):
    def flagged(adata, k, statistic, group="all", **options):
        table = tb.predictive_check(tb.fit(adata, k), adata, statistic, draws=100, rng=seed, **options).table
        return table["flagged"][table["group"] == group].any()

    in_set, first_batch, uneven = tb.checks.set_fraction(SET), slice(None, None, 3), with_batches(seed)
    counts = uneven.X.toarray()
    counts[first_batch] = np.random.default_rng(seed).binomial(counts[first_batch], 0.1)
    uneven.X = sparse.csr_matrix(counts)
    return {
        "10% of samples with five times the counts in 40 features (`set_fraction`)": flagged(
            multiplied(with_batches(seed), slice(None, None, 10), 5), 5, in_set
        ),
        "One batch with 40 features doubled (`set_fraction`, that batch's rows)": flagged(
            multiplied(with_batches(seed), first_batch, 2), 5, in_set, "a", by="batch"
        ),
        "K=4 where the truth is 5 (`leftover_structure`)": flagged(with_batches(seed), 4, tb.checks.leftover_structure),
        'One batch at a tenth of the depth (`depth`, with `depth="simulated"`)': flagged(
            uneven, 5, tb.checks.depth, "a", by="batch", depth="simulated"
        ),
    }


def checks(seeds):
    cases = {"Standard": {}, "Depth 500": {"depth": 500}, "40 samples": {"n_samples": 40}}
    flags = {name: pd.concat(false_flags(seed, **case) for seed in seeds)["flagged"] for name, case in cases.items()}
    show(["Counts drawn from the model", "Rows", "Flagged"], ([n, f"{len(f):,}", f.mean()] for n, f in flags.items()))
    found = pd.DataFrame([faults_found(seed) for seed in seeds])
    show(["Planted fault", "Found"], ([name, f"{found[name].sum()} of {len(found)}"] for name in found))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (intervals, checks)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](range(arguments.seeds))
