"""Objects that R itself saved, by data/objects.R."""

import gzip
import struct
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from count_files import assert_same

import topicbraid as tb
from topicbraid.io.rds import read_frame

DATA = Path(__file__).parent / "data"
SAMPLES = [f"s{number}" for number in range(1, 7)]
COUNTS = pd.DataFrame(np.outer(range(1, 7), range(1, 6)) % 7, SAMPLES, ["CD3E", "LYZ", "NKG7", "MT-CO1", "Zoë"])
COUNTS.loc["s3", "LYZ"] = 0
PROTEINS = pd.DataFrame({"CD4": range(101, 107), "CD8": range(201, 207)}, SAMPLES)
SEURAT = ["seurat4", "seurat5", "seurat5_split"]
WITH_TAXA = ["phyloseq", "phyloseq_ascii", "experiment", "single_cell", "tree", "ranged"]


def read(name, **options):
    return tb.read(DATA / f"{name}.rds", **options)


def listed(column):
    return [None if pd.isna(value) else value for value in column]


def assert_is_the_metadata(table):
    assert listed(table["visit"]) == ["pre", "post", None, "pre", "post", "pre"]
    assert table["visit"].cat.categories.tolist() == ["pre", "post"] and table["visit"].cat.ordered
    assert table["site"].cat.categories.tolist() == ["3", "2", "1"] and listed(table["site"]) == list("312312")
    assert listed(table["code"]) == ["007", "NA", None, "1.10", "é", "007"]
    assert listed(table["age"]) == [None, 31, 32, 33, 34, 35]
    assert listed(table["ill"])[:3] == ["True", None, "False"]
    assert listed(table["day"])[2::3] == [pd.Timestamp("2024-02-01"), None]
    # The clocks of Paris went forward that night.
    assert listed(table["time"])[:3:2] == [pd.Timestamp("2024-03-30 23:30"), pd.Timestamp("2024-03-31 04:30")]
    assert listed(table["number"]) == ["1", "2.5", "1e+05", "123456", None, "0.3"]


@pytest.mark.parametrize("name", [*SEURAT, *WITH_TAXA])
def test_counts_and_metadata(name):
    adata = read(name)
    assert_same(adata, COUNTS)
    assert_is_the_metadata(adata.obs)


def test_a_data_frame_keeps_its_types():
    assert_is_the_metadata(read_frame(DATA / "metadata.rds"))


@pytest.mark.parametrize("name", WITH_TAXA)
def test_taxonomy(name):
    assert listed(read(name).var["Genus"]) == ["Blautia", None, "Dorea", "Blautia", "Listeria"]


@pytest.mark.parametrize("name", [*SEURAT, "single_cell"])
def test_embeddings_and_other_assays(name):
    assert read(name).obsm["X_umap"].tolist() == (np.arange(1, 13).reshape(2, 6).T / 2).tolist()
    for layer in "ADT", "ADT/counts":
        assert_same(read(name, layer=layer), PROTEINS)
    with pytest.raises(tb.InputError, match="'nothing'"):
        read(name, layer="nothing")


@pytest.mark.parametrize("name", SEURAT)
def test_what_else_a_seurat_object_holds(name):
    adata = read(name)
    assert listed(adata.obs["ident"]) == list("TBTBTT")
    assert adata.obsm["spatial"].tolist() == [[number, 10 + number] for number in range(1, 7)]
    assert adata.var["length"].tolist() == [11, 12, 13, 14, 15]
    with pytest.raises(tb.InputError, match=r"not\s+counts.*'RNA'"):
        read(name, layer="integrated")


def test_seurat_layers_with_different_genes_are_joined():
    expected = COUNTS.copy()
    expected.iloc[:2, 3:] = expected.iloc[2:, 0] = 0
    adata = read("seurat5_merged")
    assert_same(adata[:, COUNTS.columns], expected)
    assert read("seurat5_split", layer="counts.b").obs_names.tolist() == ["s2", "s4", "s5"]


def test_seurat_layers_of_genes_and_antibodies_are_not_pooled():
    assert_same(read("seurat5_two_types"), COUNTS)
    assert_same(read("seurat5_two_types", layer="counts.Antibody Capture"), PROTEINS)


def test_runs_are_expanded_and_nested_columns_are_named():
    adata = read("experiment")
    assert listed(adata.obs["run"]) == list("xxyyyy")
    assert "left out: 'nested'" in " ".join(adata.uns["topicbraid"]["notes"])


@pytest.mark.parametrize("layer", ["rows", "dense", "table"])
def test_other_kinds_of_matrix(layer):
    assert_same(read("matrices", layer=layer, samples_in="columns"), COUNTS)


def test_an_otu_table_says_which_way_round_it_is():
    assert_same(read("otu_table"), COUNTS)


def test_a_workspace():
    assert "Genus" in tb.read(DATA / "workspace.RData").var
    assert_same(tb.read(DATA / "workspace.RData", layer="counts", samples_in="columns"), COUNTS)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("expression_set", r"R ExpressionSet.*exprs\(x\)"),
        ("delayed", r"R DelayedMatrix.*dgCMatrix"),
        ("matrices", r"3 objects: 'rows', 'dense', 'table'.*layer="),
        ("topicmodels", r"R list.*saveRDS"),
    ],
)
def test_what_cannot_be_used_is_named(name, message):
    with pytest.raises(tb.InputError, match=message):
        read(name)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["phyloseq", "seurat5_split", "ranged"])
def test_any_wrong_byte_is_read_or_refused(tmp_path, name):
    """Without compression there is no checksum, so the damage reaches the parser and all that follows it."""
    whole, rng, refused = gzip.decompress((DATA / f"{name}.rds").read_bytes()), np.random.default_rng(0), 0
    for at in rng.choice(np.flatnonzero(np.frombuffer(whole, np.uint8)), 40):
        (tmp_path / "a").write_bytes(whole[:at] + bytes([rng.integers(32)]) + whole[at + 1 :])
        try:
            tb.read(tmp_path / "a")
        except tb.InputError:
            refused += 1
    assert refused > 5


def sparse_rds(n):
    """An n × n dgCMatrix with ones on its diagonal, laid out as "R Internals" describes."""

    def slot(name, kind, values):
        vector = struct.pack(">2i", kind, len(values)) + np.asarray(values, ">i4" if kind == 13 else ">f8").tobytes()
        return struct.pack(">4i", 0x402, 1, 0x40009, len(name)) + name + vector

    slots = [(b"i", 13, range(n)), (b"p", 13, range(n + 1)), (b"Dim", 13, [n, n]), (b"x", 14, np.ones(n))]
    return (
        b"X\n" + struct.pack(">4i", 2, 0, 0, 0x10319) + b"".join(slot(*one) for one in slots) + struct.pack(">i", 254)
    )


def test_memory_grows_with_the_non_zeros(tmp_path):
    peaks = []
    for n in 10, 3_000, 30_000:  # the first loads the modules
        (tmp_path / "a").write_bytes(sparse_rds(n))
        tracemalloc.start()
        assert tb.read(tmp_path / "a", samples_in="columns").X.diagonal().sum() == n
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 12 * peaks[1]
