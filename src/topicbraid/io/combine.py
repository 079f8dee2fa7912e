"""Several files as one table: name each file, and join their features by label."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from .._errors import InputError, examples
from ..counts.record import Record, plural
from ..features.taxonomy import lineages
from ..labels import column_key
from .known_names import HTSEQ, TAXON_PREFIX, are_barcodes
from .metadata import SOURCE
from .parsed import Parsed, Request

_SEQUENCE_COLUMNS = ("sequence", "seq", "representativesequence")
_ENDINGS = re.compile(
    r"(?:(?:^|[._-])(?:gz|bz2|xz|txt|tsv|csv|tab|out|outs|xlsx?|h5|h5ad|zarr|loom|biom|qza|rds|mtx|sf|results"
    r"|counts?|htseq|bracken|quant|abundance|genes|isoforms|matrix|cells_x_genes|counts_unfiltered"
    r"|(?:(?:sample_)?filtered|raw)_(?:feature|gene)_bc_matri(?:x|ces)(?:_h5)?)|[._-]?ReadsPerGene)+$",
    re.IGNORECASE,
)


def source_name(path: Path) -> str:
    """The part of a path that names the sample or library: S1 for S1.counts.txt.gz and for S1/outs/matrix.mtx."""
    return next(filter(None, _stems(path)), path.name)


def source_names(paths: Sequence[Path]) -> list[str]:
    """A name for each file that tells it from the others, taken from its folders if need be."""
    if len({path.resolve() for path in paths}) < len(paths):
        ((twice, _),) = Counter(path.resolve() for path in paths).most_common(1)
        raise InputError(f"{twice.name} is listed twice. List each file once.")
    stems = [list(filter(None, _stems(path))) or [path.name] for path in paths]
    for depth in range(min(map(len, stems))):
        if len(set(names := [stem[depth] for stem in stems])) == len(paths):
            return names
    common = os.path.commonpath([os.path.abspath(path) for path in paths])  # noqa: PTH100 (links keep their names)
    return ["_".join(Path(os.path.relpath(path, common)).parts) for path in paths]


def sample_names(paths: Sequence[Path], ending: str) -> list[str]:
    """`source_names` without a tool's usual ending, unless that is what tells them apart."""
    names = source_names(paths)
    short = [re.sub(ending, "", name) or name for name in names]
    return short if len(set(short)) == len(names) else names


def _stems(path: Path) -> list[str]:
    return [_ENDINGS.sub("", part) for part in reversed(Path(os.path.normpath(path.absolute())).parts[1:])]


def stack_samples(tables: list[pd.DataFrame], names: list[str], record: Record) -> pd.DataFrame:
    samples = pd.concat(tables)
    sources = np.repeat(np.array(names, dtype=object), [len(table) for table in tables])
    if not samples.index.is_unique:
        repeated = examples(samples.index[samples.index.duplicated()].unique())
        if len(samples) == len(names):
            samples.index = pd.Index(names, dtype=object)
            record.note(f"The files give their samples the same labels ({repeated}), so each is named by its file.")
        else:
            tell = record.note if are_barcodes(samples.index.tolist()) else record.warn
            samples.index = pd.Index(sources + "_" + samples.index.to_numpy(dtype=object), dtype=object)
            tell(f"Labels repeat across files ({repeated}), so all start with their source: {examples(samples.index)}.")
    if SOURCE in samples:
        samples = samples.rename(columns={SOURCE: f"{SOURCE}_in_file"})
        record.note(f"The files' own column {SOURCE!r} is now '{SOURCE}_in_file'.")
    return samples.assign(**{SOURCE: pd.Categorical(sources, categories=names)})


def stack_counts(
    matrices: list[sparse.csr_array], tables: list[pd.DataFrame], names: list[str], record: Record
) -> tuple[sparse.csr_array, pd.DataFrame]:
    """One matrix over all the files' features, and the table of those features."""
    distinct = [tables[0], *(table for table in tables[1:] if not table.index.equals(tables[0].index))]
    if len(distinct) == 1:
        return sparse.vstack(matrices, format="csr"), tables[0]
    features = pd.concat(distinct)
    shared = features.index[features.index.duplicated()].unique()
    if shared.empty and min(map(len, distinct)) >= 20:
        raise InputError(
            f"The files have no feature in common: one has {examples(distinct[0].index)}, and another "
            f"{examples(distinct[1].index)}. Features are matched by label, so give all files the same kind of label."
        )
    features = features[~features.index.duplicated()]
    widened = []
    for matrix, table, name in zip(matrices, tables, names, strict=True):
        if not table.index.isin(shared).any():
            record.warn(f"{name} has no feature in common with the other files: it has {examples(table.index)}.")
        columns = features.index.get_indexer(table.index).astype(np.int32)
        shape = matrix.shape[0], len(features)
        widened.append(sparse.csr_array((matrix.data, columns[matrix.indices], matrix.indptr), shape=shape))
    if lacking := [name for name, table in zip(names, tables, strict=True) if len(table) < len(features)]:
        record.note(f"Features that a file does not list count as 0 there, in {plural(len(lacking), 'file')}.")
    return sparse.vstack(widened, format="csr"), features


def check_agreement(parts: list[Parsed], names: list[str], request: Request) -> None:
    """Features join by label, so refuse files in which one label means two things, or one thing has two labels."""
    _refuse_own_numbering(parts, names, request)
    longest = max(range(len(parts)), key=lambda at: len(parts[at].features))
    first, first_name = parts[longest].features, names[longest]
    identities, versions = _identities(first), _versions(first.index)
    for part, name in zip(parts, names, strict=True):
        ids = part.features.index
        if parts[longest].format == HTSEQ != part.format and len(ids) >= 5 and _starts(first.index, ids):
            raise InputError(
                f"{name} is cut short: it ends at {ids[-1]!r}, where {first_name} goes on. Copy or count it again."
            )
        if identities is not None and (clash := _clash(identities, _identities(part.features))):
            raise InputError(
                f"{clash[0]!r} is {clash[1][-60:]!r} in {first_name}, but {clash[2][-60:]!r} in {name}. Each file "
                "numbers its own features, so they cannot be joined by label. Label them by sequence or by taxon."
            )
        new = ids[~ids.isin(first.index)] if len(versions) and not ids.equals(first.index) else ids[:0]
        if len(new) and (clash := _clash(versions[~versions.isin(ids)], _versions(new))):
            raise InputError(
                f"One gene is {clash[1]!r} in {first_name}, but {clash[2]!r} in {name}, and would count as two. "
                "Count all samples against one annotation, or remove the versions from the IDs."
            )


def _refuse_own_numbering(parts: list[Parsed], names: list[str], request: Request) -> None:
    """A table of several samples is usually a run of its own, which numbers its ASVs afresh."""
    runs = [(name, part.features) for name, part in zip(names, parts, strict=True) if len(part.samples) > 1]
    numbered = pd.Index([label for _, features in runs for label in features.index[_is_numbered(features.index)]])
    shared = numbered[numbered.duplicated()].unique()
    unproven = [name for name, features in runs if _identities(features) is None and features.index.isin(shared).any()]
    if not unproven or (request.taxonomy is not None and request.taxonomy.key(shared)[1]):
        return
    doubt = f"Several files number their features ({examples(shared)}), and {unproven[0]} has no sequence or lineage"
    if request.annotations != []:
        raise InputError(
            f"{doubt} to show that {shared[0]!r} is the same in each. If they are separate runs, merge them by "
            "sequence first. If they were numbered together, give their one taxonomy= (--taxonomy), or pass "
            "annotations=[] (--all-counts) to read them as they are."
        )
    request.record.warn(f"{doubt}. They were joined by label, which is wrong if each run numbered its own.")


def _is_numbered(ids: pd.Index) -> np.ndarray:
    return np.asarray(ids.str.fullmatch(TAXON_PREFIX + r"[ _.-]?\d+", case=False), dtype=bool)


def _starts(whole: pd.Index, part: pd.Index) -> bool:
    return len(part) < len(whole) and whole[: len(part)].equals(part)


def _identities(features: pd.DataFrame) -> pd.Series | None:
    """The sequence or lineage of each feature that is only numbered, as ASV1 is."""
    sequences = (features[name] for name in features if column_key(name) in _SEQUENCE_COLUMNS)
    texts = next(sequences, lineages(features))
    if texts is None:
        return None
    return texts[features.index.str.fullmatch(TAXON_PREFIX + r"?[ _.-]?\d+", case=False)].dropna().astype(str)


def _versions(ids: pd.Index) -> pd.Series:
    """Ensembl IDs as they are written, indexed by their stable part."""
    written = pd.Series(ids, ids.str.extract(r"^(ENS[A-Z]*\d{6,})(?:\.\d+)?$", expand=False))
    return written[written.index.notna() & ~written.index.duplicated()]


def _clash(ours: pd.Series, theirs: pd.Series | None) -> tuple[str, str, str] | None:
    """A key and its two values, if most of the shared keys have two."""
    if theirs is None:
        return None
    pairs = pd.concat([ours, theirs], axis=1, join="inner", ignore_index=True)
    differing = pairs[pairs[0].map(column_key) != pairs[1].map(column_key)]
    return next(differing.itertuples(name=None)) if 2 * len(differing) > len(pairs) else None
