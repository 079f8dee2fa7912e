"""Files from public repositories, against the figures that an independent reader found."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import topicbraid as tb
from topicbraid.features.display_names import feature_labels, symbols
from topicbraid.features.taxonomy import rank_columns

MANIFEST = Path(__file__).resolve().parents[3] / "shared" / "formats" / "MANIFEST.tsv"
ROWS = list(csv.DictReader(MANIFEST.read_text().splitlines(), delimiter="\t")) if MANIFEST.exists() else []
CAUSES = {
    "two genomes": "2 genomes.*layer=",
    "not counts": "not counts",
    "relative abundance": "relative abundances, not counts",
    "duplicate sample": "duplicate sample labels",
    "not a feature table": "not a feature table",
}


def expecting(*starts):
    rows = [row for row in ROWS if row["expected"].startswith(starts)]
    return pytest.mark.parametrize("row", rows, ids=lambda row: row["path"])


def test_manifest_is_present(shared):
    assert len(ROWS) > 30


@expecting("read")
def test_reads_with_the_figures_given(shared, row, tmp_path):
    adata = tb.read(shared / "formats" / row["path"])
    assert adata.shape == (int(row["n_samples"]), int(row["n_features"]))
    assert adata.X.astype(float).sum() == pytest.approx(float(row["total_count"]), rel=1e-7)
    assert row["first_sample"] in ("", adata.obs_names[0])
    assert row["first_feature"] in (adata.var_names[0], symbols(adata.var).iloc[0])
    assert f"samples in {row['samples_in']}" in adata.uns["topicbraid"]["notes"][0]
    adata.write_h5ad(tmp_path / "again.h5ad")
    assert (tb.read(tmp_path / "again.h5ad").X != adata.X).nnz == 0


@expecting("refuse")
def test_refusal_names_the_cause(shared, row):
    cause = next(pattern for words, pattern in CAUSES.items() if words in row["expected"])
    with pytest.raises(tb.InputError, match=cause):
        tb.read(shared / "formats" / row["path"])


@expecting("metadata", "taxonomy")
def test_annotations_join(shared, row, tmp_path):
    sample, feature = row["first_sample"] or "s", row["first_feature"] or "f"
    pd.DataFrame([[3]], pd.Index([sample], name="sample"), [feature]).to_csv(tmp_path / "t.csv")
    adata = tb.read(tmp_path / "t.csv", samples_in="rows", **{row["expected"]: shared / "formats" / row["path"]})
    if row["expected"] == "metadata":
        assert adata.obs.shape == (1, 8) and adata.obs.notna().all(axis=None)
    else:
        assert adata.var["Kingdom"].tolist() == ["Bacteria"]
        assert feature_labels(adata.var).iloc[0].isalpha()


def test_qiime_study_joins_whole(shared):
    folder = shared / "formats"
    adata = tb.read(
        folder / "qza_table/mia_moving_pictures_table.qza",
        metadata=folder / "qiime_metadata/mia_moving_pictures_metadata.tsv",
        taxonomy=folder / "qiime_taxonomy/mia_moving_pictures_taxonomy.qza",
    )
    assert adata.obs.loc["L1S57", ["body-site", "days-since-experiment-start"]].tolist() == ["gut", 84]
    assert adata.var["Genus"].iloc[0] == "Bacteroides"


def test_layer_picks_a_genome_a_feature_type_or_a_mothur_label(shared):
    folder = shared / "formats"
    assert tb.read(folder / "10x_h5/scanpy_v2_multiple_genomes.h5", layer="another_genome").X.sum() == 13
    antibodies = tb.read(folder / "10x_mtx/scvi_v3_antibody", layer="Antibody Capture").X.sum()
    assert antibodies / (antibodies + 10694) == pytest.approx(0.998, abs=0.001)
    coarser = tb.read(folder / "mothur_shared/phyloseq_esophagus.fn.shared.gz", layer="0.03")
    assert coarser.X.sum() == 677 and coarser.n_vars < 593


@pytest.mark.parametrize(
    ("name", "shape", "total"),
    [
        ("real/phyloseq.rds", (86, 637), 5_087_798),
        ("real/seurat.rds", (80, 230), 19_633),
        ("cite-seq/cells.h5ad", (40, 10), 4000),
        ("alevin-usa", (4, 3), 119),
        ("r-objects/xtab.rds", (3, 4), 12),
    ],
)
def test_objects_from_other_programs(shared, tmp_path, name, shape, total):
    adata = tb.read(shared / "cases" / name)
    assert (adata.shape, adata.X.sum()) == (shape, total)
    adata.write_h5ad(tmp_path / "again.h5ad")


def test_real_r_objects_keep_their_annotations(shared):
    taxa, cells = (tb.read(shared / "cases" / "real" / name) for name in ("phyloseq.rds", "seurat.rds"))
    assert (taxa.obs.shape[1], len(rank_columns(taxa.var))) == (9, 7)
    assert np.array_equal(cells.obs["nCount_RNA"], np.ravel(cells.X.sum(axis=1)))
    assert cells.obsm["X_tsne"].shape == (80, 2)


def test_seurat_disk(shared):
    folder = shared / "cases" / "seuratdisk"
    assert [tb.read(folder / name).shape for name in ("cells.h5ad", "counts_in_X.h5ad")] == [(6, 4), (6, 2)]
    assert symbols(tb.read(folder / "names_in_column.h5ad").var).iloc[0] == "CD3E"
