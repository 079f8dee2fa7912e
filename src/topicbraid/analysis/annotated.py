"""A copy of a run's input that holds the model examined."""

import shutil
from pathlib import Path

import h5py
from anndata import AnnData
from anndata.io import read_elem, sparse_dataset, write_elem
from scipy import sparse

from ..counts import as_counts
from ..results import Results
from ..scverse import annotate
from ..storage.atomic import writing_hdf5
from .analysis import Analysis
from .folder import OutputFolder
from .progress import stage

ANNOTATED_FILE = "annotated.h5ad"


def add_annotated_copy(output: OutputFolder, analysis: Analysis, adata: AnnData, sources: list[Path]) -> None:
    """Add the copy to a finished run. ``adata`` is what was read from ``sources``, and is annotated in place."""

    def write(folder: Path, results: Results) -> None:
        annotate(adata, results.models[results.k])
        adata.strings_to_categoricals()  # as write_h5ad does, since text with gaps can be stored in no other way
        if len(sources) == 1 and _has_same_axes(sources[0], adata):
            _extend_copy(sources[0], folder / ANNOTATED_FILE, adata)
        else:
            _write_anew(folder / ANNOTATED_FILE, adata)

    with stage("Writing the annotated copy"), output.claimed(analysis.identity, []):
        analysis._publish(output, write)


def _has_same_axes(source: Path, adata: AnnData) -> bool:
    if not source.is_file() or not h5py.is_hdf5(source):
        return False
    with h5py.File(source) as file:
        is_current_h5ad = file.attrs.get("encoding-type") == "anndata"
        return is_current_h5ad and read_elem(file["var"]).index.equals(adata.var_names)


def _extend_copy(source: Path, path: Path, adata: AnnData) -> None:
    """Reading takes only the counts, so a copy of the file itself is what keeps its other layers and graphs."""
    shutil.copyfile(source, path)
    with writing_hdf5(path, "r+") as file:
        write_elem(file, "obs", adata.obs)
        write_elem(file, "var", adata.var)
        for slot, key in ("obsm", "X_topics"), ("varm", "topics"), ("uns", "topics"):
            if slot not in file:
                write_elem(file, slot, {})
            write_elem(file[slot], key, getattr(adata, slot)[key])


def _write_anew(path: Path, adata: AnnData) -> None:
    """The counts may be on disk, so they follow a piece at a time."""
    with writing_hdf5(path, "w") as file:
        write_elem(file, "/", AnnData(obs=adata.obs, var=adata.var, obsm=adata.obsm, varm=adata.varm, uns=adata.uns))
        for rows, chunk in as_counts(adata).chunks():
            if rows.start == 0:
                write_elem(file, "X", sparse.csr_matrix(chunk), dataset_kwargs={"indptr_dtype": "int64"})
            else:
                sparse_dataset(file["X"]).append(sparse.csr_matrix(chunk))
