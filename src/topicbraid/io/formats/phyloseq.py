"""A phyloseq object, or its otu_table alone."""

from pathlib import Path

from ..parsed import Parsed, Request, numbered
from ..r_values import RValue
from ..rds import annotation_frame, as_counts_matrix, rows_for


def read_phyloseq(value: RValue, path: Path, request: Request) -> Parsed:
    request.refuse_layer(path)
    counts = value["otu_table"] or value
    taxa_are_rows = counts["taxa_are_rows"].array().all()
    table = as_counts_matrix(counts, path)
    table = table.T if taxa_are_rows else table
    matrix = table.sparse_rows()
    samples, taxa = (annotation_frame(value[slot], path, request.record) for slot in ("sam_data", "tax_table"))
    return Parsed(
        "phyloseq",
        matrix,
        rows_for(samples, table.row_names or numbered("sample", matrix.shape[0])),
        rows_for(taxa, table.column_names or numbered("feature", matrix.shape[1])),
        "columns" if taxa_are_rows else "rows",
        remedy="Save the phyloseq object as it was before transform_sample_counts().",
    )
