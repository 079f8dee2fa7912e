"""Matrix Market files with the label files beside them: Cell Ranger, STARsolo, kallisto-bustools, alevin-fry."""

import codecs
import csv
import io
import re
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import IO

import pandas as pd
import scipy.io
from scipy import sparse
from threadpoolctl import threadpool_limits

from ..._errors import InputError, examples
from ...counts import check_shape
from ...labels import column_key
from ..choosing import one_feature_type
from ..files import Damaged, check_unpacked, open_bytes
from ..known_names import is_row_counter, names_ids
from ..parsed import Parsed, Request, labelled, numbered
from ..table.orientation import orient
from ..text import read_text
from .alevin import is_usa, sum_usa

_MATRIX = re.compile(r"(?!\.)(.*?)[._-]?((?:count_)?matrix|counts?)?\.mtx(?:\.gz)?", re.IGNORECASE)
_HEADINGS = ("", "0", "x", "V1", "bc_wells")  # from pandas, R and Parse
_LABELS = {
    "sample": r"barcodes?|(?:cell|sample)(?:s|_?names|_?ids)?|cell_metadata",
    "feature": r"(?:feature|gene)(?:s|_?names|_?ids)?|all_genes?|peaks",
    "symbol": r"genes\.names",
    "row": r"(?:mtx_)?rows|row_?names",
    "column": r"(?:mtx_)?cols|col_?names",
}


def read_matrix_market(path: Path, request: Request) -> Parsed:
    if path.is_dir():
        found = {str(file.relative_to(path)): file for file in _matrices_in(path)}
        if len(found) > 1:
            usual = next((name for name in found if name.removesuffix(".gz") == "matrix.mtx"), None)  # STARsolo's
            path, request = found[request.choose(found, usual, "matrix file", path)], replace(request, layer=None)
        else:
            (path,) = found.values()
    matrix = _read_matrix(path)
    files = [_label_file(path, kind) for kind in _LABELS]
    request.record.remember_inputs([path, *filter(None, files)])
    cells, genes, names, rows, columns = (_label_rows(file, matrix.shape) if file else None for file in files)
    side = None
    if rows and columns and not (cells or genes):  # these names leave open which are the samples, but for alevin's
        ids = [row[0] for row in rows], [row[0] for row in columns]
        side = "rows" if path.name.startswith("quants_mat") else orient(*ids, "", path, request)
        cells, genes = (rows, columns) if side == "rows" else (columns, rows)
    sizes = [len(cells or ()), len(genes or ())]
    fits = [
        way
        for way, shape in (("columns", matrix.shape[::-1]), ("rows", matrix.shape))
        if side in (None, way) and all(size in (0, expected) for size, expected in zip(sizes, shape, strict=True))
    ]
    if not fits:
        raise InputError(
            f"{path.name} has {matrix.shape[0]:,} rows and {matrix.shape[1]:,} columns, but the files beside it list "
            f"{sizes[0]:,} samples and {sizes[1]:,} features. Check that they are whole and belong together."
        )
    if len(fits) == 1 or (cells and genes and path.name.lower().removesuffix(".gz").endswith("matrix.mtx")):
        side = fits[0]  # Cell Ranger's name settles a square matrix
    else:
        side = orient([], [], "", path, request)
    matrix = sparse.csr_array(matrix.T if side == "columns" else matrix)
    samples = labelled([row[0] for row in cells] if cells else numbered("sample", matrix.shape[0]))
    features = _features(genes, names) if genes else labelled(numbered("feature", matrix.shape[1]))
    if not cells or not genes:
        request.record.warn(
            f"No file of {'features' if cells else 'barcodes'} lies beside {path.name}, so they are numbered."
        )
    parsed = Parsed("Matrix Market", matrix, samples, features, side)
    if is_usa(features.index):
        return sum_usa(parsed, path, request)
    if "feature_type" not in features:
        request.refuse_layer(path)
    return one_feature_type(parsed, features.get("feature_type"), path, request)


def _matrices_in(folder: Path) -> list[Path]:
    for pattern in "*", "*/*":  # Cell Ranger 2 adds a folder for each genome
        found = sorted(file for file in folder.glob(pattern) if _MATRIX.fullmatch(file.name))
        if found := [file for file in found if file.with_suffix("") not in found]:
            return found
    raise InputError(
        f"The folder {folder.name} has no Matrix Market file (matrix.mtx) and is not a Zarr store. It holds "
        f"{examples(sorted(file.name for file in folder.iterdir()), 5)}. Name the file, or list the files."
    )


def _read_matrix(path: Path) -> sparse.coo_array:
    with open_bytes(path) as stream:
        banner = stream.readline(1000)
        while (sizes := stream.readline(2**20)).startswith(b"%") or sizes.isspace():
            pass
    # Told that the values are integers, SciPy would cut 2.7 to 2.
    banner = re.sub(rb"(?i)(unsigned-)?integer", b"real", banner.removeprefix(codecs.BOM_UTF8))
    n_rows, n_columns, n_values, *_ = scipy.io.mminfo(io.BytesIO(banner + sizes + b"\n"))
    check_shape(max(n_rows, n_columns), min(n_rows, n_columns))
    check_unpacked(path.name, max(4 * n_values, n_rows, n_columns), path.stat().st_size)
    with open_bytes(path) as stream, threadpool_limits(1, "scipy"):  # else it takes every core
        stream.readline(1000)
        return sparse.coo_array(scipy.io.mmread(_Source(banner, stream), spmatrix=False))


class _Source:
    """The file's bytes with a final line end, without which SciPy's reader runs past the end of its buffer."""

    def __init__(self, banner: bytes, stream: IO[bytes]) -> None:
        self.pieces = chain([banner], iter(lambda: stream.read(2**20), b""), [b"\n"])

    def read(self, size: int = -1) -> bytes:
        piece = next(self.pieces, b"")
        if b"\0" in piece:
            raise Damaged("it holds bytes that are not text")
        return piece


def _label_file(matrix: Path, kind: str) -> Path | None:
    """The label file that has the matrix's prefix, or else no prefix."""
    named = _MATRIX.fullmatch(matrix.name)
    stem = matrix.name.partition(".mtx")[0]
    # kallisto-bustools' cells_x_genes.mature.mtx and its like share cells_x_genes.barcodes.txt.
    prefixes = dict.fromkeys([stem, named[1] if named else "", re.sub(r"\.[a-z]+$", "", stem), ""])
    siblings = sorted(matrix.parent.iterdir())
    for prefix in prefixes:
        pattern = re.compile(
            rf"{re.escape(prefix)}[._-]?(?:{_LABELS[kind]})(?:\.(tsv|txt|csv|bed))?(?:\.gz)?", re.IGNORECASE
        )
        for file, found in ((file, pattern.fullmatch(file.name)) for file in siblings):
            if found and (found[1] or "mtx_" in file.name):  # Expression Atlas gives them no other ending
                return file
    return None


def _label_rows(file: Path, shape: tuple[int, int]) -> list[list[str]]:
    """Without the header and the row numbers that R or pandas may have added."""
    ending = file.name.lower().removesuffix(".gz").rpartition(".")[2]
    lines = read_text(file).rstrip("\n").split("\n")
    separator = "," if ending == "csv" else " " if '" "' in lines[-1] else "\t"
    try:
        header, *rows = [row or [""] for row in csv.reader(lines, delimiter=separator)]
    except csv.Error as error:
        raise InputError(f"{file.name} cannot be split into labels ({error}). Look for a stray quote.") from error
    if ending == "bed":
        return [[f"{row[0]}:{'-'.join(row[1:3])}"] for row in [header, *rows]]
    if len(rows) not in shape or not (names_ids(header[0]) or header[0] in _HEADINGS):
        return [header, *rows]
    header = [""] * (len(rows[0]) - len(header)) + header
    start = int(len(header) > 1 and is_row_counter(header[0], [row[0] for row in rows]))
    has_type = column_key("".join(header[start + 2 : start + 3])) in ("type", "featuretype", "featuretypes", "v3")
    return [row[start : start + 2 + has_type] for row in rows]


def _features(rows: list[list[str]], names: list[list[str]] | None) -> pd.DataFrame:
    ids, *others = zip(*rows, strict=False)
    columns = dict(zip(["symbol", "feature_type"], map(list, others), strict=False))
    if names and len(names) == len(ids):
        columns["symbol"] = [row[0] for row in names]
    return labelled(ids, columns)
