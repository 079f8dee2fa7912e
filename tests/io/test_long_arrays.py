"""The quick paths for large files, against h5py and plain NumPy."""

import anndata
import h5py
import numpy as np
import pytest
from scipy import sparse

import topicbraid as tb
from topicbraid.counts import as_counts
from topicbraid.io.formats import chunks, scans
from topicbraid.io.read import order_in_place

COUNTS = np.random.default_rng(0).poisson(1, (301, 499)).astype(np.float32)
LAYOUTS = {
    "contiguous": {},
    "chunks": {"chunks": (1000,)},
    "tiny chunks": {"chunks": (7,)},
    "gzip": {"chunks": (1000,), "compression": "gzip"},
    "shuffled": {"chunks": (1000,), "compression": "gzip", "shuffle": True},
}


@pytest.fixture(autouse=True)
def small_tasks(monkeypatch):
    monkeypatch.setattr(chunks, "BYTES_A_TASK", 2**14)
    monkeypatch.setattr(scans, "VALUES_A_BLOCK", 2**8)


def read_directly(path, name="a"):
    with h5py.File(path) as file:
        direct = chunks.Chunks.of(file[name], path)
    return direct and direct.read()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["u1", "<i4", ">i4", "<f8"])
def test_direct_reads_equal_what_was_written(tmp_path, layout, dtype):
    values = np.random.default_rng(1).integers(0, 2**31, 90_001).astype(dtype)
    with h5py.File(tmp_path / "a", "w") as file:
        file.create_dataset("a", data=values, **LAYOUTS[layout])
    assert np.array_equal(read_directly(tmp_path / "a"), values)


def test_chunks_written_out_of_order_and_between_others(tmp_path):
    values = np.arange(200_000, dtype=np.int32)
    with h5py.File(tmp_path / "a", "w", rdcc_nbytes=0) as file:
        arrays = [file.create_dataset(name, values.shape, "i4", chunks=(1000,)) for name in "ab"]
        for start in np.random.default_rng(0).permutation(10) * 20_000:
            for sign, array in zip([1, -1], arrays, strict=True):
                array[start : start + 20_000] = sign * values[start : start + 20_000]
    assert np.array_equal(read_directly(tmp_path / "a"), values)


@pytest.mark.parametrize(
    "options", [{"compression": "lzf"}, {"fletcher32": True}, {"scaleoffset": 0}, {"shuffle": True}]
)
def test_other_filters_are_left_to_the_library(tmp_path, options):
    with h5py.File(tmp_path / "a", "w") as file:
        file.create_dataset("a", data=np.arange(50_000), **options)
    assert read_directly(tmp_path / "a") is None


@pytest.mark.parametrize("layout", ["contiguous", "chunks"])
def test_values_never_written_are_left_to_the_library(tmp_path, layout):
    with h5py.File(tmp_path / "a", "w") as file:
        file.create_dataset("a", (50_000,), "i4", **LAYOUTS[layout])
    assert read_directly(tmp_path / "a") is None


@pytest.mark.parametrize("compression", [None, "gzip", "lzf"])
def test_a_large_h5ad(tmp_path, compression):
    anndata.AnnData(sparse.csr_matrix(COUNTS)).write_h5ad(tmp_path / "a.h5ad", compression=compression)
    assert (read_directly(tmp_path / "a.h5ad", "X/data") is None) == (compression == "lzf")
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


@pytest.mark.parametrize("dtype", ["<f4", ">f4", "f8", "i1", ">i8"])
@pytest.mark.parametrize("at", [0, 255, 256, 4096, -1])
def test_one_bad_value_is_seen_wherever_it_is(dtype, at):
    good = np.random.default_rng(0).integers(0, 100, 10_000).astype(dtype)
    assert scans.are_counts(good)
    assert scans.are_positions(good, 100)
    assert not scans.are_positions(good, 99)
    assert not scans.are_counts(np.zeros_like(good))
    for bad in {"f": [-1, 0.5, np.nan, np.inf, -np.inf, 2e12], "i": [-1, -128]}[good.dtype.kind]:
        values = good.copy()
        values[at] = bad
        assert not scans.are_counts(values)
        assert bad == 0.5 or not scans.are_positions(values, 1000)


def test_a_negative_zero_hides_nothing():
    assert not scans.are_counts(np.array([1, -0.0, np.inf]))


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
    for found in as_counts(adata).source, order_in_place(adata).X, adata.layers["counts"]:
        assert all(np.array_equal(getattr(found, a), getattr(expected, a)) for a in ("data", "indices", "indptr"))
    assert np.shares_memory(as_counts(adata).source.data, adata.X.data)


def test_files_stored_by_column_join_others(tmp_path):
    for name, kind, n_features in ("a", sparse.csc_matrix, 499), ("b", sparse.csr_matrix, 400):
        adata = anndata.AnnData(kind(COUNTS[:, :n_features]))
        adata.obs_names = name + adata.obs_names
        adata.write_h5ad(tmp_path / f"{name}.h5ad")
    expected = np.vstack([COUNTS, COUNTS * (np.arange(499) < 400)])
    assert np.array_equal(tb.read(sorted(tmp_path.iterdir())).X.toarray(), expected)
