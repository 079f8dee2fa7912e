"""A table with a row for each pair of sample and feature, as psmelt, melt and pivot_longer write."""

import numpy as np
import pandas as pd
from scipy import sparse

from ..._errors import InputError, examples
from ...columns.numbers import is_number
from ...columns.parsing import spelling_key
from ...features.taxonomy import rank_columns
from ..known_names import names_features, names_row_numbers, names_samples
from ..metadata import typed_table
from ..parsed import Parsed, labelled
from ..table.counts import read_numbers
from ..table.grid import TEXT, Grid
from ..table.layout import Table
from ..table.orientation import orient

LONG = "long table"
_COUNTS = ("count", "counts", "reads", "readcount", "umis", "n", "freq", "frequency", "abundance", "value")
_EITHER = ("variable", "name", "key", "var1", "var2")  # what reshaping calls a column of samples or of features


def read_long(table: Table) -> Parsed | None:
    found = _find_columns(table)
    if found is None:
        return None
    record, (sample, feature, candidates) = table.request.record, found
    body = table.body = _without_unlabelled(table, sample, feature)
    (rows, samples), (columns, features) = body.factorize(sample), body.factorize(feature)
    # A column of sample metadata may be called reads, too.
    candidates = [at for at in candidates if not _is_constant(body, at, rows)] or candidates
    choices = {table.header[at]: at for at in candidates}
    counts = choices[table.request.choose(choices, table.header[candidates[0]], "column", table.path)]
    matrix = pivot(table, rows, columns, counts)

    ranks = rank_columns(pd.DataFrame(columns=list(dict.fromkeys(table.header)), dtype=object))
    about: dict[str, list[int]] = {"sample": [], "feature": [], "neither": []}
    for at, name in enumerate(table.header):
        if at not in (sample, feature, counts) and name:
            kinds = [kind for kind, by in (("sample", rows), ("feature", columns)) if _is_constant(body, at, by)]
            about[kinds[-1 if name in ranks else 0] if kinds else "neither"].append(at)
    table.request.annotated.update(table.header)
    used = [table.header[at] or f"column {at + 1}" for at in (sample, feature, counts)]
    record.note("Samples are in {!r}, features in {!r} and counts in {!r}.".format(*used))
    if unused := [table.header[at] for at in about["neither"]]:
        record.note(f"These columns vary within samples and within features, and were skipped: {examples(unused, 10)}.")
    described = (
        _described(table, about[kind], by, labels, kind)
        for kind, by, labels in (("sample", rows, samples), ("feature", columns, features))
    )
    return Parsed(LONG, matrix, next(described), next(described), table.request.samples_in or "rows")


def pivot(table: Table, rows: np.ndarray, columns: np.ndarray, counts: int) -> sparse.csr_array:
    """The matrix in which each row of the table fills one cell."""
    body, width = table.body, int(columns.max(initial=-1)) + 1
    if (repeated := pd.Index(rows.astype(np.int64) * width + columns).duplicated()).any():
        raise InputError(
            f"{table.path.name}, line {body.lines[repeated.argmax()]}: this pair of sample and feature has a row "
            f"already ({examples(body.row(int(repeated.argmax())), 6)}). Add up or remove the rows that repeat."
        )
    values = read_numbers(table, body, np.array([counts])).tocoo()
    shape = int(rows.max(initial=-1)) + 1, width
    return sparse.csr_array((values.data, (rows[values.row], columns[values.row])), shape=shape)


def _find_columns(table: Table) -> tuple[int, int, list[int]] | None:
    """The column of samples, that of features, and those that could hold the counts, best first."""
    header = table.header
    start = int(len(header) > 3 and names_row_numbers(header[0]))
    is_triple = len(header) - start == 3 and not is_number(header[-1])
    counts = table.find(*_COUNTS) or ([len(header) - 1] if is_triple else [])
    if not counts:
        return None
    samples, features = (
        [at for at, name in enumerate(header) if fits(name)] for fits in (names_samples, names_features)
    )
    spare = [at for at in (range(start, len(header)) if is_triple else table.find(*_EITHER)) if at not in counts]
    spare = [at for at in spare if at not in samples + features]
    is_named = bool(samples and features)
    if bool(samples) + bool(features) + len(spare) < 2:
        return None
    body = table.body
    is_text = 2 * body.tally(TEXT, 0) > len(body.lines)
    labels = {at: body.factorize(at)[1] for at in samples + features + spare}
    # Of several, such as OTU and Genus, the finest.
    sample, feature = (max(some or [spare.pop(0)], key=lambda at: len(labels[at])) for some in (samples, features))
    repeats = {at: len(labels[at]) <= (len(body.lines) - 1 if is_named else 2 * len(body.lines) / 3) for at in labels}
    # In a wide table, the row labels do not repeat, and a column that only happens to have such a name holds numbers.
    if is_named:
        is_long = repeats[sample] and (is_text[sample] or repeats[feature])
    else:
        is_long = all(repeats[at] and (is_text[at] or at in samples + features) for at in (sample, feature))
    counts = [at for at in counts if not is_text[at] and at not in (sample, feature)]
    if not (is_long and counts and (is_text[sample] or is_text[feature] or (is_triple and not is_text[0]))):
        return None
    if not (samples or features) and _side(table, labels[sample], labels[feature]) == "columns":
        sample, feature = feature, sample
    return sample, feature, counts


def _side(table: Table, first: list[str], second: list[str]) -> str:
    try:
        return orient(first, second, "", table.path, table.request)
    except InputError:
        raise InputError(
            f"{table.path.name} has a row for each pair of labels, but which are the samples: {examples(first)} or "
            f"{examples(second)}? Head the columns sample, feature and count."
        ) from None


def _without_unlabelled(table: Table, *columns: int) -> Grid:
    """Skip a row of units or of the total. Any other row must have both its labels."""
    body = table.body
    first, second = (np.array(body.column(at), dtype=object) for at in columns)
    unlabelled = np.flatnonzero((first == "") | (second == ""))
    for row in unlabelled.tolist():
        if row not in (0, len(first) - 1) or (first[row] + second[row]).lower() not in ("", "total", "sum"):
            column = columns[bool(first[row])] + 1
            raise InputError(f"{table.path.name}, line {body.lines[row]}: column {column} has no label. Give it one.")
        table.request.record.note(f"Line {body.lines[row]} has no sample or no feature, and was skipped.")
    return body.select(np.delete(np.arange(len(first)), unlabelled)) if len(unlabelled) else body


def _is_constant(body: Grid, at: int, groups: np.ndarray) -> bool:
    """Whether a column has one value, however spelt, in each group of rows."""
    codes, texts = body.factorize(at)
    codes = pd.factorize(np.array(list(map(spelling_key, texts)), dtype=object))[0][codes]
    return bool((codes == codes[_a_row_of_each(groups)][groups]).all())


def _a_row_of_each(groups: np.ndarray) -> np.ndarray:
    rows = np.zeros(groups.max() + 1, np.intp)
    rows[groups] = np.arange(len(groups))
    return rows


def _described(table: Table, columns: list[int], groups: np.ndarray, labels: list[str], kind: str) -> pd.DataFrame:
    rows = table.body.select(_a_row_of_each(groups), np.array(columns, dtype=int))
    names = [table.header[at] for at in columns]
    texts = pd.DataFrame(rows.words[rows.codes.toarray()], labelled(labels).index, names, dtype=object)
    return typed_table(texts, table.sheet.separator, table.request.record, kind)
