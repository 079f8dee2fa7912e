"""A SummarizedExperiment, or a class that extends it: SingleCellExperiment, TreeSummarizedExperiment, DESeqDataSet."""

from pathlib import Path

import pandas as pd

from ..._errors import InputError, examples
from ..choosing import choose_part, feature_types, first_of, one_feature_type, split_request
from ..files import Damaged
from ..parsed import Parsed, Request, numbered
from ..r_values import RValue
from ..rds import annotation_frame, as_counts_matrix, embeddings, plain_frame


def read_experiment(value: RValue, path: Path, request: Request) -> Parsed:
    record, hidden = request.record, _parts(value["int_colData"])
    others = {name: other["se"] for name, other in _parts(hidden.get("altExps", RValue())).items()}
    name, request = choose_part({"main": value} | others, "main", "experiment", path, request)
    experiment = others.get(name, value)
    assays = _assays(experiment["assays"])
    if not assays:
        raise InputError(f"The {value.kind} in {path.name} has no assay. In R, put the counts in assay(x, 'counts').")
    ranges = experiment["rowRanges"]
    features = annotation_frame((ranges or experiment)["elementMetadata"], path, record)
    request, type_request = split_request(features, request)
    assay = assays[request.choose(assays, first_of(["counts", "X"], assays), "assay", path)]
    matrix = as_counts_matrix(assay, path).T.sparse_rows()
    samples = annotation_frame(value["colData"], path, record)
    labels = samples.index.tolist() if value["colData"]["rownames"] else _barcodes(samples)
    samples = _labelled(samples, labels, "sample", matrix.shape[0])
    names = experiment["NAMES"] or ranges["partitioning"]["NAMES"] or ranges["ranges"]["NAMES"]
    features = _labelled(features, names.texts(), "feature", matrix.shape[1])
    places = _parts(hidden.get("reducedDims", value["reducedDims"])) | {
        "spatial": hidden.get("spatialCoords", RValue())
    }
    parsed = Parsed(
        value.kind,
        matrix,
        samples,
        features,
        "columns",
        remedy=f"If another assay holds counts, name it with layer= (found: {examples(assays, 20)}).",
        extras={"obsm": embeddings({key: plain_frame(part, path) for key, part in places.items()}, samples.index)},
    )
    return one_feature_type(parsed, feature_types(features), path, type_request)


def _parts(value: RValue) -> dict[str, RValue]:
    """The elements of a SimpleList or the columns of a DataFrame."""
    return value["listData"].items()


def _assays(value: RValue) -> dict[str, RValue]:
    """Before Bioconductor 3.10 they were a field of a reference class."""
    fields = value[".xData"].items()
    return _parts(value["data"] or fields.get(".->data") or fields.get("data", RValue()))


def _barcodes(samples: pd.DataFrame) -> list[str]:
    """DropletUtils leaves the cells unnamed by default, with their barcodes in a column."""
    return samples["Barcode"].astype(str).tolist() if "Barcode" in samples and samples["Barcode"].is_unique else []


def _labelled(table: pd.DataFrame, labels: list[str], kind: str, size: int) -> pd.DataFrame:
    index = pd.Index(labels or numbered(kind, size), dtype=object)
    if len(index) != size or (len(table.columns) and len(table) != size):
        raise Damaged(f"its counts do not fit its {kind}s")
    return table.set_axis(index) if len(table.columns) else pd.DataFrame(index=index)
