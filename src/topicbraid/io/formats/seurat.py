"""A Seurat object of version 3, 4 or 5."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from ..._errors import examples
from ..choosing import GENES, choose_part, first_of
from ..files import Damaged
from ..parsed import Parsed, Request
from ..r_values import RValue
from ..rds import (
    RMatrix,
    annotation_frame,
    as_column,
    as_counts_matrix,
    as_matrix,
    embeddings,
    matrix_shape,
    plain_frame,
    rows_for,
)


def read_seurat(value: RValue, path: Path, request: Request) -> Parsed:
    record, assays = request.record, value["assays"].items()
    if not assays:
        raise Damaged("its Seurat object has no assay")
    name, request = choose_part(assays, _usual_assay(value), "assay", path, request)
    assay = assays[name]
    table = (_read_v5 if assay["layers"] else _read_v3)(assay, path, request)
    if assay.kind == "SCTAssay":
        record.warn(f"The counts of {name!r} were corrected by SCTransform, so they are not those that were observed.")
    cells = annotation_frame(value["meta.data"], path, record)
    record.set_aside("sample", cells.index.map(str).difference(table.row_names, sort=False), f"not in {name}'s layer")
    samples = rows_for(_with_identities(cells, value["active.ident"]), table.row_names)
    genes = annotation_frame(assay["meta.data"] or assay["meta.features"], path, record)
    if len(all_genes := _members(assay["features"], path).index) == len(genes):  # version 5 keeps no row names here
        genes.index = all_genes
    places = {key: plain_frame(part["cell.embeddings"], path) for key, part in value["reductions"].items().items()}
    return Parsed(
        "Seurat",
        table.sparse_rows(),
        samples,
        rows_for(genes, table.column_names),
        "columns",
        remedy=f"If another assay holds counts, name it with layer= (found: {examples(assays, 20)}).",
        extras={"obsm": embeddings(places | _spots(value, path), samples.index)},
    )


def _usual_assay(value: RValue) -> str | None:
    """The active assay is often "integrated", which has no counts, or "SCT", whose counts are corrected."""
    assays = value["assays"].items()
    observed = [name for name, assay in assays.items() if assay.kind != "SCTAssay" and _has_counts(assay)]
    return first_of(["RNA", "Spatial"], assays) or first_of(value["active.assay"].texts(), observed)


def _has_counts(assay: RValue) -> bool:
    return any(name.startswith("counts") for name in assay["layers"].items()) or _is_filled(assay["counts"])


def _is_filled(matrix: RValue) -> bool:
    return bool(matrix) and 0 not in matrix_shape(matrix)


def _read_v3(assay: RValue, path: Path, request: Request) -> RMatrix:
    slots = [slot for slot in ("counts", "data") if _is_filled(assay[slot])] or ["counts"]
    table = as_counts_matrix(assay[request.choose(slots, slots[0], "layer", path)], path).T
    if (len(table.row_names), len(table.column_names)) != table.values.shape:
        raise Damaged("its counts have no names")
    return table


def _read_v5(assay: RValue, path: Path, request: Request) -> RMatrix:
    """Layers have no names of their own. After merge() or split(), each sample has one: counts.A, counts.B."""
    layers, cells, genes = assay["layers"].items(), _members(assay["cells"], path), _members(assay["features"], path)
    if not layers or not set(layers) <= set(cells) & set(genes):
        raise Damaged("its assay does not fit its layers")
    choices = {name: [name] for name in layers}
    for whole in "counts", "data":
        parts = [name for name in layers if name.startswith(f"{whole}.")]
        if parts and whole not in layers and cells[parts].sum(axis=1).max() == 1:  # no cell is in two
            choices = {whole: parts} | choices
    usual = first_of(["counts", *(f"counts.{kind}" for kind in GENES)], choices)
    chosen = choices[
        request.choose(choices, usual or (None if _has_counts(assay) else first_of(["data"], choices)), "layer", path)
    ]
    has_cell, has_gene = (members[chosen].any(axis=1).to_numpy() for members in (cells, genes))
    blocks, rows = [], []
    for name in chosen:
        block = as_counts_matrix(layers[name], path).T.sparse_rows()
        rows.append(np.flatnonzero(cells[name]))
        columns = np.flatnonzero(genes[name][has_gene]).astype(block.indices.dtype)
        if block.shape != (len(rows[-1]), len(columns)):
            raise Damaged(f"the layer {name!r} does not fit its cells and features")
        blocks.append(
            sparse.csr_array((block.data, columns[block.indices], block.indptr), (block.shape[0], has_gene.sum()))
        )
    if len(chosen) > 1:
        request.record.note(f"Joined the layers {examples(chosen, 5)}. A feature that one lacks counts as 0 there.")
    matrix = sparse.vstack(blocks, format="csr")[np.argsort(np.concatenate(rows))] if len(blocks) > 1 else blocks[0]
    return RMatrix(matrix, cells.index[has_cell].tolist(), genes.index[has_gene].tolist())


def _spots(value: RValue, path: Path) -> dict[str, pd.DataFrame]:
    """The cells' places in the tissue, if there is one image. Several would be drawn on top of each other."""
    if len(images := value["images"].elements()) != 1:
        return {}
    if spots := images[0]["coordinates"]:  # Visium before Seurat 5.1
        return {"spatial": plain_frame(spots, path).reindex(columns=["imagecol", "imagerow"])}
    centroids = images[0]["boundaries"].item("centroids")
    places, cells = plain_frame(centroids["coords"], path), centroids["cells"].texts()
    return {"spatial": places.set_axis(cells)} if len(places) == len(cells) else {}


def _members(log_map: RValue, path: Path) -> pd.DataFrame:
    """Which cells or features (rows) each layer (column) has."""
    return as_matrix(log_map, path).frame().astype(bool) if log_map else pd.DataFrame()


def _with_identities(cells: pd.DataFrame, identities: RValue) -> pd.DataFrame:
    """After RenameIdents(), the cell types are in no column of the metadata."""
    labels = identities["names"].texts()
    if "ident" in cells or (values := as_column(identities, len(labels))) is None:
        return cells
    column = rows_for(pd.DataFrame({"ident": values}, labels), cells.index.map(str).tolist())["ident"]
    texts = column.astype(str).to_numpy()
    is_known = any((other.astype(str) == texts).all() for _, other in cells.select_dtypes("category").items())
    return cells if is_known or column.nunique() < 2 else cells.assign(ident=column.array)
