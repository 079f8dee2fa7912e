"""Turn any accepted input into Counts, or refuse it."""

import logging
import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard, Union

import numpy as np
import pandas as pd
from scipy import sparse

from .._errors import InputError, examples
from ..labels import as_labels
from ..limits import MAX_COUNT, MAX_FEATURES, MAX_SAMPLES
from .layers import find_counts
from .on_disk import StoredRows
from .row_sources import CHUNK_SIZE, DaskSource, canonical, cut_rows, read_rows
from .table import Counts, Values, tally

if TYPE_CHECKING:
    from anndata import AnnData

logger = logging.getLogger(__name__)

CountsLike: TypeAlias = Union[Counts, "AnnData", pd.DataFrame, sparse.sparray, sparse.spmatrix, np.ndarray]


def is_anndata(value: object) -> TypeGuard["AnnData"]:
    """Without importing anndata, since nothing can be an AnnData until that has been done."""
    return "anndata" in sys.modules and isinstance(value, sys.modules["anndata"].AnnData)


def as_counts(
    counts: CountsLike, *, layer: str | None = None, estimated: bool = False, threads: int | None = 1
) -> Counts:
    """Validate any accepted input, leaving it unchanged. ``estimated`` admits any non-negative values."""
    if isinstance(counts, Counts):
        return counts
    if is_anndata(counts):
        # What `read` admitted as estimated counts stays admitted, unless scanpy has since logged it.
        record = counts.uns.get("topicbraid", {})
        found = _from_anndata(
            counts, layer, estimated or bool(record.get("estimated") and "log1p" not in counts.uns), threads
        )
        if "numeric" in record:
            found.samples.attrs["numeric"] = [str(name) for name in record["numeric"]]
        return found
    if layer is not None:
        raise InputError(f"layer={layer!r} needs an AnnData, but the counts are a {type(counts).__name__}.")
    if isinstance(counts, pd.DataFrame):
        samples, features = pd.DataFrame(index=counts.index), pd.DataFrame(index=counts.columns)
        return validate(_frame_values(counts), samples, features, None, estimated, threads)
    if len(getattr(counts, "shape", ())) != 2:
        raise InputError(
            "Counts must be a two-dimensional AnnData, DataFrame, or SciPy or NumPy array, with samples in rows, "
            f"not this {type(counts).__name__}. To read a file, use topicbraid.read."
        )
    check_shape(*counts.shape)
    samples, features = (pd.DataFrame(index=pd.RangeIndex(size)) for size in counts.shape)
    return validate(counts, samples, features, None, estimated, threads)


def check_shape(n_samples: int, n_features: int) -> None:
    """Refuse a table that is empty or past the stated limits."""
    if n_samples == 0 or n_features == 0:
        raise InputError(f"The table is empty: it has {n_samples} samples and {n_features} features.")
    if n_samples > MAX_SAMPLES or n_features > MAX_FEATURES:
        raise InputError(
            f"The table has {n_samples:,} samples and {n_features:,} features, past the limit of "
            f"{MAX_SAMPLES:,} samples or {MAX_FEATURES:,} features. Check that the file is sound, or split it."
        )


def _from_anndata(adata: "AnnData", layer: str | None, estimated: bool, threads: int | None) -> Counts:
    layers = {name: adata.layers[name] for name in adata.layers if name is not None}
    others = layers if adata.raw is None else layers | {"raw": layers.get("raw", adata.raw.X)}
    matrices, found = {"X": adata.X} | others, examples(others, 20)
    if layer is not None and layer not in matrices:
        raise InputError(f"There is no layer {layer!r}. Layers found: {found}.")
    name = find_counts(matrices, estimated) if layer is None else layer
    features = adata.raw.var if name == "raw" and name not in layers else adata.var
    try:
        if matrices[name] is None:
            raise InputError("X is absent.")
        counts = validate(matrices[name], adata.obs, features, name if name in others else None, estimated, threads)
    except InputError as error:
        if layer is None and others:
            raise InputError(f"{error} Name the counts' layer with layer= (found: {found}).") from None
        raise
    if layer is None and counts.layer is not None:
        logger.info("X does not hold whole counts, so %s is used.", _place(name))
    return counts


def _frame_values(frame: pd.DataFrame) -> Any:
    text = [name for name, dtype in frame.dtypes.items() if not pd.api.types.is_numeric_dtype(dtype)]
    if text:
        raise InputError(
            f"These columns of the counts are not numbers: {examples(text)}. "
            "Move labels to the index, and drop annotation columns."
        )
    if frame.size and all(isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in frame.dtypes):
        return frame.sparse.to_coo()
    values = frame.to_numpy()
    return frame.to_numpy(dtype=float, na_value=np.nan) if values.dtype == object else values


def validate(
    matrix: Any, samples: pd.DataFrame, features: pd.DataFrame, layer: str | None, estimated: bool, threads: int | None
) -> Counts:
    """One matrix, with its annotations and the name of its layer."""
    check_shape(*matrix.shape)
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"{_place(layer)} holds {matrix.dtype} values, not numbers.")
    samples = samples.set_axis(as_labels(samples.index, "sample"))
    features = features.set_axis(as_labels(features.index, "feature"))
    if isinstance(matrix, StoredRows) and matrix.counts is not None:  # a second pass over the file would find the same
        return replace(matrix.counts, samples=samples, features=features, layer=layer)
    if getattr(matrix, "format", None) == "csc" and not sparse.issparse(matrix):
        raise InputError(
            "This file stores its matrix by column, so anndata cannot stream its rows. Use tb.read(path, backed=True)."
        )
    sizes = np.full(len(samples), len(features))
    if sparse.issparse(matrix):
        matrix = canonical(matrix)
        sizes = np.diff(matrix.indptr)
    elif isinstance(matrix, np.ndarray):
        matrix = sparse.vstack([read_rows(matrix, span) for span in cut_rows(sizes, CHUNK_SIZE)], format="csr")
    elif hasattr(matrix, "group"):
        sizes = np.diff(matrix.group["indptr"][:])
    elif hasattr(matrix, "dask"):
        sizes = np.repeat(CHUNK_SIZE / np.maximum(matrix.chunks[0], 1), matrix.chunks[0])
        matrix = DaskSource.of(matrix)
    counts, values = tally(matrix, samples, features, layer, sizes, threads)
    _refuse_impossible(counts, values)
    if values.n_fractional and not estimated:
        _refuse_unless_estimated(counts, values)
    return counts


def _first(counts: Counts, values: Values, kind: str) -> str:
    value, row, column = values.first[kind]
    sample, feature = examples([counts.samples.index[row]]), examples([counts.features.index[column]])
    return f"{value:.4g} at sample {sample}, feature {feature}"


def _refuse_impossible(counts: Counts, values: Values) -> None:
    if "missing" in values.first:
        raise InputError(
            f"{_place(counts.layer)} has missing or infinite values ({_first(counts, values, 'missing')}). "
            "Put 0 where nothing was counted, or drop those samples."
        )
    if "negative" in values.first:
        raise InputError(
            f"{_place(counts.layer)} has negative values ({_first(counts, values, 'negative')}), so these are not "
            "counts: they look scaled or centred. Topic models need raw counts."
        )
    if not counts.depths.any():
        raise InputError(f"{_place(counts.layer)} holds only zeros, so there is nothing to fit.")
    if values.largest > MAX_COUNT:
        raise InputError(
            f"{_place(counts.layer)} holds {values.largest:.4g}, past the limit of {MAX_COUNT:.0e} for one count. "
            "Check for a column of identifiers among the counts."
        )


def _refuse_unless_estimated(counts: Counts, values: Values) -> None:
    """Estimated counts, such as salmon's, are mostly whole and their totals vary."""
    depths = counts.depths[counts.depths > 0]
    level = len(depths) > 1 and np.ptp(depths) <= 0.01 * depths.max()
    if not level and values.n_fractional < counts.nonzeros.sum() / 2:
        return
    if depths.max() <= 1.01:
        reason = "proportions (relative abundances)"
    elif level and 90 <= depths.max() <= 101:
        reason = "percentages (relative abundances)"
    elif level:
        reason = f"values normalised to a total of {depths.mean():,.0f}, such as CPM, TPM or relative abundances"
    else:
        reason = "log-normalised values" if values.largest < 30 else "normalised values"
    raise InputError(
        f"{_place(counts.layer)} seems to hold {reason}, not counts "
        f"({_first(counts, values, 'fractional')}). Topic models need raw counts. "
        "If these are estimated or ambient-corrected counts, pass estimated=True (--estimated)."
    )


def _place(layer: str | None) -> str:
    return "The matrix (X)" if layer is None else "raw.X" if layer == "raw" else f"layers[{layer!r}]"
