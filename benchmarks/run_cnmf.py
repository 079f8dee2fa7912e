"""Run cNMF as its tutorials do. It may need an environment of its own: pip install cnmf harmonypy==0.0.10 scikit-misc

Usage: run_cnmf.py FOLDER K STARTS. Reads FOLDER/counts.h5ad, with Harmony if it has a column "batch". Writes the usages
to FOLDER/usages.npy, and prints the CPU seconds last.
"""

import sys
import time
from pathlib import Path

import anndata
import numpy as np
from cnmf import Preprocess, cNMF

GENES, NO_OUTLIER_FILTER = 2000, 2.0

folder, k, starts = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
adata, files = anndata.read_h5ad(folder / "counts.h5ad"), {"counts_fn": str(folder / "counts.h5ad")}
start, genes = time.process_time(), min(GENES, adata.n_vars)
if "batch" in adata.obs:
    base = str(folder / "harmony")
    Preprocess(random_seed=0).preprocess_for_cnmf(
        adata, harmony_vars=["batch"], n_top_rna_genes=genes, makeplots=False, save_output_base=base
    )
    files = {
        "counts_fn": f"{base}.Corrected.HVG.Varnorm.h5ad",
        "tpm_fn": f"{base}.TP10K.h5ad",
        "genes_file": f"{base}.Corrected.HVGs.txt",
    }
tool = cNMF(output_dir=str(folder), name="run")
tool.prepare(**files, components=[k], n_iter=starts, seed=0, num_highvar_genes=genes)
tool.factorize()
tool.combine()
tool.consensus(k, density_threshold=NO_OUTLIER_FILTER, show_clustering=False)
seconds = time.process_time() - start
np.save(folder / "usages.npy", tool.load_results(k, NO_OUTLIER_FILTER)[0].to_numpy())
print(seconds)
