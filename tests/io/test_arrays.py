"""Matrices as HDF5 files store them: compressed, unsorted, or with one bad value."""

import anndata
import h5py
import numpy as np
import pytest
from scipy import sparse

import topicbraid as tb
from topicbraid.counts import as_counts
from topicbraid.io.read import read_study

COUNTS = np.random.default_rng(0).poisson(1, (301, 499)).astype(np.float32)


@pytest.mark.parametrize("compression", [None, "gzip", "lzf"])
def test_a_large_h5ad(tmp_path, compression):
    anndata.AnnData(sparse.csr_matrix(COUNTS)).write_h5ad(tmp_path / "a.h5ad", compression=compression)
    assert np.array_equal(tb.read(tmp_path / "a.h5ad").X.toarray(), COUNTS)


def test_a_wrong_checksum_is_damage(tmp_path):
    path = tmp_path / "a.h5ad"
    anndata.AnnData(sparse.csr_matrix(COUNTS)).write_h5ad(path, compression="gzip")
    with h5py.File(path) as file:
        second = file["X/data"].id.get_chunk_info(1)
    content = bytearray(path.read_bytes())
    content[second.byte_offset + second.size - 1] ^= 1
    path.write_bytes(content)
    with pytest.raises(tb.InputError, match="damaged"):
        tb.read(path)


@pytest.mark.parametrize("bad", [-1, np.nan, np.inf, -np.inf, 2e12])
@pytest.mark.parametrize("at", [0, -1])
def test_one_bad_value_is_refused(tmp_path, bad, at):
    matrix = sparse.csr_matrix(COUNTS)
    matrix.data[at] = bad
    anndata.AnnData(matrix).write_h5ad(tmp_path / "a.h5ad")
    with pytest.raises(tb.InputError, match=r"negative|infinite|limit"):
        tb.read(tmp_path / "a.h5ad")


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_matrix])
def test_entries_in_any_order_give_the_same_counts(tmp_path, kind):
    """Cell Ranger lists each cell's genes in falling order. Repeated entries add up, and zeros may be stored."""
    halves = [kind(part) for part in (COUNTS // 2, COUNTS - COUNTS // 2)]
    indptr, data, indices = [0], [], []
    for line in range(len(halves[0].indptr) - 1):
        for half in halves:
            span = slice(*half.indptr[line : line + 2])
            data += [*half.data[span][::-1], 0]
            indices += [*half.indices[span][::-1], 0]
        indptr.append(len(data))
    anndata.AnnData(layers={"counts": kind((data, indices, indptr), COUNTS.shape)}).write_h5ad(tmp_path / "a.h5ad")
    adata, expected = tb.read(tmp_path / "a.h5ad"), sparse.csr_array(COUNTS)
    assert adata.X.nnz == len(data)
    options = dict.fromkeys(["metadata", "taxonomy", "layer", "samples_in", "annotations", "categorical", "numeric"])
    study = read_study([tmp_path / "a.h5ad"], 1, backed=False, estimated=False, **options)
    for found in as_counts(adata).source, study.counts.source:
        assert all(np.array_equal(getattr(found, a), getattr(expected, a)) for a in ("data", "indices", "indptr"))


def test_files_stored_by_column_join_others(tmp_path):
    for name, kind, n_features in ("a", sparse.csc_matrix, 499), ("b", sparse.csr_matrix, 400):
        adata = anndata.AnnData(kind(COUNTS[:, :n_features]))
        adata.obs_names = name + adata.obs_names
        adata.write_h5ad(tmp_path / f"{name}.h5ad")
    expected = np.vstack([COUNTS, COUNTS * (np.arange(499) < 400)])
    assert np.array_equal(tb.read(sorted(tmp_path.iterdir())).X.toarray(), expected)
