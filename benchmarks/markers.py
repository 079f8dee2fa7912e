"""How often markers are right where the truth is known, and how they compare with fastTopics'. For docs/markers.md.

python benchmarks/markers.py [calibration] [graded] [fasttopics] [--seeds N]
"""

import time

import anndata
import numpy as np
import pandas as pd
from parts import run_parts
from scipy import sparse, stats
from scipy.optimize import linear_sum_assignment
from studies import SHARED, show

import topicbraid as tb

FASTTOPICS_SECONDS = 220


def planted(
    rng, k=4, n_cells=1000, n_genes=2000, depth=3000, prior=0.5, dispersion=0, n_subjects=0, spread=1.0, n_varying=200
):
    """Each topic raises 50 genes of its own fourfold. Subjects differ in their topics and in other genes."""
    topics = np.tile(rng.lognormal(0, spread, n_genes), (k, 1))
    is_marker = np.arange(n_genes) // 50 == np.arange(k)[:, None]
    topics[is_marker] *= 4
    topics /= topics.sum(axis=1, keepdims=True)
    subject = np.arange(n_cells) % max(n_subjects, 1)
    leanings = rng.dirichlet(np.full(k, 2), n_subjects) * k if n_subjects else np.ones((1, k))
    memberships = rng.gamma(prior * leanings[subject]) + 1e-12
    memberships /= memberships.sum(axis=1, keepdims=True)
    rates = depth * memberships @ topics
    if dispersion:
        rates *= rng.gamma(1 / dispersion, dispersion, rates.shape)
    if n_subjects:
        rates[:, -n_varying:] *= rng.lognormal(-0.125, 0.5, (n_subjects, n_varying))[subject]
    adata = anndata.AnnData(sparse.csr_matrix(rng.poisson(rates)))
    adata.obs["subject"] = subject
    return adata, tb.TopicModel(memberships, topics, samples=adata.obs, features=adata.var), is_marker


def wide(table, column, model):
    return table.pivot(index="topic", columns="feature", values=column).reindex_like(model.topics).to_numpy()


def covered(truth, adata, **options):
    """Topics × genes: whether the interval holds the true fold change against the topic that its row names."""
    table, logs = tb.markers(truth, adata, threads=1, **options), np.log2(truth.topics).stack()
    own, rival = (logs.reindex(pd.MultiIndex.from_frame(table[[side, "feature"]])) for side in ("topic", "against"))
    is_inside = pd.Series(own.to_numpy() - rival.to_numpy()).between(table["low"], table["high"])
    return wide(table.assign(covered=is_inside.astype(float)), "covered", truth)


def measures(seed, **settings):
    adata, truth, is_marker = planted(np.random.default_rng(seed), **settings)
    subject = "subject" if settings.get("n_subjects") else None
    model = tb.fit(adata, truth.k, restarts=2, threads=1)
    order = linear_sum_assignment(-truth.memberships.to_numpy().T @ model.memberships.to_numpy())[1]
    table = tb.markers(model, adata, subject=subject, threads=1)
    called, change = wide(table, "q_value", model)[order] < 0.05, wide(table, "log2_fold_change", model)[order]
    found = called & is_marker & (change > 0)
    differs = is_marker.any(axis=0) if truth.k == 2 else is_marker
    nearest = covered(truth, adata, subject=subject)
    return {
        "False discoveries": (called & ~differs).sum() / max(called.sum(), 1),
        "Markers found": found.sum() / is_marker.sum(),
        "Coverage": nearest.mean(),
        "Coverage of markers": nearest[is_marker].mean(),
        "Coverage against one topic": covered(truth, adata, subject=subject, against=truth.topics.index[0])[1:].mean(),
        "Median log2 fold change": np.median(change[is_marker]),
    }


def calibration(seeds):
    cases = {
        "Poisson": {},
        "Negative binomial, dispersion 0.3": {"dispersion": 0.3},
        "20 subjects, with genes that vary by subject": {"n_subjects": 20},
        "8 subjects, with genes that vary by subject": {"n_subjects": 8},
        "Poisson, K=2": {"k": 2},
        "Poisson, K=8": {"k": 8},
        "Poisson, nearly pure cells": {"prior": 0.1},
        "Poisson, very uneven genes": {"spread": 1.8},
    }
    rows = {
        name: pd.DataFrame([measures(seed, **case) for seed in range(seeds)]).mean() for name, case in cases.items()
    }
    table = pd.DataFrame(rows).T.rename_axis("Counts")
    shown = table.map("{:.1%}".format).assign(**table.iloc[:, -1:].round(1))
    show("Planted markers", shown.reset_index())


def graded(seeds):
    """Every gene differs between the topics, by a little or a lot, as in real cells."""

    def coverage(k, spread, rng):
        topics = rng.lognormal(0, 1, 2000) * rng.lognormal(0, spread, (k, 2000))
        topics, memberships = topics / topics.sum(axis=1, keepdims=True), rng.dirichlet(np.full(k, 0.5), 1000)
        adata = anndata.AnnData(rng.poisson(3000 * memberships @ topics))
        return covered(tb.TopicModel(memberships, topics, samples=adata.obs, features=adata.var), adata).mean()

    rngs = [np.random.default_rng(seed) for seed in range(seeds)]
    rows = [
        {"K": k, "Spread of log weights": spread, "Coverage": f"{np.mean([coverage(k, spread, r) for r in rngs]):.1%}"}
        for k in (4, 8)
        for spread in (0.1, 0.4, 1)
    ]
    show("Graded differences", rows)


def fasttopics(seeds):
    adata = anndata.read_h5ad(SHARED / "data" / "pbmc.h5ad")
    theirs = np.load(SHARED / "reference" / "fasttopics_pbmc.npz")
    model = tb.TopicModel(theirs["memberships"], theirs["topics"], samples=adata.obs, features=adata.var)
    seconds = []
    for _ in range(3):
        start = time.process_time()
        table = tb.markers(model, adata, threads=1)
        seconds.append(time.process_time() - start)
    chosen = (theirs["lfsr"] < 0.01) & (theirs["log2_fold_change"] > 1)
    change, q_value = (wide(table, column, model)[chosen] for column in ("log2_fold_change", "q_value"))
    rho = stats.spearmanr(change, theirs["log2_fold_change"][chosen]).statistic
    print(
        f"Of fastTopics' {chosen.sum()} markers: the same sign {(change > 0).mean():.1%}, q < 0.05 "
        f"{(q_value < 0.05).mean():.1%}, Spearman {rho:.3f}. "
        f"{min(seconds):.2f} s of CPU on one thread, 1/{FASTTOPICS_SECONDS / min(seconds):.0f} of its time."
    )


if __name__ == "__main__":
    run_parts(__doc__, [calibration, graded, fasttopics], "--seeds", 3)
