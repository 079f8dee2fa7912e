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
from ..columns.known_names import are_barcodes
from ..counts.record import Record, plural
from .metadata import SOURCE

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
