"""Sample metadata and taxonomy: read them from any table, and join them by label."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from .._errors import InputError, examples
from ..columns.declared import Declared
from ..columns.parsing import as_numbers, packed, typed
from ..counts.record import Record, plural
from ..features.display_names import SYMBOL_COLUMNS
from ..features.lineages import RANKS, split_lineages
from ..features.taxonomy import lineages, rank_columns
from ..labels import column_key, made_unique
from .files import PathLike, existing, kind_of
from .known_names import is_row_counter, names_features, names_ids
from .table.sheet import read_table

SOURCE = "source"  # the column that tells which of several files a sample came from


@dataclass
class Annotations:
    """A table whose rows describe samples or features. Which column holds their labels is not yet known."""

    table: pd.DataFrame
    name: str
    is_text: bool  # read from a file, so its columns of text have no types yet

    def key(self, labels: Iterable[str]) -> tuple[int, int]:
        """The position of the column that holds these labels, and how many of them it has."""
        wanted = set(_normal(labels))
        best = named = _Match(0, 0, [], is_named=False)
        for at in range(self.table.shape[1]):
            match = self._match(at, wanted)
            best = match if match.found > best.found else best
            named = match if match.is_named and match.found > named.found else named
            if named.found == len(wanted):
                break
        # Another column may hold the labels too, in other rows: each sample's matched control, say.
        if named is not best and 2 * named.found > best.found:
            listed = [pair for pair in zip(named.cells, best.cells, strict=True) if pair[0] in wanted]
            if len(listed) == named.found and any(own != other and other in wanted for own, other in listed):
                best = named
        return best.at, best.found

    def _match(self, at: int, wanted: set[str]) -> "_Match":
        name, cells = self.table.columns[at], _normal(self.table.iloc[:, at])
        values = set(cells)
        # Labels such as 1, 2, 3 turn up by chance in columns of ages or days, and among the numbers of the rows.
        by_chance = at and not names_ids(name) and (names_ids(self.table.columns[0]) or len(values) < len(cells))
        found = sum(not (by_chance and label.replace(".", "").isdigit()) for label in wanted & values)
        if is_row_counter(name, cells) and max(map(int, cells), default=0) <= len(cells):
            off_by_one = "0" in values - wanted and found < len(wanted)  # pandas counts from 0
            return _Match(at, 0 if off_by_one else found, cells, is_named=False)
        return _Match(at, found, cells, is_named=names_ids(name) or not (at or name))

    def renamed_by_r(self, labels: Iterable[str]) -> dict[str, str]:
        """Labels that would match but for R's ``make.names``, on either side: each as renamed, and as it was."""
        at, found = self.key(labels)
        wanted, listed = _normal(labels), self._labels(at if found else None)
        ours, theirs = dict.fromkeys(wanted), dict.fromkeys(listed)
        renamed: dict[str, str] = {}
        for originals, others in (ours, theirs), (theirs, ours):
            unmatched = {_r_name(label): label for label in originals if label not in others}
            renamed |= {new: old for new, old in unmatched.items() if new in others and new not in originals}
        return renamed

    @property
    def some_labels(self) -> str:
        return examples(self._labels(None))

    def _labels(self, at: int | None) -> list[str]:
        """One column's labels: by default, those of the column that is headed as labels are, or else the first."""
        names = self.table.columns
        if at is None:
            at = next((at for at, name in enumerate(names) if names_ids(name) and name.capitalize() not in RANKS), 0)
        return [label for label in _normal(self.table.iloc[:, at]) if label and not label.startswith("#")]


@dataclass
class _Match:
    at: int
    found: int
    cells: list[str]
    is_named: bool  # headed as a column of labels is


def read_annotations(source: PathLike | pd.DataFrame, what: str) -> Annotations:
    if isinstance(source, pd.DataFrame):
        return Annotations(_index_as_column(source), f"the {what}", is_text=False)
    path = existing(source)
    name = f"the {what} in {path.name}"
    if kind_of(path) == "rds":
        from .rds import read_frame

        frame = read_frame(path)
        table = _index_as_column(frame.set_axis(frame.index.astype(str)))
        table = table.apply(lambda column: column.fillna("") if column.dtype == object else column)
        table.attrs = {"separator": ",", "notes": []}
        return Annotations(table, name, is_text=True)
    table = read_table(path)
    if table.empty:
        raise InputError(f"The {what} in {path.name} has a header but no rows. Export it again.")
    # RDP, Greengenes and QIIME 1 write taxonomy with no header.
    if any(name.count(";") > 1 or "__" in name for name in table.columns[1:2]) and what == "taxonomy":
        names = ["ID", "Taxon", "Confidence", *map(str, range(4, table.shape[1] + 1))][: table.shape[1]]
        table = _with_header(table, names)
    if {"fov", "cell_ID"} <= set(table.columns) and "cell" not in table:  # CosMx numbers cells within each field
        table.insert(0, "cell", table["cell_ID"] + "_" + table["fov"])
    return Annotations(table, name, is_text=True)


def _index_as_column(frame: pd.DataFrame) -> pd.DataFrame:
    table = frame.rename(columns=str)
    if isinstance(table.index, pd.RangeIndex) and len(table.columns):
        return table
    return table.reset_index(names="", allow_duplicates=True)


def _with_header(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """For a file whose first row proves to be data."""
    whole = pd.DataFrame([table.columns.tolist(), *table.to_numpy().tolist()], columns=names, dtype=object)
    whole.attrs = table.attrs
    return whole


def join_metadata(samples: pd.DataFrame, metadata: Annotations, declared: Declared, record: Record) -> pd.DataFrame:
    """Add the metadata's columns. A table with a row for each source file describes all of that file's samples."""
    by_source = SOURCE in samples and not metadata.key(samples.index)[1] and metadata.key(samples[SOURCE])[1]
    labels = pd.Index(samples[SOURCE].astype(str)) if by_source else samples.index
    return _merge(samples, _aligned(metadata, labels, "sample", record, declared), metadata.name, record)


def join_taxonomy(features: pd.DataFrame, taxonomy: Annotations, record: Record) -> pd.DataFrame:
    added = with_ranks(_aligned(taxonomy, features.index, "feature", record, Declared()))
    outdated = rank_columns(features) if rank_columns(added) else []
    if outdated:
        record.note(f"The ranks in the counts' own file were replaced by those of {taxonomy.name}.")
    return _merge(features.drop(columns=outdated), added, taxonomy.name, record)


def with_ranks(features: pd.DataFrame) -> pd.DataFrame:
    """Add a column for each rank where the taxonomy is one text for each feature."""
    texts = None if rank_columns(features) else lineages(features)
    if texts is None or not texts.dropna().astype(str).str.contains(r"[;|]|__|\b[a-z]:").any():
        return features
    ranks = split_lineages(texts).astype("category")
    return pd.concat([features.drop(columns=ranks.columns, errors="ignore"), ranks], axis=1)


def typed_table(
    texts: pd.DataFrame, separator: str, record: Record, kind: str = "sample", declared: Declared | None = None
) -> pd.DataFrame:
    """Give each column of text its type. The rows are of this ``kind``: "sample" or "feature"."""
    texts = texts.set_axis(made_unique(pd.Index([name or "unnamed" for name in texts.columns], dtype=object)), axis=1)
    declared, ranks, columns = declared or Declared(), rank_columns(texts) if kind == "feature" else [], {}
    for name, cells in texts.items():
        given, missing = declared.types.get(name), declared.missing.get(name)
        if cells.dtype != object:  # R has typed it
            column = cells
        elif given == "numeric":
            column = as_numbers(cells, separator, missing)
        elif kind == "feature" and name not in ranks and (names_features(name) or column_key(name) in SYMBOL_COLUMNS):
            column = packed(cells.where(cells != ""))  # NA, nan and None are names of genes
        else:
            column = typed(cells, separator, record, categorical=bool(given) or name in ranks, missing=missing)
        columns[name] = column.array
    return pd.DataFrame(columns, index=texts.index)


def _aligned(annotations: Annotations, labels: pd.Index, kind: str, record: Record, declared: Declared) -> pd.DataFrame:
    """One row for each label, in their order."""
    table, name = annotations.table, annotations.name
    at, found = annotations.key(labels)
    if found < len(labels) and (renamed := annotations.renamed_by_r(labels)):
        pairs = ", ".join(f"{theirs!r} for {ours!r}" for theirs, ours in list(renamed.items())[:3])
        raise InputError(
            f"R has renamed {plural(len(renamed), kind + ' label')}, so the counts and {name} differ: {pairs}. "
            "In R, read the table with check.names = FALSE and save it again, or give both files the same labels."
        )
    if not found:
        raise InputError(
            f"No {kind} label of the counts is in {name}. The counts have {examples(labels)}, and it has "
            f"{annotations.some_labels}. {kind.capitalize()}s are matched by label, so give both the same labels."
            + "".join(f" {note}" for note in table.attrs.get("notes", []))
        )
    heading = table.columns[at]
    if annotations.is_text and heading in labels and not names_ids(heading) and heading not in set(table.iloc[:, at]):
        table = _with_header(table, [f"column_{number + 1}" for number in range(table.shape[1])])
        record.note(f"There is no header above {name}, which starts with the {kind} {heading!r}.")
    keys, wanted = pd.Index(_normal(table.iloc[:, at]), dtype=object), pd.Index(_normal(labels), dtype=object)
    rest = table.iloc[:, [other for other in range(table.shape[1]) if other != at]].set_axis(keys)
    used = keys.isin(wanted)
    rows = rest[used]
    if not rows.index.is_unique:
        rows = rows[~rows.reset_index(names="", allow_duplicates=True).astype(str).duplicated().to_numpy()]
    if not rows.index.is_unique:
        raise InputError(
            f"Some {kind}s have rows that differ in {name}: {examples(rows.index[rows.index.duplicated()].unique())}. "
            f"Keep one row for each {kind}."
        )
    if at and table.columns[0] == "":  # an index, which proved not to hold the labels
        is_counter = is_row_counter("", _normal(table.iloc[:, 0]))
        rows = rows.iloc[:, 1:] if is_counter else rows.rename(columns={"": "unnamed"})
    if annotations.is_text:
        record.notes += table.attrs["notes"]
        declared = declared.with_directives(rest)
        rows = typed_table(rows, table.attrs["separator"], record, kind, declared)
        record.numeric += [name for name, given in declared.types.items() if given == "numeric" and kind == "sample"]
    record.note(f"Joined {name} by label, from its column {at + 1}.")
    if absent := labels[~wanted.isin(keys)].unique().tolist():
        sentence = f"{plural(len(absent), kind)} of the counts had no row in {name}: {examples(absent)}."
        (record.warn if kind == "sample" else record.note)(sentence)
    if unused := [key for key in keys[~used] if key and not key.startswith("#")]:
        record.note(f"{plural(len(unused), 'row')} of {name} matched no {kind} of the counts: {examples(unused)}.")
    return rows.reindex(wanted).set_axis(labels)


def _merge(own: pd.DataFrame, added: pd.DataFrame, name: str, record: Record) -> pd.DataFrame:
    if repeated := own.columns.intersection(added.columns).tolist():
        record.note(f"The columns {examples(repeated, 10)} of the counts' own file were replaced by those of {name}.")
    return pd.concat([own.drop(columns=repeated), added.set_axis(own.index)], axis=1)


def _r_name(label: str) -> str:
    """What R's ``make.names`` makes of a label, as ``read.csv`` and ``data.frame`` do to column names."""
    return re.sub(r"[^\w.]", ".", label if re.match(r"[^\W\d_]|\.(?!\d)", label) else f"X{label}")


def _normal(labels: Iterable[object]) -> list[str]:
    return [unicodedata.normalize("NFC", str(label)).strip() for label in labels]
