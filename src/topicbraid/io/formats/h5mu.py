"""MuData: one AnnData for each modality, and annotations that they share."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ..choosing import GENES, choose_part, first_of
from ..parsed import Parsed, Request
from ..stored_tables import read_entries, read_stored_table
from .h5ad import read_anndata


def read_mudata(root: Any, path: Path, request: Request) -> Parsed:
    names = list(root["mod"])
    name, request = choose_part(names, first_of(["rna", *GENES], names), "modality", path, request)
    parsed = read_anndata(root["mod"][name], path, request)
    shared = read_stored_table(root, "obs", path)
    if not shared.index.is_unique or (rows := shared.index.get_indexer(parsed.samples.index)).min() < 0:
        request.record.warn(f"The cells of {name!r} do not match the shared obs of {path.name}, which was left out.")
        return replace(parsed, format="MuData")
    # The shared obs may repeat a modality's columns as "rna:n_genes".
    added = [column for column in shared if column not in parsed.samples and not column.startswith(f"{name}:")]
    samples = parsed.samples.assign(**{column: shared[column].array[rows] for column in added})
    embeddings = read_entries(root, "obsm", shared.index, path, request.record, only_drawable=True)
    obsm = {key: values[rows] for key, values in embeddings.items()} | parsed.extras["obsm"]
    return replace(parsed, format="MuData", samples=samples, extras=parsed.extras | {"obsm": obsm})
