"""The tables that the benchmarks fit, and how a result is printed."""

from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

import topicbraid as tb

SHARED = Path(__file__).resolve().parents[2] / "shared"
MAIN = ["simulation", "antibiotics", "vaginal", "pbmc"]
OTHERS = ["halfvarson", "kang", "pbmc-200", "pbmc5k-200", "wide-simulation", "wide-16s"]


def load(name):
    if name == "simulation":
        return tb.simulate.lda()
    if name == "wide-simulation":
        return anndata.AnnData(planted(300, 75_000, depth=10_000, skew=2.5))
    if name == "wide-16s":
        return anndata.AnnData(with_private_features(load("halfvarson").X))
    if name == "pbmc-200":
        whole = load("pbmc")
        return whole[np.random.default_rng(0).choice(whole.n_obs, 200, replace=False)].copy()
    if name == "pbmc5k-200":
        return tb.read(SHARED / "formats/h5ad/scvi_pbmc5k_protein.h5ad")
    return tb.read(SHARED / "data" / f"{name}.h5ad")


def with_private_features(matrix, n_samples=226, n_private=55_000, n_rare=12_000):
    """Real gut samples, thinned, with a simulated tail of sequence variants that one sample or a few have."""
    rng = np.random.default_rng(0)
    real = sparse.csr_matrix(matrix[rng.choice(np.flatnonzero(matrix.sum(axis=1) > 1e5), n_samples, replace=False)])
    real.data = rng.binomial(real.data.astype(np.int64), 0.05)
    columns = np.append(np.arange(n_private), n_private + np.repeat(np.arange(n_rare), 5))
    tail = sparse.csr_matrix((rng.geometric(0.25, len(columns)), (rng.integers(n_samples, size=len(columns)), columns)))
    return sparse.hstack([real, tail], format="csr", dtype=np.float32)


def planted(n_samples, n_features, *, depth, k=10, skew=1.5, part=0):
    """Counts from K topics that vary around skewed feature frequencies, as genes do. Parts share their topics."""
    shared = np.random.default_rng(0)
    topics = shared.lognormal(0, skew, n_features) * shared.gamma(0.7, 1, (k, n_features))
    topics /= topics.sum(axis=1, keepdims=True)
    rng = np.random.default_rng([1, part])
    by_topic = rng.poisson(depth * rng.dirichlet(np.full(k, 0.2), n_samples))
    rows = np.concatenate([np.repeat(np.arange(n_samples, dtype=np.int32), column) for column in by_topic.T])
    pools = [
        np.repeat(np.arange(n_features, dtype=np.int32), rng.multinomial(n, topic))
        for n, topic in zip(by_topic.sum(axis=0), topics, strict=True)
    ]
    columns = np.concatenate([rng.permutation(pool) for pool in pools])
    return sparse.csr_matrix((np.ones(len(rows), np.float32), (rows, columns)), shape=(n_samples, n_features))


def show(title, rows):
    """Print rows (dicts) as a Markdown table."""
    table = pd.DataFrame(rows).fillna("").astype(str)
    lines = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
    print(f"\n### {title}\n\n" + "\n".join("| " + " | ".join(line) + " |" for line in lines), flush=True)
