"""Round trips through every format, the choice of an AnnData's layer, and counts that stay on disk."""

import bz2
import gzip
import json
import zipfile
from pathlib import Path

import anndata
import count_files
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import threadpoolctl
from count_files import WRITERS, assert_same, random_table
from scipy import sparse

import topicbraid as tb
from topicbraid.counts import as_counts
from topicbraid.io.formats import h5ad

pytestmark = pytest.mark.filterwarnings("ignore:.*[Zz]arr")
AWKWARD = ["007", "1.1", "1.10", "NA", "nan", "None", "é ü", "a,b", "x;y", "5'end", "细胞", "1e5", "TRUE", "a b"]
TABLE = random_table()


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("seed", range(3))
def test_round_trip(tmp_path, write, seed):
    rng = np.random.default_rng(seed)
    n_samples, n_features = rng.integers(2, len(AWKWARD), 2)
    table = random_table(seed, n_samples, n_features)
    table.index, table.columns = (rng.permutation(AWKWARD)[:size].tolist() for size in table.shape)
    table.iloc[-1] = table.iloc[:, -1] = 0
    write(table, tmp_path / "counts")
    assert_same(tb.read(tmp_path / "counts"), table)


def annotated(x, **layers):
    return anndata.AnnData(x, pd.DataFrame(index=TABLE.index), pd.DataFrame(index=TABLE.columns), layers=layers)


@pytest.mark.parametrize("backed", [False, True])
def test_scaled_x_gives_way_to_the_counts_layer(tmp_path, backed):
    scaled = (TABLE - TABLE.mean()).to_numpy()
    annotated(scaled, counts=sparse.csr_matrix(TABLE.to_numpy())).write_h5ad(tmp_path / "with.h5ad")
    adata = tb.read(tmp_path / "with.h5ad", backed=backed)
    assert_same(adata, TABLE)
    assert "taken from 'counts'" in " ".join(adata.uns["topicbraid"]["notes"])
    assert as_counts(adata, layer="counts").depths.tolist() == TABLE.sum(axis=1).tolist()

    annotated(scaled, umi=TABLE.to_numpy()).write_h5ad(tmp_path / "without.h5ad")
    with pytest.raises(tb.InputError, match=r"scaled.*layer=.*'umi'"):
        tb.read(tmp_path / "without.h5ad", backed=backed)
    assert_same(tb.read(tmp_path / "without.h5ad", layer="umi", backed=backed), TABLE)


def test_estimated_counts_layer_is_preferred_to_logged_x(tmp_path):
    corrected = TABLE * 0.937
    annotated(np.log1p(TABLE.to_numpy()), counts=corrected.to_numpy()).write_h5ad(tmp_path / "a.h5ad")
    with pytest.raises(tb.InputError, match="not counts"):
        tb.read(tmp_path / "a.h5ad")
    assert_same(tb.read(tmp_path / "a.h5ad", estimated=True), corrected)


@pytest.mark.parametrize("save", ["write_h5ad", "write_zarr"])
def test_raw_stays_on_disk_with_its_own_features(tmp_path, save):
    adata = annotated(sparse.csr_matrix(TABLE.to_numpy()))
    adata.raw = adata
    adata = adata[:, :4].copy()
    adata.X = adata.X.log1p()
    getattr(adata, save)(tmp_path / "a")
    backed = tb.read(tmp_path / "a", backed=True)
    assert not as_counts(backed).in_memory
    assert_same(backed, TABLE)


def test_other_layers_are_never_read(tmp_path):
    annotated(sparse.csr_matrix(TABLE.to_numpy()), other=sparse.csr_matrix(TABLE.to_numpy())).write_h5ad(tmp_path / "a")
    with h5py.File(tmp_path / "a", "r+") as root:
        del root["layers/other/data"]
    assert_same(tb.read(tmp_path / "a"), TABLE)


@pytest.mark.parametrize("write", [count_files.h5ad, count_files.h5ad_dense, count_files.zarr])
def test_auto_streams_only_large_counts(tmp_path, monkeypatch, write):
    write(TABLE, tmp_path / "a")
    small = as_counts(tb.read(tmp_path / "a", backed="auto"))
    monkeypatch.setattr(h5ad, "STREAM_ABOVE_BYTES", 100)
    large = as_counts(tb.read(tmp_path / "a", backed="auto"))
    assert small.in_memory and not large.in_memory
    assert small.fingerprint == large.fingerprint


def test_format_fixes_the_layout(tmp_path):
    count_files.tenx_h5(TABLE, tmp_path / "a")
    with pytest.warns(tb.TopicbraidWarning, match="does not apply"):
        assert_same(tb.read(tmp_path / "a", samples_in="rows"), TABLE)


def test_square_cell_ranger_matrix_has_cells_in_columns(tmp_path):
    table = random_table(1, 5, 5)
    count_files.tenx_folder(table, tmp_path / "a")
    assert_same(tb.read(tmp_path / "a" / "GSM1_matrix.mtx.gz"), table)


@pytest.mark.parametrize(
    ("matrices", "labels", "barcodes"),
    [
        (["matrix.mtx", "UniqueAndMult-EM.mtx"], "{}.tsv", "a\nb\n"),
        (["cells_x_genes.total.mtx"], "cells_x_genes.{}.txt", "a\nb\n"),
        (["m.mtx"], "{}.tsv", '"x"\n"1" "a"\n"2" "b"\n'),
        (["m.mtx"], "{}.csv", ",0\n0,a\n1,b\n"),
        (["count_matrix.mtx"], "{}.csv", "bc_wells,sample\na,s\nb,s\n"),
    ],
)
def test_matrix_market_labels_as_other_programs_write_them(tmp_path, matrices, labels, barcodes):
    for value, name in enumerate(matrices, 5):
        (tmp_path / name).write_text(f"%%MatrixMarket matrix coordinate real general\n4 2 1\n3 2 {value}\n")
    (tmp_path / labels.format("barcodes")).write_text(barcodes)
    (tmp_path / labels.format("genes")).write_text("p\nq\nr\ns\n")
    assert_same(tb.read(tmp_path), pd.DataFrame([[0, 0, 0, 0], [0, 0, 5, 0]], list("ab"), list("pqrs")))


def test_biom_json_with_no_matrix_type_and_unnamed_metadata(tmp_path):
    rows = [{"id": "o1", "metadata": ["k__Bacteria", "p__Bacillota"]}, {"id": "o2", "metadata": None}]
    table = {"rows": rows, "columns": [{"id": "a", "metadata": ["gut"]}], "data": [[0, 0, 4], [1, 0, 7]]}
    (tmp_path / "t.biom").write_text(json.dumps(table))
    adata = tb.read(tmp_path / "t.biom")
    assert_same(adata, pd.DataFrame([[4, 7]], ["a"], ["o1", "o2"]))
    assert adata.var["Phylum"].iloc[0] == "Bacillota"


def test_bare_matrix_market_asks_and_cuts_no_value(tmp_path):
    (tmp_path / "m.mtx").write_text("%%MatrixMarket matrix coordinate integer general\n2 3 3\n1 1 2.5\n2 3 4\n2 2 1")
    with pytest.raises(tb.InputError, match="samples_in"):
        tb.read(tmp_path / "m.mtx")
    with pytest.warns(tb.TopicbraidWarning, match="numbered"):
        assert tb.read(tmp_path / "m.mtx", samples_in="rows").X.toarray().tolist() == [[2.5, 0, 0], [0, 1, 4]]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"samples_in": "cols"}, "'rows' or 'columns'"), ({"backed": "r"}, "backed must"), ({"layer": "x"}, "no layer")],
)
def test_bad_options(tmp_path, options, message):
    count_files.csv(TABLE, tmp_path / "a")
    with pytest.raises(tb.InputError, match=message):
        tb.read(tmp_path / "a", **options)


def test_bad_paths(tmp_path):
    for path, message in (tmp_path / "no", "no file"), (tmp_path, "no Matrix Market"), ([], "empty"), (3, "path of"):
        with pytest.raises(tb.InputError, match=message):
            tb.read(path)


@pytest.mark.parametrize("write", [count_files.h5ad, count_files.tenx_h5, count_files.biom_json])
def test_gzipped_whole(tmp_path, write):
    write(TABLE, tmp_path / "a")
    (tmp_path / "a.gz").write_bytes(gzip.compress((tmp_path / "a").read_bytes()))
    assert_same(tb.read(tmp_path / "a.gz"), TABLE)


def test_matrices_saved_by_r():
    """R wrote these with saveRDS: a dgCMatrix, a character matrix as DADA2's, and an integer matrix with an NA."""
    folder = Path(__file__).parent / "data"
    adata = tb.read(folder / "sparse.rds", taxonomy=folder / "taxonomy.rds")
    genes = [f"ENSG0000000000{n}" for n in range(1, 5)]
    assert_same(adata, pd.DataFrame([[0, 1, 2, 3], [0, 5, 60, 7], [0, 9, 1, 1]], ["007", "NA", "1.10"], genes))
    assert adata.var["Genus"].dropna().tolist() == ["Blautia", "Dorea", "X"]
    with pytest.raises(tb.InputError, match=r"missing.*sample 'NA', feature 'ENSG00000000002'"):
        tb.read(folder / "missing.rds")


def test_counts_left_on_disk_keep_only_coordinates_that_can_be_drawn(tmp_path):
    umap = np.arange(6.0).reshape(3, 2)
    adata = anndata.AnnData(sparse.csr_matrix(np.eye(3)), obsm={"X_umap": umap, "X_pca": np.ones((3, 50))})
    adata.write_h5ad(tmp_path / "cells.h5ad")
    found = tb.read(tmp_path / "cells.h5ad", backed=True).obsm
    assert list(found) == ["X_umap"]
    assert np.array_equal(found["X_umap"], umap)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("layer", [None, "raw"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_h5ad_from_before_anndata_0_7(tmp_path, layer, pack):
    obs_type, var_type = (
        [("index", "S9"), ("kind", "i1"), ("n", "i8"), ("well", "S2")],
        [("gene", "S4"), ("kind", "i1")],
    )
    with h5py.File(tmp_path / "a", "w") as root:
        root["X"], root["raw.X"] = np.eye(3, 2, dtype=np.float32), np.ones((3, 4), np.float32)
        root["obs"] = np.array([("007", 1, 5, "A1"), ("NA", -1, 6, "B1"), ("1.10", 0, 7, "C1")], obs_type)
        root["var"] = np.array([("LYZ", 2), ("CD4", 3)], var_type)
        root["raw.var"] = np.array([(f"g{number}",) for number in range(4)], [("index", "S2")])
        root["uns/kind_categories"] = np.array(["B cell", "T cell"], dtype=h5py.string_dtype())
    (tmp_path / "b").write_bytes(pack((tmp_path / "a").read_bytes()))
    found, expected = tb.read(tmp_path / "b", layer=layer), anndata.read_h5ad(tmp_path / "a")
    assert found.obs["kind"].cat.add_categories("none").fillna("none").tolist() == ["T cell", "none", "B cell"]
    for ours, theirs in (found.obs, expected.obs), (found.var, (expected.raw if layer else expected).var):
        assert ours.astype(str).to_dict() == theirs.astype(str).to_dict()


@pytest.mark.parametrize(
    "names", [("a.mtx_rows", "a.mtx_cols"), ("a_rows.txt", "a_cols.txt"), ("rownames.txt", "colnames.txt")]
)
def test_files_of_row_and_column_names_do_not_say_which_are_samples(tmp_path, names):
    table = random_table(0, 4, 4).set_axis(list("abcd"))
    scipy.io.mmwrite(tmp_path / "a.mtx", sparse.coo_array(table.T.to_numpy()))
    (tmp_path / names[1]).write_text("a\nb\nc\nd\n")
    (tmp_path / names[0]).write_text("CD3E\nLYZ\nNKG7\nCD4\n")
    with pytest.raises(tb.InputError, match=r"'CD3E'.*'a'.*--samples-in"):
        tb.read(tmp_path)
    assert tb.read(tmp_path, samples_in="columns").var_names[0] == "CD3E"
    genes = [f"ENSG0000000000{number}" for number in range(4)]
    (tmp_path / names[0]).write_text("".join(f"{gene}\t{gene}\n" for gene in genes))
    assert_same(tb.read(tmp_path), table.set_axis(genes, axis=1))


@pytest.mark.parametrize("write", [count_files.h5ad, count_files.biom_hdf5])
def test_a_table_saved_the_wrong_way_round(tmp_path, write):
    table = pd.DataFrame([[1, 2], [3, 4], [5, 6]], ["ASV1", "ASV2", "ASV3"], ["S1", "S2"])
    write(table, tmp_path / "a")
    with pytest.raises(tb.InputError, match=r"samples are labelled like features.*'ASV1'.*samples_in") as error:
        tb.read(tmp_path / "a")
    assert_same(tb.read(tmp_path / "a", samples_in="rows" if "'rows'" in str(error.value) else "columns"), table)


def test_alevin_has_its_cells_in_rows(tmp_path):
    table = random_table(0, 4, 4).set_axis(list("abcd")).set_axis(list("wxyz"), axis=1)
    scipy.io.mmwrite(tmp_path / "quants_mat.mtx", sparse.coo_array(table.to_numpy()))
    (tmp_path / "quants_mat_rows.txt").write_text("\n".join(table.index))
    (tmp_path / "quants_mat_cols.txt").write_text("\n".join(table.columns))
    assert_same(tb.read(tmp_path), table)


@pytest.mark.parametrize(
    ("layer", "times"), [(None, 101), ("spliced", 1), ("unspliced", 10), ("ambiguous", 100), ("total", 111)]
)
def test_alevin_usa_mode(tmp_path, layer, times):
    scipy.io.mmwrite(tmp_path / "quants_mat.mtx", sparse.coo_array(np.hstack([TABLE, 10 * TABLE, 100 * TABLE])))
    (tmp_path / "quants_mat_rows.txt").write_text("\n".join(TABLE.index))
    (tmp_path / "quants_mat_cols.txt").write_text("\n".join(gene + end for end in ("", "-U", "-A") for gene in TABLE))
    assert_same(tb.read(tmp_path, layer=layer), times * TABLE)


def test_matrix_market_of_unsigned_integers_is_read_in_one_thread(tmp_path, monkeypatch):
    def spy(*args, mmread=scipy.io.mmread, **options):
        threads.extend(pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "scipy")
        return mmread(*args, **options)

    threads = []
    monkeypatch.setattr(scipy.io, "mmread", spy)
    (tmp_path / "m.mtx").write_text("%%MatrixMarket matrix coordinate unsigned-integer general\n%\n2 1 1\n2 1 4\n")
    with pytest.warns(tb.TopicbraidWarning, match="numbered"):
        assert tb.read(tmp_path / "m.mtx", samples_in="rows").X.toarray().tolist() == [[0], [4]]
    assert threads == [1]


@pytest.mark.parametrize("backed", [False, True])
@pytest.mark.parametrize("form", [sparse.csr_matrix, np.array])
def test_antibodies_in_an_h5ad_are_set_aside(tmp_path, form, backed):
    adata = annotated(form(TABLE.to_numpy()))
    adata.var["feature_types"] = ["Antibody Capture"] * 3 + ["Gene Expression"] * 8
    adata.varm["PCs"] = np.ones((11, 2))
    adata.write_h5ad(tmp_path / "a")
    genes = tb.read(tmp_path / "a", backed=backed)
    assert_same(genes, TABLE.iloc[:, 3:])
    assert as_counts(genes).in_memory != backed
    assert_same(tb.read(tmp_path / "a", layer="Antibody Capture", backed=backed), TABLE.iloc[:, :3])


def test_cellxgene_biotypes_are_all_genes(tmp_path):
    adata = annotated(TABLE.to_numpy())
    adata.var["feature_type"] = ["lncRNA"] * 3 + ["protein_coding"] * 8
    adata.write_h5ad(tmp_path / "a")
    assert_same(tb.read(tmp_path / "a"), TABLE)


@pytest.mark.parametrize("backed", [False, True])
def test_h5mu(tmp_path, backed):
    shared = pd.DataFrame({"type": list("hgfedcba"), "rna:n": 1}, ["only_prot", *TABLE.index[::-1]])
    with h5py.File(tmp_path / "a", "w", userblock_size=512) as root:
        anndata.io.write_elem(root, "mod/prot", annotated(2 * TABLE.to_numpy()))
        anndata.io.write_elem(root, "mod/rna", annotated(sparse.csr_matrix(TABLE), other=3 * TABLE.to_numpy()))
        anndata.io.write_elem(root, "obs", shared)
        anndata.io.write_elem(root, "var", pd.DataFrame(index=TABLE.columns))
        anndata.io.write_elem(root, "obsm", {"X_umap": np.arange(16).reshape(8, 2), "rna": np.arange(8) > 0})
    adata = tb.read(tmp_path / "a", backed=backed)
    assert_same(adata, TABLE)
    assert adata.obs.to_dict("list") == {"type": list("abcdefg")}
    assert list(adata.obsm) == ["X_umap"] and adata.obsm["X_umap"][0].tolist() == [14, 15]
    for layer, times in ("prot", 2), ("other", 3), ("rna/other", 3):
        assert_same(tb.read(tmp_path / "a", layer=layer, backed=backed), times * TABLE)


def test_seurat_disk_factors(tmp_path):
    with h5py.File(tmp_path / "a", "w") as root:
        root["X"], root["obs/_index"], root["var/_index"] = np.eye(3, 2), ["a", "b", "c"], ["LYZ", "CD4"]
        root["obs/type"], root["obs/__categories/type"] = [1, -(2**31), 0], ["T", "B"]
    types = tb.read(tmp_path / "a").obs["type"]
    assert types.cat.categories.tolist() == ["T", "B"] and types.cat.codes.tolist() == [1, -1, 0]


@pytest.mark.parametrize("slot", ["obsm", "uns"])
def test_an_entry_that_cannot_be_decoded_is_left_out(tmp_path, slot):
    adata = annotated(TABLE.to_numpy())
    getattr(adata, slot).update(new=np.ones((7, 2)), old=np.ones((7, 2)))
    adata.write_h5ad(tmp_path / "a")
    with h5py.File(tmp_path / "a", "r+") as root:
        root[slot]["new"].attrs["encoding-type"] = "from-the-future"
    with pytest.warns(tb.TopicbraidWarning, match=rf"{slot}\['new'\].*left out"):
        found = getattr(tb.read(tmp_path / "a"), slot)
    assert "old" in found and "new" not in found


def test_loom_labels_are_unescaped(tmp_path):
    count_files.loom(pd.DataFrame([[1, 2]], ["Zo&#235;"], ["R&D", "a&copy1"]), tmp_path / "a")
    assert_same(tb.read(tmp_path / "a"), pd.DataFrame([[1, 2]], ["Zoë"], ["R&D", "a&copy1"]))


@pytest.mark.parametrize("kind", ["PresenceAbsence", "RelativeFrequency", "Composition"])
def test_qiime_tables_that_are_not_counts(tmp_path, kind):
    count_files.biom_hdf5(TABLE, tmp_path / "inner")
    with zipfile.ZipFile(tmp_path / "a", "w") as archive:
        archive.writestr("uuid/metadata.yaml", f"uuid: uuid\ntype: FeatureTable[{kind}]\n")
        archive.write(tmp_path / "inner", "uuid/data/feature-table.biom")
    with pytest.raises(tb.InputError, match=rf"{kind}.*FeatureTable\[Frequency\]"):
        tb.read(tmp_path / "a")


@pytest.mark.parametrize("start", ["PAR1", "BZh9", "RDX2", "ARROW1", "%PDF"])
def test_text_that_starts_like_a_binary_format(tmp_path, start):
    (tmp_path / "a").write_text(f"{start}\tLYZ\ns1\t1\t2\ns2\t3\t4\n")
    assert tb.read(tmp_path / "a", samples_in="rows").var_names.tolist() == [start, "LYZ"]


@pytest.mark.parametrize("level", [1, 9])
def test_bzip2(tmp_path, level):
    (tmp_path / "a").write_bytes(bz2.compress(TABLE.to_csv().encode(), level))
    assert_same(tb.read(tmp_path / "a"), TABLE)


@pytest.mark.parametrize(
    ("start", "what"), [(b"PAR1\x15\x04", "Parquet"), (b"\x0b\x0e\x0a\x0c", "qs"), (b"\x28\xb5\x2f\xfd", "Zstandard")]
)
def test_other_binary_formats_are_named(tmp_path, start, what):
    (tmp_path / "a").write_bytes(start + bytes(99))
    with pytest.raises(tb.InputError, match=what):
        tb.read(tmp_path / "a")


def test_a_table_in_obsm_with_other_labels_is_left_out(tmp_path):
    annotated(TABLE.to_numpy()).write_h5ad(tmp_path / "a")
    with h5py.File(tmp_path / "a", "r+") as root:
        anndata.io.write_elem(root, "obsm", {"own": TABLE, "other": TABLE.add_prefix("x", axis=0)})
    with pytest.warns(tb.TopicbraidWarning, match=r"obsm\['other'\].*left out"):
        assert list(tb.read(tmp_path / "a").obsm) == ["own"]


def test_a_missing_compression_plugin_is_not_damage(tmp_path):
    annotated(None).write_h5ad(tmp_path / "a")
    with h5py.File(tmp_path / "a", "r+") as root:
        options = {"chunks": TABLE.shape, "compression": 32015, "allow_unknown_filter": True}
        root.create_dataset("X", TABLE.shape, "i4", **options).id.write_direct_chunk((0, 0), b"packed")
    with pytest.raises(tb.InputError, match="hdf5plugin"):
        tb.read(tmp_path / "a")
