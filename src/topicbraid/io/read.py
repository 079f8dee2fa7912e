"""Read counts from any supported file, with their metadata and taxonomy."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse

from .._errors import InputError, examples
from .._parallel import thread_count
from ..columns.declared import Declared
from ..counts import check_shape
from ..counts.on_disk import as_x
from ..counts.record import Record, plural
from ..counts.study import Study, new_anndata
from ..counts.validation import validate
from ..labels import as_labels, as_list, as_texts
from ..limits import MAX_COUNT
from .combine import check_agreement, source_names, stack_counts, stack_samples
from .files import PathLike, existing, reading
from .formats import parse
from .metadata import join_metadata, join_taxonomy, read_annotations, with_ranks
from .parsed import Parsed, Request, with_unique_ids
from .table.orientation import refuse_transposed
from .writable import with_dates, writable

if TYPE_CHECKING:
    from anndata import AnnData


def read(
    path: PathLike | Iterable[PathLike],
    *,
    metadata: PathLike | pd.DataFrame | None = None,
    taxonomy: PathLike | pd.DataFrame | None = None,
    layer: str | None = None,
    samples_in: Literal["rows", "columns"] | None = None,
    backed: bool | Literal["auto"] = False,
    estimated: bool = False,
    annotations: str | Iterable[str] | None = None,
    categorical: str | Iterable[str] | None = None,
    numeric: str | Iterable[str] | None = None,
    threads: int | None = None,
) -> "AnnData":
    """Read a count table in any supported format, which is told from its content.

    Parameters
    ----------
    path : path or list of paths
        A file or a folder, or one for each sample or library. Features join by label, and ``obs["source"]`` names
        each sample's file.
    metadata, taxonomy : path or DataFrame, optional
        Tables with a row for each sample, or for each feature. They join by label.
    layer : str, optional
        Which of a file's several matrices to read: an AnnData's or loom's layer (or ``"raw"``), a 10x genome or
        feature type, a workbook's sheet, a mothur label, a STAR strand, or a folder's Matrix Market file.
    samples_in : {"rows", "columns"}, optional
        For a plain table whose labels do not show which way round it is.
    backed : bool or "auto", default False
        Leave the counts of an h5ad file or Zarr store on disk. ``"auto"`` does so when they exceed 1 GB.
    estimated : bool, default False
        Admit fractional values that do not look like counts, such as ambient-corrected ones.
    annotations : str or list of str, optional
        Rows or columns of a table that are not counts, such as ``["age", "raw_reads"]``. They go to ``obs`` or
        ``var``. Giving it settles every doubt, and ``[]`` says that all the numbers are counts.
    categorical, numeric : str or list of str, optional
        Columns of the sample metadata that hold levels, or quantities, whatever their values look like.
    threads : int, optional
        By default, every core.

    Returns
    -------
    AnnData
        ``X`` holds the validated counts, samples in rows, sparse and never rounded. It is CSR, unless an AnnData
        stored it as CSC. ``uns["topicbraid"]`` has ``notes`` on what was understood, and the table ``set_aside``.

    Raises
    ------
    InputError
        If a file is damaged, ambiguous, or does not hold counts.
    """
    options = metadata, taxonomy, layer, samples_in, backed, estimated, annotations, categorical, numeric
    parsed, record = _read(path, *options, threads)
    adata = new_anndata(parsed.matrix, parsed.samples, parsed.features, record, **parsed.extras)
    if parsed.layer not in (None, "raw"):
        adata.layers[parsed.layer] = adata.X  # no copy: later calls may name the layer again
    return adata


def read_study(paths: list[Path], threads: int | None, **options: Any) -> Study:
    """What `read` reads, as validated counts."""
    parsed, record = _read(paths, threads=threads, **options)
    if sparse.issparse(matrix := parsed.matrix):  # sorted in place, where validating would sort a copy
        matrix = matrix.tocsr()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    parsed.samples.attrs["numeric"] = record.numeric
    counts = validate(matrix, parsed.samples, parsed.features, None, True, threads)
    return Study(counts, record, **parsed.extras)


def _read(
    path: PathLike | Iterable[PathLike],
    metadata: PathLike | pd.DataFrame | None,
    taxonomy: PathLike | pd.DataFrame | None,
    layer: str | None,
    samples_in: Literal["rows", "columns"] | None,
    backed: bool | Literal["auto"],
    estimated: bool,
    annotations: str | Iterable[str] | None,
    categorical: str | Iterable[str] | None,
    numeric: str | Iterable[str] | None,
    threads: int | None,
) -> tuple[Parsed, Record]:
    if samples_in not in (None, "rows", "columns"):
        raise InputError(f"samples_in must be 'rows' or 'columns', not {samples_in!r}.")
    if backed not in (True, False, "auto"):
        raise InputError(f"backed must be True, False or 'auto', not {backed!r}.")
    paths = [existing(one) for one in (path if isinstance(path, Iterable) and not isinstance(path, str) else [path])]
    if not paths:
        raise InputError("The list of files to read is empty. Check the pattern that made it.")
    declared = Declared.by_user(_names(categorical, "categorical"), _names(numeric, "numeric"))
    record = Record()
    tables = [existing(table) for table in (metadata, taxonomy) if not isinstance(table, pd.DataFrame | None)]
    record.remember_inputs([*paths, *tables])
    request = Request(
        layer,
        samples_in,
        backed,
        estimated,
        None if metadata is None else read_annotations(metadata, "metadata"),
        None if taxonomy is None else read_annotations(taxonomy, "taxonomy"),
        record,
        None if annotations is None else _names(annotations, "annotations"),
        threads=thread_count(threads),
    )
    parsed = _read_one(paths[0], request) if len(paths) == 1 else _read_several(paths, request)
    if absent := [name for name in request.annotations or () if name not in request.annotated]:
        raise InputError(
            f"annotations= (--annotation) names {examples(absent)}, but no table of text has such a row or column. "
            "Check the spelling. To drop features from another format, use drop_features= (--drop-feature)."
        )
    samples, features = parsed.samples, with_ranks(parsed.features)
    if request.metadata is not None:
        samples = join_metadata(samples, request.metadata, declared, record)
    if request.taxonomy is not None:
        features = join_taxonomy(features, request.taxonomy, record)
    return replace(parsed, samples=writable(declared.apply(samples, record)), features=writable(features)), record


def _names(given: str | Iterable[str] | None, option: str) -> list[str]:
    names = as_list(given)
    if not all(isinstance(name, str) for name in names):
        raise InputError(f"{option} must be a name or a list of names, not {given!r}.")
    return names


def _read_one(path: Path, request: Request) -> Parsed:
    record = request.record
    first_note = len(record.notes)
    parsed = _checked(parse(path, request), path, request)
    on_disk = not sparse.issparse(parsed.matrix)
    if request.backed is True and not on_disk:
        record.warn(f"Only h5ad and Zarr can stay on disk, so {path.name} was read into memory.")
    summary = f"Read {path.name} ({parsed.format}), with samples in {parsed.samples_in}."
    record.notes.insert(first_note, f"{summary} The counts stay on disk." if on_disk else summary)
    return parsed


def _read_several(paths: list[Path], request: Request) -> Parsed:
    if request.backed is True:
        raise InputError("Several files cannot stay on disk. Join them first: anndata.experimental.concat_on_disk.")
    record, names, request = request.record, source_names(paths), replace(request, backed=False)
    parts = [_checked(parse(path, request), path, request, may_be_empty=True) for path in paths]
    if not any(part.matrix.nnz for part in parts):
        raise InputError("The files hold only zeros, so there is nothing to fit.")
    check_agreement(parts, names, request)
    formats = ", ".join(dict.fromkeys(part.format for part in parts))
    record.notes.insert(0, f"Read {plural(len(paths), 'file')} ({formats}), and joined their features by label.")
    record.aside = list(dict.fromkeys(record.aside))
    matrices = [part.matrix.tocsr() for part in parts]
    matrix, features = stack_counts(matrices, [part.features for part in parts], names, record)
    samples = stack_samples([part.samples for part in parts], names, record)
    matrix.sort_indices()
    return Parsed(
        formats, sparse.csr_matrix(matrix), samples.set_axis(as_labels(samples.index, "sample")), features, "rows"
    )


def _checked(parsed: Parsed, path: Path, request: Request, may_be_empty: bool = False) -> Parsed:
    """Validate one file's labels and values. Among several files, one may be a blank control."""
    record, estimated = request.record, request.estimated or parsed.estimated
    if request.samples_in not in (None, parsed.samples_in):
        record.warn(
            f"samples_in={request.samples_in!r} does not apply: this format ({parsed.format}) fixes the layout."
        )
    with reading(path):
        try:
            check_shape(*parsed.matrix.shape)
            samples = with_dates(parsed.samples).set_axis(as_labels(parsed.samples.index, "sample"))
            record.numeric += Record.of(parsed.extras.get("uns", {})).numeric
            features = with_unique_ids(parsed.features.set_axis(as_texts(parsed.features.index)), record)
            refuse_transposed(samples.index, features.index, parsed.samples_in, request)
        except InputError as error:
            raise InputError(f"{path.name}: {error}") from None
        if sparse.issparse(matrix := parsed.matrix) and (
            _are_counts(matrix.data) or (may_be_empty and not matrix.count_nonzero())
        ):
            return replace(parsed, matrix=_as_stored(matrix), samples=samples, features=features)
        try:
            counts = validate(parsed.matrix, samples, features, parsed.layer, estimated, request.threads)
        except InputError as error:
            raise InputError(f"{path.name}: {error} {parsed.remedy}".strip()) from None
    if counts.estimated:
        record.estimated |= estimated
        record.note("Some values are fractional. They are taken, unrounded, as estimated counts.")
    return replace(parsed, matrix=as_x(counts), samples=samples, features=features)


def _are_counts(values: np.ndarray) -> bool:
    """A quick check that passes most files. The others get the full validation, which sorts the matrix."""
    if values.dtype.kind not in "iuf" or not (values.size and values.min() >= 0 and 0 < values.max() <= MAX_COUNT):
        return False
    blocks = np.array_split(values, 1 + values.size // 2**18)
    return values.dtype.kind != "f" or all((block == np.rint(block)).all() for block in blocks)


def _as_stored(matrix: Any) -> Any:
    """A SciPy matrix, which all of scanpy accepts. Sorting or transposing would take longer than reading."""
    return sparse.csc_matrix(matrix) if matrix.format == "csc" else sparse.csr_matrix(matrix)
