"""Tables too large for the pilot: in memory, on disk, and over a cluster of real processes."""

import os
import signal
import sys
import threading
import time

import anndata
import dask.array
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal
from scipy import sparse

import topicbraid as tb
from topicbraid.counts import as_counts
from topicbraid.fitting import count_blocks
from topicbraid.fitting.backends.dask import check_cluster
from topicbraid.fitting.heldout import heldout_score, split_counts


@pytest.fixture(scope="module")
def matrix():
    rng = np.random.default_rng(0)
    x = rng.multinomial(300, rng.dirichlet(np.full(4, 0.3), 3000) @ rng.dirichlet(np.full(200, 0.2), 4))
    x[[0, 1500]] = 0
    return sparse.csr_matrix(x)


@pytest.fixture
def large(monkeypatch):
    """Shrink the sizes at which a table counts as large."""
    monkeypatch.setattr(count_blocks, "_pilot_rows", lambda *_: 400)
    monkeypatch.setattr(count_blocks, "LARGE_BLOCK", 50_000)
    monkeypatch.setattr(count_blocks, "KEPT_BYTES", 1_000_000)


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client


def blocked(matrix):
    return dask.array.from_array(matrix, chunks=(700, -1), asarray=False)


def assert_same(first, second):
    for k in first:
        assert_frame_equal(first[k].memberships, second[k].memberships, check_exact=True)
        assert [run.objective for run in first.runs(k)] == [run.objective for run in second.runs(k)]


pytestmark = pytest.mark.filterwarnings("ignore:2 sample")


def test_searching_on_a_pilot_costs_no_likelihood(matrix, request):
    train, test = split_counts(as_counts(matrix), 0)
    whole = tb.fit(train, 4)
    request.getfixturevalue("large")
    piloted = tb.fit(train, 4)
    assert not piloted.topics.equals(whole.topics)
    assert heldout_score(piloted, train, test) > heldout_score(whole, train, test) - 2e-4
    assert piloted.objective == pytest.approx(whole.objective, abs=1e-4)


def test_all_the_counts_decide_whether_a_prior_is_learnt(matrix, monkeypatch):
    """The pilot has under 25 counts for each of the topics' parameters, and the whole table has more."""
    monkeypatch.setattr(count_blocks, "_pilot_rows", lambda *_: 30)
    monkeypatch.setattr("topicbraid.fitting.search.starts.learn_priors", pytest.fail)
    assert tb.fit(matrix, 4, restarts=1).eta == 0.1


def test_a_fit_from_disk_equals_one_in_memory(matrix, large, tmp_path):
    anndata.AnnData(matrix).write_h5ad(tmp_path / "counts.h5ad")
    backed = tb.read(tmp_path / "counts.h5ad", backed=True)
    assert not as_counts(backed).in_memory
    assert_same(tb.sweep(anndata.AnnData(matrix), [1, 4], threads=1), tb.sweep(backed, [1, 4], threads=2))


def test_weights_and_batches_are_the_same_in_memory_on_disk_and_on_a_cluster(matrix, large, client, tmp_path):
    rng = np.random.default_rng(1)
    batches, truth = pd.Series(rng.integers(3, size=3000)).rename(index=str), rng.normal(0, 0.5, (3, 200))
    shifted = sparse.csr_matrix(rng.poisson(matrix.toarray() * 2 ** truth[batches]))
    anndata.AnnData(shifted).write_h5ad(tmp_path / "counts.h5ad")
    options = {"depth_cap": 300, "balance": True, "correct": batches}
    local = tb.sweep(shifted, [4], threads=1, **options)
    common = local[4].record.frequencies > 1e-3
    found = local[4].batch_effects.to_numpy()
    assert np.corrcoef(found[:, common].ravel(), (truth - truth.mean(axis=0))[:, common].ravel())[0, 1] > 0.97
    assert_same(local, tb.sweep(tb.read(tmp_path / "counts.h5ad", backed=True), [4], threads=2, **options))
    assert_same(local, tb.sweep(blocked(shifted), [4], client=client, **options))


def test_a_worker_of_another_version_is_refused(matrix, client):
    def set_version(version):
        __import__("topicbraid").__version__ = version

    client.run(set_version, "0.0.1")
    try:
        with pytest.raises(tb.InputError, match=r"the worker .* has topicbraid 0\.0\.1"):
            tb.fit(matrix, 2, client=client)
    finally:
        client.run(set_version, tb.__version__)


def test_a_scheduler_without_topicbraid_is_refused(client, monkeypatch):
    monkeypatch.setitem(sys.modules, "topicbraid", None)  # the scheduler runs in this process
    with pytest.raises(tb.InputError, match="the scheduler has no topicbraid"):
        check_cluster(client)


@pytest.mark.parametrize("spread", [lambda matrix: matrix, blocked], ids=["starts", "rows"])
def test_a_cluster_gives_the_local_result(matrix, client, spread):
    assert_same(tb.sweep(matrix, [1, 2, 4]), tb.sweep(spread(matrix), [1, 2, 4], client=client))


@pytest.mark.parametrize(("spread", "step"), [(lambda matrix: matrix, "run_start"), (blocked, "_step")])
def test_a_killed_worker_loses_nothing(matrix, large, client, spread, step):
    client.wait_for_workers(2)
    pids, killed, finished = client.run(os.getpid), [], threading.Event()

    def kill_a_busy_worker():
        while not killed and not finished.is_set():
            for worker in list(client.cluster.scheduler.workers.values()):
                if not killed and any(
                    task.prefix.name.strip("_") == step.strip("_")
                    for task in list(worker.has_what) + list(worker.processing)
                ):
                    os.kill(pids[worker.address], signal.SIGKILL)
                    killed.append(worker.address)
            time.sleep(0.002)

    killer = threading.Thread(target=kill_a_busy_worker)
    killer.start()
    try:
        remote = tb.sweep(spread(matrix), [3, 4], client=client)
    finally:
        finished.set()
        killer.join()
    assert killed
    assert_same(tb.sweep(matrix, [3, 4]), remote)
