"""Other tools, at their default settings. Each gives CPU seconds and a model, or a reason why it was not run."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import anndata
import numpy as np
from scipy import io, sparse

import topicbraid as tb

GIBBS_SWEEPS = 200  # tomotopy's default of 10 is far from converged
MOST_TOKENS = 10_000_000  # tomotopy stores every count singly
MOST_FOR_R = 500_000  # non-zeros


class NotRun(Exception):
    pass


def timed(function, *arguments, **options):
    start = time.process_time()
    result = function(*arguments, **options)
    return time.process_time() - start, result


def _plain(matrix):
    return sparse.csr_matrix(matrix, dtype=np.float64)


def sklearn_lda(matrix, k):
    from sklearn.decomposition import LatentDirichletAllocation

    seconds, fitted = timed(LatentDirichletAllocation(k, random_state=0).fit, _plain(matrix))
    topics = fitted.components_ / fitted.components_.sum(axis=1, keepdims=True)
    return seconds, tb.TopicModel(fitted.transform(_plain(matrix)), topics)


def sklearn_kl_nmf(matrix, k):
    from sklearn.decomposition import NMF

    estimator = NMF(k, beta_loss="kullback-leibler", solver="mu", random_state=0)
    seconds, loadings = timed(estimator.fit_transform, _plain(matrix))
    return seconds, tb.TopicModel.from_factors(loadings, estimator.components_)


def tomotopy(matrix, k):
    import tomotopy

    if matrix.sum() > MOST_TOKENS:
        raise NotRun(f"over {MOST_TOKENS:,} counts")
    model, words = tomotopy.LDAModel(k=k, seed=0), np.arange(matrix.shape[1]).astype(str)
    for row in _plain(matrix):
        model.add_doc(np.repeat(words[row.indices], row.data.astype(int)).tolist())
    seconds, _ = timed(model.train, GIBBS_SWEEPS, workers=1)
    topics = np.zeros((k, matrix.shape[1]))
    topics[:, np.array(list(model.used_vocabs), int)] = [model.get_topic_word_dist(topic) for topic in range(k)]
    return seconds, tb.TopicModel(np.array([doc.get_topic_dist() for doc in model.docs], float), topics)


def topicmodels(matrix, *ks):
    if not shutil.which("Rscript"):
        raise NotRun("no Rscript on PATH")
    if matrix.nnz > MOST_FOR_R:
        raise NotRun(f"over {MOST_FOR_R:,} non-zeros")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        io.mmwrite(folder / "counts.mtx", _plain(matrix))
        command = ["Rscript", Path(__file__).with_name("topicmodels.R"), folder, *map(str, ks)]
        seconds = float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        return seconds, tb.TopicModel(np.loadtxt(folder / "memberships.txt"), np.loadtxt(folder / "topics.txt"))


def cnmf(matrix, k, starts, batches=None):
    """Gives usages in place of a model. CNMF_PYTHON names the Python that has cNMF, if this one does not."""
    python = os.environ.get("CNMF_PYTHON", sys.executable)
    if subprocess.run([python, "-c", "import cnmf"], capture_output=True).returncode:
        raise NotRun("see run_cnmf.py, and set CNMF_PYTHON")
    adata = anndata.AnnData(_plain(matrix))
    if batches is not None:
        adata.obs["batch"] = np.asarray(batches, str)
    with tempfile.TemporaryDirectory() as name:
        adata.write_h5ad(Path(name) / "counts.h5ad")
        command = [python, Path(__file__).with_name("run_cnmf.py"), name, str(k), str(starts)]
        one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, env=one_thread).stdout
        return float(printed.split()[-1]), np.load(Path(name) / "usages.npy")


PEERS = {peer.__name__: peer for peer in (sklearn_lda, sklearn_kl_nmf, tomotopy, topicmodels)}
