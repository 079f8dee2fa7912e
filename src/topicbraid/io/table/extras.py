"""Rows and columns of numbers that are not counts of one feature in one sample."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import chain, takewhile
from operator import le
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from ..._errors import InputError, examples
from ...columns.numbers import parse_numbers
from ...counts.record import Record
from ...features.taxonomy import column_key
from ..known_names import (
    are_features,
    are_taxa,
    names_average,
    names_extreme,
    names_features,
    names_samples,
    names_total,
)
from ..parsed import Request
from .layout import Axis, Layout
from .tools import is_summary

_ABOUT_FEATURES = re.compile(
    r"(?:gene|transcript|tx|exon|exonic|cds|seq|sequence|eff|effective)?(?:length|len|size|width)(?:bp)?|strand"
    r"|chr(?:om|omosome)?(?:name)?|seqnames?|(?:gene|transcript|tx)(?:start|end)(?:bp)?|(?:start|end)pos(?:ition)?"
    r"|(?:ncbi)?tax(?:on|onomy)?(?:id|lvl|level)|entrez.*|(?:hgnc|mgi|ncbi|ncbigene)id|exonnumber|gccontent"
    r"|confidence|identity|evalue|basemean|log2foldchange|pvalue|padj|bootstrap|prevalence|(?:gene)?(?:bio)?type"
    r"|(?:boot)?(?:kingdom|domain|phylum|class|order|family|genus|species)|consensuslineage"
    r"|description|comments?|percent(?:age)?|relativeabundance"
    r"|(?:n|num|numberof)(?:samples|cells|exons|transcripts)|exoncount|copies|(?:gene|transcript)version"
)
# Words that head a column of facts about features, but could name a sample.
_EVERYDAY = re.compile(r"size|type|domain|class|order|family|notes?|rank|score|level|gc|peak|target|term|word")
_ABOUT_SAMPLES = re.compile(
    r"(?:subject|patient|donor|host|mouse|participant|cage|batch|plate|lane|cluster|group|treatment|condition|site)"
    r"(?:id)?|age|sex|bmi|ph|weight|temperature|latitude|longitude|replicate|rep|visit|date|time(?:point)?"
    r"|dose|(?:day|week|month|year)s?|depth|libsize|librarysize|n?reads|numotus|n(?:count|feature)rna|ngenes|numi|notes?"
    r"|shannon|(?:inv)?simpson|richness|evenness|gender|height|diet|cohort|study|season|altitude|elevation|salinity"
    r"|responder|response|diagnosis|disease|status|outcome|smoker|smoking|label|plot|station|transect|block"
)
# Those that also say so at either end of a longer name, as in "Age (years)" and "disease_status". No taxon's has them.
_SAYS_SAMPLES = re.compile(
    r"age|sex|bmi|(?:day|week|month|year)s?|timepoint|visit|batch|subject|patient|donor|weight|dose|replicate|status"
)
# People add columns of any name to a table, but few rows, and many genes have everyday names.
_HEADS_A_ROW = re.compile(r"group|class|condition|treatment|time|lib(?:rary)?size|(?:sequencing|read)?depth")
_OTHER_TAXA = re.compile(
    r"others?|un(?:assigned|classified|known|mapped).*|rest|remainder|spike.*|bacteria|archaea|eukaryota|.*;.*"
    r"|\d+|.*(?:otu|asv|cluster|seq)[ _.-]?\d.*"
)


def mark_extras(layout: Layout, samples: Axis, features: Axis, path: Path, request: Request) -> None:
    """Take summaries, descriptions and totals out of the counts. An everyday name alone takes nothing out."""
    record = request.record
    if features.labelled:
        summaries = np.array(list(map(is_summary, features.labels)), dtype=bool)
        summaries |= summaries.any() and np.array(features.labels, dtype=object) == "ambiguous"  # old htseq-count
        record.set_aside(
            features.kind, features.names(features.counts & summaries), "a summary of reads assigned to no feature"
        )
        features.counts &= ~summaries
        _mark_descriptions(features, *_describing_samples(features), "feature", path, request)
    _mark_descriptions(samples, *_describing_features(layout, samples), "sample", path, request)
    for axis, other in (samples, "features"), (features, "samples"):
        if names := [name for name in axis.names(axis.describes) if name]:
            record.note(f"These {axis.kind}s describe the {other}, and are not counts: {examples(names, 10)}.")
    _set_aside_totals(layout, request.record)


def _set_aside_totals(layout: Layout, record: Record) -> None:
    named = []
    for axis in layout.rows, layout.columns:
        edges = _at_edges(axis, _summarises)
        words = [at for at in np.flatnonzero(axis.counts).tolist() if not axis.labels[at][-1:].isdigit()]
        found = [at for at in words if at in edges or names_total(axis.labels[at])]
        if len(found) < axis.counts.sum():  # a lone column of totals is the counts
            named += [(axis, at, at in edges) for at in found]
            axis.counts[found] = False
    totals = [_could_summarise(layout, axis, at) for axis, at, _ in named]
    for (axis, at, at_edge), is_total in zip(named, totals, strict=True):
        axis.counts[at] = not is_total
        if is_total:
            record.set_aside(axis.kind, [axis.labels[at]], "totals")
        elif at_edge and names_total(axis.labels[at]):
            record.warn(f"The {axis.kind} {axis.labels[at]!r} is too small to be a total, so it is read as counts.")


def _mark_descriptions(
    axis: Axis, certain: np.ndarray, doubtful: list[int], what: str, path: Path, request: Request
) -> None:
    """Metadata or taxonomy settles a doubt, by having a row for the label or only for the others."""
    for at in [*np.flatnonzero(certain & axis.counts).tolist(), *doubtful]:
        if request.lists([axis.labels[at]]):
            continue
        if at in doubtful and not request.lists(axis.names(axis.counts)):
            raise InputError(
                f"{path.name}: cannot tell whether the {axis.kind} {axis.labels[at]!r} holds a {what}'s counts or "
                f"other numbers. If counts, list it in the {'metadata' if what == 'sample' else 'taxonomy'} or "
                f"rename it, as in '{axis.labels[at]}_1'; if not, remove it."
            )
        axis.counts[at], axis.describes[at] = False, True


def _describing_features(layout: Layout, samples: Axis) -> tuple[np.ndarray, list[int]]:
    """Which of the apparent samples are facts about features, such as their lengths, and which may be."""
    keys = [column_key(label) if label[-1:].isalpha() or label[-1:] in ")%." else "" for label in samples.labels]
    placed = {"chr", "chrom", "chromosome", "seqname", "seqnames", "strand"} & set(keys)  # else, names of visits
    certain = np.zeros(len(keys), dtype=bool)
    for at, key in enumerate(keys):
        if key and not _EVERYDAY.fullmatch(key):
            position = placed and key in ("start", "end", "stop")
            certain[at] = bool(_ABOUT_FEATURES.fullmatch(key) or names_features(key) or position)
    if samples.kind == "column":  # a few words in front of columns of text, with the bulk of the counts behind
        numeric = np.flatnonzero(samples.counts & ~certain)
        bulk = numeric[3 * len(numeric) // 10] if len(numeric) else 0
        last_text = np.flatnonzero(samples.describes[:bulk]).max(initial=0)
        certain[:last_text] |= np.array(list(map(bool, keys[:last_text])), dtype=bool)
    rest = replace(samples, counts=samples.counts & ~certain)
    everyday = _at_edges(rest, lambda label: bool(_EVERYDAY.fullmatch(label.lower())) or _summarises(label))
    rest.counts[everyday] = False
    runs = np.cumsum(certain | samples.describes)
    doubtful = []
    for at in everyday:
        if _EVERYDAY.fullmatch(keys[at]):
            apart = runs[at] not in runs[rest.counts]
            not_whole = (_values(layout, rest, [at]).data % 1 != 0).any()
            certain[at] = apart or not_whole or (keys[at] == "size" and _could_be_total(layout, rest, at))
            doubtful += [] if certain[at] else [at]
    return certain, doubtful


def _describing_samples(features: Axis) -> tuple[np.ndarray, list[int]]:
    """Which lines of numbers are facts about samples, not features, and which may be."""
    numeric = features.names(features.counts)
    only_taxa, only_ids = are_taxa(numeric), are_features(numeric)
    is_vocabulary = len(numeric) > 20 and all(map(le, numeric, numeric[1:]))  # sorted, so it may end in "year"
    # Columns of text that part a few columns from the rest belong with those few.
    runs = np.cumsum(~features.counts)
    sizes = np.bincount(runs[features.counts], minlength=1)
    apart = set(features.names((runs != sizes.argmax()) & (sizes.max() > 0.7 * len(numeric))))

    def describes(label: str) -> bool:
        key = column_key(label)
        if not label or are_features([label]) or _OTHER_TAXA.fullmatch(label.lower()):
            return False
        words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", label) if not re.search(r"\d", label) else []
        phrase = 1 < len(words) < 5 and any(_SAYS_SAMPLES.fullmatch(words[end].lower()) for end in (0, -1))
        if features.kind == "row":
            return bool(phrase or _SAYS_SAMPLES.fullmatch(key) or _HEADS_A_ROW.fullmatch(key)) and not is_vocabulary
        word = label[-1].isalpha() and (_ABOUT_SAMPLES.fullmatch(key) or names_samples(key))
        known = (word or phrase) and not is_vocabulary
        return bool(known or only_taxa or label in apart or (only_ids and label.islower() and key.isalpha()))

    edges = _at_edges(features, lambda label: names_total(label) or describes(label))
    found = [at for at in edges if not names_total(features.labels[at])]
    # AGE or PH, spelt like the gene symbols beside it and with no other description near, may be a gene.
    among_symbols = not only_ids and 2 * sum(map(str.isupper, numeric)) > len(numeric)
    if among_symbols and len(found) == 1 and features.labels[found[0]].isupper() and not features.describes.any():
        return np.zeros_like(features.counts), found
    return np.isin(np.arange(len(features.labels)), found), []


def _summarises(label: str) -> bool:
    return names_total(label) or names_average(label) or names_extreme(label)


def _at_edges(axis: Axis, fits: Callable[[str], bool]) -> list[int]:
    """The first and last lines of counts, for as long as their labels fit."""
    positions = np.flatnonzero(axis.counts).tolist()
    ends = (takewhile(lambda at: fits(axis.labels[at]), end) for end in (positions, positions[::-1]))
    return sorted(set(chain.from_iterable(ends)))


def _values(layout: Layout, axis: Axis, lines: Any) -> sparse.csr_array:
    """Some lines of an axis as rows of numbers, with NaN for any other cell."""
    is_rows = axis.kind == "row"
    across = np.flatnonzero((layout.columns if is_rows else layout.rows).counts)
    codes = layout.grid.select(lines, across).codes if is_rows else layout.grid.select(across, lines).codes.T.tocsr()
    used, positions = np.unique(codes.data, return_inverse=True)
    values = parse_numbers(layout.grid.words[used].tolist())[positions]
    return sparse.csr_array((values, codes.indices, codes.indptr), shape=codes.shape)


def _could_summarise(layout: Layout, axis: Axis, at: int) -> bool:
    label = axis.labels[at]
    if not names_extreme(label):
        return names_average(label) or _could_be_total(layout, axis, at)
    others = _values(layout, axis, np.flatnonzero(axis.counts))  # MAX is also a gene, so it must be exact
    extreme = others.max(axis=0) if column_key(label).startswith("max") else others.min(axis=0)
    return np.array_equal(extreme.toarray().ravel(), _values(layout, axis, [at]).toarray().ravel())


def _could_be_total(layout: Layout, axis: Axis, at: int) -> bool:
    """Totals go stale when a table is filtered, so they need not add up. But a whole is no less than its parts."""
    values = _values(layout, axis, np.append(at, np.flatnonzero(axis.counts)))
    largest = values.max(axis=0).toarray().ravel()
    short = int(np.count_nonzero(values[:1].toarray().ravel() < largest))
    return 2 * short < max(1, int(np.count_nonzero(largest)))


def unnamed_total(matrix: sparse.csr_array, label: str, axis: int) -> bool:
    """Whether the last row (axis 0) or column (axis 1) sums the others, under a name in another language or none."""
    # One more of a numbered series, or one more taxon, would be a coincidence.
    if matrix.shape[axis] < 3 or label[-1:].isdigit() or are_features([label]):
        return False
    last = (matrix[-1:] if axis == 0 else matrix[:, -1:]).toarray().ravel()
    beyond_chance = not label or (np.count_nonzero(last) > 2 and last.sum() > 50)
    return bool(beyond_chance and np.allclose(2.0 * last, matrix.sum(axis=axis), rtol=1e-9))


def refuse_metadata(features: Axis, path: Path, request: Request) -> None:
    """A few columns of numbers among many of text are more likely facts about the samples than their counts."""
    names, n_others = features.names(features.counts), int(features.describes.sum())
    few = features.kind == "column" and 0 < len(names) < min(10, n_others / 2)
    if few and request.samples_in is None and not are_features(names):
        raise InputError(
            f"{path.name} looks like sample metadata: beside {n_others} other columns, only {examples(names)} could "
            "be counts. Give it as metadata= (--metadata), or if they are counts, pass samples_in='rows'."
        )


def refuse_stacked_ranks(matrix: sparse.csr_array, features: list[str], path: Path) -> None:
    """MetaPhlAn, Kraken and HUMAnN list each clade and also its parts."""
    if not any("|" in label or ";" in label for label in features[:50]):
        return
    position = {label: at for at, label in enumerate(features)}
    parents = np.array([position.get(re.sub(r"[|;][^|;]*$", "", label), at) for at, label in enumerate(features)])
    children = np.flatnonzero(parents != np.arange(len(features)))
    sums = matrix.sum(axis=0)
    parts = np.bincount(parents[children], sums[children], len(features))
    if 2 * len(children) >= len(features) and (parts <= 1.01 * sums).all():
        unit = "relative abundances, not counts, at" if (matrix.data % 1).any() else "counts at"
        raise InputError(
            f"{path.name} holds {unit} several ranks at once: {features[parents[children[0]]]!r} includes "
            f"{features[children[0]]!r}. Topic models need raw counts at one rank, so that each read is counted once."
        )
