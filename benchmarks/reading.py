"""Time tb.read beside scanpy and biom-format on the same large files.

python benchmarks/reading.py [--samples 20000] [--features 15000] [--folder DIR]

Each figure is the median wall time of runs that alternate, in one process. Ours includes validating the counts.
"""

import argparse
import gzip
import tempfile
import time
import warnings
from pathlib import Path

import anndata
import biom
import h5py
import numpy as np
import pandas as pd
import scanpy
import scipy.io
from scipy import sparse

import topicbraid as tb

BULK_GENES, BULK_SAMPLES = 60_000, 24
DENSE_SAMPLES = 5000
TEXT_SAMPLES = 1500  # dense text and JSON are far larger for each sample


def simulate(n_samples, n_features):
    rng = np.random.default_rng(0)
    matrix = sparse.random_array((n_samples, n_features), density=0.05, format="csr", dtype=np.float32, rng=rng)
    matrix.data = rng.geometric(0.4, matrix.nnz).astype(np.float32)
    matrix.indices = n_features - 1 - matrix.indices  # each cell's genes in falling order, as Cell Ranger has them
    barcodes = ["".join("ACGT"[i >> 2 * place & 3] for place in range(16)) + "-1" for i in range(n_samples)]
    genes = [f"ENSG{g:011}" for g in range(n_features)]
    return anndata.AnnData(sparse.csr_matrix(matrix), pd.DataFrame(index=barcodes), pd.DataFrame(index=genes))


def write_10x_h5(adata, path):
    genes = adata.var_names.to_numpy().astype("S")
    with h5py.File(path, "w") as root:
        for name in "data", "indices", "indptr":
            values = getattr(adata.X, name).astype(np.int32 if name == "data" else np.int64)
            root.create_dataset(f"matrix/{name}", data=values, compression="gzip", shuffle=True)
        root["matrix/shape"], root["matrix/barcodes"] = adata.shape[::-1], adata.obs_names.to_numpy().astype("S")
        root["matrix/features/id"] = root["matrix/features/name"] = genes
        root["matrix/features/feature_type"] = np.full(len(genes), b"Gene Expression")
        root["matrix/features/genome"] = np.full(len(genes), b"GRCh38")


def write_10x_folder(adata, path):
    path.mkdir()
    with gzip.open(path / "matrix.mtx.gz", "wb", compresslevel=1) as stream:
        scipy.io.mmwrite(stream, adata.X.T.astype(np.int32))
    adata.obs.to_csv(path / "barcodes.tsv.gz", header=False)
    features = adata.var.assign(name=adata.var_names, kind="Gene Expression")
    features.to_csv(path / "features.tsv.gz", header=False, sep="\t")


def write_csc(adata, path):
    anndata.AnnData(adata.X.tocsc(), adata.obs, adata.var).write_h5ad(path)


def write_unfiltered(adata, path):
    """Empty droplets too, so that labels take most of the time."""
    empty = sparse.csr_matrix((20 * adata.n_obs, adata.n_vars), dtype=adata.X.dtype)
    barcodes = [*adata.obs_names, *(f"droplet{number:011}" for number in range(empty.shape[0]))]
    anndata.AnnData(sparse.vstack([adata.X, empty]), pd.DataFrame(index=barcodes), adata.var).write_h5ad(path)


def write_dense(adata, path):
    adata[:DENSE_SAMPLES].copy().write_h5ad(path, as_dense=["X"])


def as_biom(adata):
    return biom.Table(adata.X.T, adata.var_names.tolist(), adata.obs_names.tolist())


def write_biom_hdf5(adata, path):
    with h5py.File(path, "w") as root:
        as_biom(adata).to_hdf5(root, "benchmark")


def write_csv(adata, path):
    with path.open("w") as stream:
        stream.write(",".join(["", *adata.var_names]) + "\n")
        for label, row in zip(adata.obs_names[:TEXT_SAMPLES], adata.X, strict=False):
            stream.write(",".join([label, *map(str, row.toarray()[0].astype(int).tolist())]) + "\n")


def write_bulk(adata, path, fractional=0.0):
    """Genes in rows, with few zeros and many different numbers."""
    rng, shape = np.random.default_rng(0), (BULK_GENES, BULK_SAMPLES)
    values = rng.poisson(rng.lognormal(2, 3, (BULK_GENES, 1)) * rng.gamma(5, 0.2, shape))
    if fractional:
        values = values + (rng.random(shape) * (rng.random(shape) < fractional)).round(3)
    genes = pd.Index([f"ENSG{g:011}" for g in range(BULK_GENES)], name="gene_id")
    pd.DataFrame(values, genes, [f"S{s}" for s in range(BULK_SAMPLES)]).to_csv(path, sep="\t")


def read_transposed(path):
    return scanpy.read(path).T


CASES = {
    "plain.h5ad": (lambda adata, path: adata.write_h5ad(path), scanpy.read_h5ad),
    "gzip.h5ad": (lambda adata, path: adata.write_h5ad(path, compression="gzip"), scanpy.read_h5ad),
    "csc.h5ad": (write_csc, scanpy.read_h5ad),
    "unfiltered.h5ad": (write_unfiltered, scanpy.read_h5ad),
    "lzf.h5ad": (lambda adata, path: adata.write_h5ad(path, compression="lzf"), scanpy.read_h5ad),
    "dense.h5ad": (write_dense, scanpy.read_h5ad),
    "cells.zarr": (lambda adata, path: adata.write_zarr(path), anndata.read_zarr),
    "10x.h5": (write_10x_h5, scanpy.read_10x_h5),
    "10x-folder": (write_10x_folder, scanpy.read_10x_mtx),
    "wide.csv": (write_csv, scanpy.read_csv),
    "bulk.tsv": (write_bulk, read_transposed),
    "salmon.tsv": (lambda adata, path: write_bulk(adata, path, fractional=0.15), read_transposed),
    "hdf5.biom": (write_biom_hdf5, biom.load_table),
    "json.biom": (lambda adata, path: path.write_text(as_biom(adata[:TEXT_SAMPLES]).to_json("x")), biom.load_table),
    "biom.tsv": (lambda adata, path: path.write_text(as_biom(adata[:TEXT_SAMPLES]).to_tsv()), biom.load_table),
}


def seconds(read, path):
    start = time.perf_counter()
    _held = read(str(path))  # so that freeing it is not timed
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=20_000)
    parser.add_argument("--features", type=int, default=15_000)
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--folder", type=Path, help="keep the files here, and reuse them")
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    adata = simulate(options.samples, options.features)
    print("file\tnon-zeros\tpeer\tpeer_s\ttopicbraid_s\ttimes_faster")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.only:
            write, peer = CASES[name]
            path = (options.folder or Path(scratch)) / name
            if not path.exists():
                write(adata, path)
            expected, found = peer(str(path)), tb.read(path)
            times = [[seconds(read, path) for read in (peer, tb.read)] for _ in range(options.repeats)]
            theirs, ours = np.median(times, axis=0)
            is_biom = isinstance(expected, biom.Table)
            matrix = sparse.csr_matrix(expected.matrix_data.T if is_biom else expected.X)
            if (matrix != found.X.astype(matrix.dtype)).nnz:
                raise SystemExit(f"{name}: the two readers disagree")
            package = "biom-format" if is_biom else "anndata" if name.endswith("zarr") else "scanpy"
            print(f"{name}\t{found.X.nnz}\t{package}\t{theirs:.3f}\t{ours:.3f}\t{theirs / ours:.2f}", flush=True)


if __name__ == "__main__":
    main()
