"""Counts saved from R: a matrix such as DADA2's, a data frame, or a package's object, alone or in a list."""

from collections.abc import Callable
from pathlib import Path

from ..._errors import InputError, examples
from ..choosing import GENES, choose_part, first_of
from ..parsed import Parsed, Request, labelled, numbered
from ..r_values import RValue, read_r
from ..rds import as_matrix, is_dense, is_frame, is_matrix, whole_frame
from ..table.orientation import orient
from ..table.sheet import frame_sheet
from .phyloseq import read_phyloseq
from .plain import read_sheet
from .seurat import read_seurat
from .summarized_experiment import read_experiment

# The R code that gives the counts of objects that are not read.
_EXPORTS = {
    "MultiAssayExperiment": "getWithColData(x, 1)",
    "ExpressionSet": "exprs(x)",
    "CellDataSet": "exprs(x)",
    "MRexperiment": "MRcounts(x)",
    "seurat": "UpdateSeuratObject(x)",
    "DGEList": "x$counts",
    "DocumentTermMatrix": "tidytext::cast_sparse(tidytext::tidy(x), document, term, count)",
}


def read_r_object(path: Path, request: Request) -> Parsed:
    value = read_r(path)
    if not value["class"] and (usable := {name: part for name, part in value.items().items() if _reader(part)}):
        whole = [name for name, part in usable.items() if not (is_matrix(part) or is_frame(part))]
        default = whole[0] if len(whole) == 1 else None if whole else first_of(["counts", *GENES], usable)
        name, request = choose_part(usable, default, "object", path, request)
        value = usable[name]
    if (read := _reader(value)) is None:
        parts = f" of {examples(value.items(), 8)}" if value.items() else ""
        raise InputError(
            f"{path.name} holds an R {value.kind}{parts}, and not a matrix, a data frame, or a phyloseq, Seurat or "
            f"SummarizedExperiment object. In R, save its counts with saveRDS({_export(value)}, 'counts.rds')."
        )
    return read(value, path, request)


def _export(value: RValue) -> str:
    return "as(x, 'generalMatrix')" if value["Dim"] else _EXPORTS.get(value.kind, "counts")


def _reader(value: RValue) -> Callable[[RValue, Path, Request], Parsed] | None:
    """Objects are told by their slots, since a file does not say which classes theirs extends."""
    if value["otu_table"] or value["taxa_are_rows"]:
        return read_phyloseq
    if value["assays"] and value["meta.data"]:
        return read_seurat
    if value["assays"] and value["colData"]:
        return read_experiment
    if is_frame(value) or (is_dense(value) and value.content.dtype == object):
        return _read_frame
    return _read_matrix if is_matrix(value) else None


def _read_frame(value: RValue, path: Path, request: Request) -> Parsed:
    request.refuse_layer(path)
    return read_sheet(frame_sheet(whole_frame(value, path), path), path, request)


def _read_matrix(value: RValue, path: Path, request: Request) -> Parsed:
    request.refuse_layer(path)
    table = as_matrix(value, path)
    side = orient(table.row_names, table.column_names, "", path, request)
    table = table if side == "rows" else table.T
    matrix = table.sparse_rows()
    samples = labelled(table.row_names or numbered("sample", matrix.shape[0]))
    features = labelled(table.column_names or numbered("feature", matrix.shape[1]))
    return Parsed("R matrix", matrix, samples, features, side)
