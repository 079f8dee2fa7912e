"""A copy of a run's input that holds the model examined."""

import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import h5py
import pandas as pd
from anndata import AnnData
from anndata.io import read_elem, sparse_dataset, write_elem
from scipy import sparse

from ..counts import as_counts
from ..fitting.batches import batch_codes
from ..labels import sample_column
from ..results import Results
from ..scverse import annotate, check_free
from ..storage.atomic import writing_hdf5
from .analysis import Analysis
from .folder import OutputFolder
from .output_files import ANNOTATED_FILE
from .progress import stage

_OPTION = "--annotate-key"


@dataclass(frozen=True)
class AnnotatedCopy:
    """``adata`` is what was read from ``sources``, and is annotated in place. What would fail later is refused now."""

    adata: AnnData
    sources: list[Path]
    key: str
    correct: list[str] | None

    def __post_init__(self) -> None:
        check_free({slot: getattr(self.adata, slot) for slot in ("obsm", "varm", "uns", "obs")}, self.key, _OPTION)
        if self.correct:  # samples that the run filters out are projected, and need a batch too
            batches = [sample_column(self.adata.obs, name, "correct") for name in self.correct]
            batch_codes(pd.concat(batches, axis=1, keys=self.correct), self.correct)
        if self._copied is not None:
            with self._copied.open("rb") as stream, h5py.File(stream) as file:  # it may hold more than was read
                check_free(file, self.key, _OPTION)

    @cached_property
    def _copied(self) -> Path | None:
        """The input, if a copy of it can take the annotation."""
        return self.sources[0] if len(self.sources) == 1 and _has_same_axes(self.sources[0], self.adata) else None

    def add_to(self, output: OutputFolder, analysis: Analysis, threads: int | None) -> None:
        def write(folder: Path, results: Results) -> None:
            annotate(self.adata, results.models[results.k], key_added=self.key, threads=threads)
            if self._copied is None:
                _write_anew(folder / ANNOTATED_FILE, self.adata)
            else:
                _extend_copy(self._copied, folder / ANNOTATED_FILE, self.adata, self.key)

        output = OutputFolder.at(output, inputs=analysis.inputs)
        with stage("Writing the annotated copy"), output.claimed(analysis.identity, []):
            analysis._publish(output, write)


def _has_same_axes(source: Path, adata: AnnData) -> bool:
    if not source.is_file() or not h5py.is_hdf5(source):
        return False
    with source.open("rb") as stream, h5py.File(stream) as file:  # through Python, so that HDF5 takes no lock
        is_current_h5ad = file.attrs.get("encoding-type") == "anndata"
        return is_current_h5ad and read_elem(file["var"]).index.equals(adata.var_names)


def _extend_copy(source: Path, path: Path, adata: AnnData, key: str) -> None:
    """Reading takes only the counts, so a copy of the file itself is what keeps its other layers and graphs."""
    shutil.copyfile(source, path)
    with writing_hdf5(path, "r+") as file:
        write_elem(file, "obs", adata.obs)
        write_elem(file, "var", adata.var)
        for slot, name in ("obsm", f"X_{key}"), ("varm", key), ("varm", f"{key}_weights"), ("uns", key):
            if name not in getattr(adata, slot):
                continue
            if slot not in file:
                write_elem(file, slot, {})
            write_elem(file[slot], name, getattr(adata, slot)[name])


def _write_anew(path: Path, adata: AnnData) -> None:
    """The counts may be on disk, so they follow a piece at a time."""
    with writing_hdf5(path, "w") as file:
        write_elem(file, "/", AnnData(obs=adata.obs, var=adata.var, obsm=adata.obsm, varm=adata.varm, uns=adata.uns))
        for rows, chunk in as_counts(adata).chunks():
            if rows.start == 0:
                write_elem(file, "X", sparse.csr_matrix(chunk), dataset_kwargs={"indptr_dtype": "int64"})
            else:
                sparse_dataset(file["X"]).append(sparse.csr_matrix(chunk))
