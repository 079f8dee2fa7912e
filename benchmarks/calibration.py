"""How often the diagnostics are right where the truth is known. Prints the tables of docs/diagnostics.md.

python benchmarks/calibration.py [intervals] [replicates] [pools] [checks] [--seeds N]
"""

import warnings
from itertools import product, starmap

import numpy as np
import pandas as pd
from parts import run_parts
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from studies import load

import topicbraid as tb
from topicbraid.divergence import jensen_shannon

SET = [f"feature_{number}" for number in range(1, 41)]
POOL_SIZE = 20  # cells
THREADS = 1  # the tables are small


def show(header, rows):
    print("", "| " + " | ".join(header) + " |", "|---" * len(header) + "|", sep="\n")
    for row in rows:
        print("| " + " | ".join(f"{cell:.1%}" if isinstance(cell, float) else cell for cell in row) + " |", flush=True)


def covered(low, truth, high):
    return ((np.asarray(low) <= truth) & (truth <= np.asarray(high))).mean()


def disturbed(adata, rng, dispersion=0, concentration=0, batch_spread=0):
    """Draw the counts again, as negative binomial or Dirichlet-multinomial ones, or with batch factors."""
    truth, batch = tb.simulate.truth(adata), np.arange(adata.n_obs) % 3
    rates = (truth.memberships @ truth.topics).to_numpy()
    if dispersion:
        rates = rates * rng.gamma(1 / dispersion, dispersion, rates.shape)
    if concentration:
        rates = rng.gamma(concentration * rates)
    factors = rng.normal(0, batch_spread, (3, adata.n_vars))
    rates = rates * np.exp(factors - factors.mean(axis=0))[batch]
    adata.X = sparse.csr_matrix(rng.multinomial(adata.X.sum(axis=1).A1, rates / rates.sum(axis=1, keepdims=True)))
    adata.obs["batch"] = batch
    return adata


def coverage(seed, noise=None, fit=None, **settings):
    adata = tb.simulate.lda(rng=seed, **settings)
    truth = tb.simulate.truth(adata)
    if noise:
        adata = disturbed(adata, np.random.default_rng(seed), **noise)
    model = tb.fit(adata, truth.k, threads=THREADS, **fit or {})
    order = linear_sum_assignment(jensen_shannon(model.topics.to_numpy(), truth.topics.to_numpy()))[1]
    memberships = truth.memberships.to_numpy()[:, order]
    low, high = tb.membership_intervals(model, adata, threads=THREADS)
    table, prevalence = tb.prevalence(model, adata, threads=THREADS), (memberships > 0.1).mean(axis=0)
    width = (high - low).to_numpy().mean()
    return (
        covered(low, memberships, high),
        width,
        covered(table["prevalence_low"], prevalence, table["prevalence_high"]),
    )


def intervals(n_seeds):
    """The method was settled on the unmarked rows, with other seeds."""
    cases = {
        "Standard": {},
        "Depth 100": {"depth": 100},
        "30 samples at depth 100,000, K=3": {"n_samples": 30, "depth": 100_000, "k": 3},
        "5,000 features": {"n_features": 5000},
        "K=10": {"k": 10},
        "Nearly pure samples, γ ~ Dir(0.1)": {"membership_prior": 0.1},
        "Well-mixed samples, γ ~ Dir(2)": {"membership_prior": 2},
        "Topics that overlap widely, β ~ Dir(2)": {"topic_prior": 2},
        "γ ~ Dir(1), K=8, depth 3,000 *": {"membership_prior": 1, "k": 8, "depth": 3000},
        "γ ~ Dir(3), K=3, 100 samples, 300 features *": {
            "membership_prior": 3,
            "k": 3,
            "n_samples": 100,
            "n_features": 300,
        },
        "γ ~ Dir(10), β ~ Dir(0.3), K=4 *": {"membership_prior": 10, "topic_prior": 0.3, "k": 4},
        "γ ~ Dir(2), β ~ Dir(0.5), 1,500 samples, 80 features *": {
            "membership_prior": 2,
            "topic_prior": 0.5,
            "n_samples": 1500,
            "n_features": 80,
        },
        "Negative binomial counts, dispersion 0.5 *": {"noise": {"dispersion": 0.5}},
        "The same with γ ~ Dir(2) *": {"noise": {"dispersion": 0.5}, "membership_prior": 2},
        "Dirichlet-multinomial counts (100), and topics of a few features": {
            "noise": {"concentration": 100},
            "topic_prior": 0.003,
        },
        "`balance=True` *": {"fit": {"balance": True}},
        "Three batches with their own factors, and `correct`": {
            "noise": {"batch_spread": 0.5},
            "fit": {"correct": "batch"},
        },
    }

    def row(name, case):
        memberships, width, prevalences = np.mean([coverage(100 + seed, **case) for seed in range(n_seeds)], axis=0)
        return name, memberships, f"{width:.3f}", prevalences

    show(["Simulation", "Memberships covered", "Mean width", "Prevalences covered"], starmap(row, cases.items()))


def replicates(_):
    """Wells of one RNA mixture differ only by the protocol's noise, so each interval should hold their mean."""
    wells = load("rnamix")

    def row(protocol, n_genes):
        with warnings.catch_warnings(action="ignore", category=tb.TopicbraidWarning):  # few genes hold few counts
            adata = tb.filter_counts(wells[wells.obs["batch"] == protocol].copy(), most_variable=n_genes)
        model = tb.fit(adata, 3, threads=THREADS)
        means = model.memberships.groupby(adata.obs["mix"], observed=True).transform("mean").to_numpy()
        low, high = tb.membership_intervals(model, adata, threads=THREADS)
        return protocol, f"{adata.n_vars:,}", covered(low, means, high), f"{(high - low).to_numpy().mean():.2f}"

    cases = product(["celseq2", "sortseq"], [None, 2000, 500])
    show(["Protocol", "Genes", "Mixtures' means covered", "Mean width"], starmap(row, cases))


def pools(n_seeds):
    """Pool real cells of known types. Each type's true membership is its share of the pool's counts."""

    def pooled(cells, labels, types, seed):
        rng = np.random.default_rng(seed)
        of_type = [np.flatnonzero(labels == name) for name in types]
        sizes = rng.multinomial(POOL_SIZE, rng.dirichlet([2] * len(types), 150))
        parts = np.array(
            [[cells[rng.choice(rows, n)].sum(axis=0).A1 for rows, n in zip(of_type, own, strict=True)] for own in sizes]
        )
        counts, shares = parts.sum(axis=1), parts.sum(axis=2) / parts.sum(axis=(1, 2))[:, None]
        model = tb.fit(counts, len(types), threads=THREADS)
        order = linear_sum_assignment(
            jensen_shannon(model.topics.to_numpy(), parts.sum(axis=0) / parts.sum(axis=(0, 2))[:, None])
        )[1]
        low, high = tb.membership_intervals(model, counts, threads=THREADS)
        return covered(low, shares[:, order], high), (high - low).to_numpy().mean()

    def row(name, adata, column, types):
        found = [pooled(sparse.csr_matrix(adata.X), adata.obs[column], types, seed) for seed in range(n_seeds)]
        memberships, width = np.mean(found, axis=0)
        return name, memberships, f"{width:.2f}"

    chemistries = load("pbmc_3chem")
    cases = [
        ("Sorted B cells, monocytes and NK cells", load("pbmc"), "subpop", ["B cell", "CD14+", "NK cell"]),
        (
            "Clustered B cells, monocytes and T cells",
            chemistries[chemistries.obs["batch"] == "5p"],
            "cell_type",
            ["B", "Mono_CD14", "T_CD4"],
        ),
    ]
    show(["Cells pooled", "Memberships covered", "Mean width"], starmap(row, cases))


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
    model = tb.fit(adata, 5, threads=THREADS)
    usual = [checks.set_fraction(SET), checks.set_counts(SET), checks.pearson(), checks.leftover_structure()]
    plans = [(usual, "observed"), (checks.high_membership(), "observed"), (checks.depth(), "simulated")]
    return pd.concat(
        tb.predictive_check(
            model, adata, statistic, by="batch", depth=depth, draws=100, rng=seed, threads=THREADS
        ).table
        for statistic, depth in plans
    )


def faults_found(seed):
    """For each fault, whether a run's checks flag it, and whether one of its leading findings is about it."""

    def found(adata, k, check, group, kind):
        options = {"batch": "batch", "technical_sets": {"planted": SET}, "choose_k": False, "threads": THREADS}
        tables = tb.analyze(adata, [k], rng=seed, **options).tables
        leading = tables["findings"].query("leading")["kind"]
        return tables["checks"].query("check == @check and group == @group")["flagged"].any(), kind in set(leading)

    first_batch, uneven = slice(None, None, 3), with_batches(seed)
    counts = uneven.X.toarray()
    counts[first_batch] = np.random.default_rng(seed).binomial(counts[first_batch], 0.1)
    uneven.X = sparse.csr_matrix(counts)
    return {
        "10% of samples with five times the counts in 40 features (`set_fraction`)": found(
            multiplied(with_batches(seed), slice(None, None, 10), 5), 5, "planted", "all", "planted counts"
        ),
        "One batch with 40 features doubled (`set_fraction`, that batch's rows)": found(
            multiplied(with_batches(seed), first_batch, 2), 5, "planted", "a", "planted counts"
        ),
        "K=4 where the truth is 5 (`leftover_structure`)": found(
            with_batches(seed), 4, "leftover_structure", "all", "leftover structure"
        ),
        "One batch at a tenth of the depth (`depth`)": found(uneven, 5, "depth", "a", "batch depth"),
    }


def checks(n_seeds):
    cases = {"Standard": {}, "Depth 500": {"depth": 500}, "40 samples": {"n_samples": 40}}
    flags = {
        name: pd.concat(false_flags(seed, **case) for seed in range(n_seeds))["flagged"] for name, case in cases.items()
    }
    show(["Counts drawn from the model", "Rows", "Flagged"], ([n, f"{len(f):,}", f.mean()] for n, f in flags.items()))
    found = pd.DataFrame([faults_found(seed) for seed in range(n_seeds)])
    rows = ([name, *(f"{n} of {len(found)}" for n in np.sum(list(found[name]), axis=0))] for name in found)
    show(["Planted fault", "Flagged", "Among the leading findings"], rows)


if __name__ == "__main__":
    run_parts(__doc__, [intervals, replicates, pools, checks], "--seeds", 10)
