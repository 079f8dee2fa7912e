"""Which rows and columns of numbers in a plain table are not counts.

Numbers are counts unless the user, the metadata or taxonomy, arithmetic, or a listed name among IDs says otherwise.
A mere suspicion takes nothing out: it is refused, with both remedies.
"""

import re
import shlex
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse

from ..._errors import InputError, examples
from ...labels import column_key
from ..known_names import are_features, is_feature_id, is_remainder, is_sample_id, without_numbering
from ..metadata import Annotations
from .layout import Axis, Layout, at_edges

# The list that docs/input.md publishes. A fact about samples would pass for a feature, and the other way round.
PUBLISHED = {
    "feature": "age, sex, gender, bmi, weight, height, length, ph, temperature, day, week, month, year, date, time, "
    "timepoint, visit, dose, sample, subject, patient, donor, mouse, cage, batch, plate, lane, replicate, group, "
    "class, treatment, condition, cluster, site, diagnosis, disease status, responder, depth, read, library size, "
    "shannon, richness",
    "sample": "length, gene length, effective length, gene id, entrez, tax id, taxonomy id, ncbi tax id, confidence, "
    "evalue, basemean, log2foldchange, pvalue, padj",
}
# These raise a doubt, and no more: a sample may be called Start, and a gene SUM.
DOUBTFUL = {
    "feature": "total, sum, grand total, mean, average, median",
    "sample": "total, sum, grand total, mean, average, median, min, max, percent, prevalence, size, width, chr, start, "
    "end, strand, gc, identity, score, boot, rank, order",
}
_STATISTIC = re.compile(
    r"(?P<sum>(?:grand.?)?(?:total|sum).*)|(?P<mean>mean|average)|(?P<min>min(?:imum)?)|(?P<max>max(?:imum)?)", re.I
)
_MOST_LARGE = 8  # lines such as the reads left after each step of a pipeline
_MOST_STRANGERS = 100
_FEWEST_FRACTIONS = 5  # with fewer, chance could gather all the fractions in a few lines


@dataclass
class _Lines:
    """The rows or the columns that hold numbers. Each is a row of ``values``."""

    axis: Axis
    kind: str  # what they are if they are counts: "sample" or "feature"
    listing: Annotations | None  # the metadata or the taxonomy
    labels: list[str]
    listed: np.ndarray  # whose name is on the list, or starts with a word that is
    values: sparse.csr_array

    def line(self, at: int) -> np.ndarray:
        return self.values[[at]].toarray().ravel()

    def is_id(self, label: str) -> bool:
        return is_sample_id(label) if self.kind == "sample" else is_feature_id(label) or is_remainder(label)

    def n_listed(self, labels: list[str]) -> int:
        """For how many of these the metadata or the taxonomy has a row."""
        return self.listing.key(labels)[1] if self.listing and labels else 0


def mark_annotations(layout: Layout, side: str) -> None:
    """Take totals and annotations out of the counts, or refuse the table. The samples are on this ``side``."""
    request, (samples, features) = layout.table.request, layout.axes(side)
    values = _values(layout)
    values = values if side == "rows" else values.T.tocsr()
    labels = [axis.names(axis.counts) for axis in (samples, features)]
    odd_samples, odd_features = _on_list(labels[0], "sample"), _on_list(labels[1], "feature")
    both = [
        _Lines(samples, "sample", request.metadata, labels[0], odd_samples, _without(values, odd_features)),
        _Lines(features, "feature", request.taxonomy, labels[1], odd_features, _without(values.T, odd_samples)),
    ]
    taken: list[str] = []
    doubts: dict[str, str] = {}
    for lines in both:
        if lines.axis.labelled and len(lines.labels) > 1:
            names, unsettled = _settle(lines, layout)
            taken, doubts = taken + names, doubts | unsettled
    reasons = "; ".join(list(doubts.values())[:10])
    if doubts and request.annotations is None:
        settled = [name for name in taken if name and name not in doubts]
        raise InputError(
            f"{layout.table.path.name}: cannot tell whether all of it is counts: {reasons}. If not, pass "
            f"{_option(list(doubts)[:100])}. If so, pass {_option(settled)}."
        )
    if doubts:
        tell = request.record.warn if request.annotations else request.record.note
        tell(f"These are read as counts, since annotations= does not name them: {reasons}.")


def _option(names: list[str]) -> str:
    flags = " ".join(f"--annotation {shlex.quote(name)}" for name in names)
    return f"annotations={names!r} ({flags or '--all-counts'})"


def _settle(lines: _Lines, layout: Layout) -> tuple[list[str], dict[str, str]]:
    """The labels of the lines that were taken out, and why each of the doubtful ones is in doubt."""
    request, axis, labels = layout.table.request, lines.axis, lines.labels
    totals, large = _totals_and_large(lines)
    suspects = dict.fromkeys(np.flatnonzero(lines.listed).tolist(), "is named like an annotation")
    suspects |= dict.fromkeys(large, "is at least as large as all the others together")
    suspects |= dict.fromkeys(totals, "summarises the others")
    if not request.estimated:
        suspects |= dict.fromkeys(_fractional(lines), "holds fractions among whole counts (see --estimated)")
    strangers = {at: reason for at, reason in _strangers(lines).items() if at not in suspects}
    others = [label for at, label in enumerate(labels) if at not in suspects and at not in strangers]
    others_are_listed = bool(others and (suspects or strangers)) and lines.n_listed(others) >= 0.8 * len(others)
    among_ids = bool(suspects) and len(others) > 1 and not strangers and all(map(lines.is_id, others))
    suspects |= {at: reason for at, reason in strangers.items() if reason or others_are_listed}
    if (words := [labels[at] for at in strangers if at not in suspects]) and request.annotations is None:
        request.record.warn(
            f"Beside the IDs, the {axis.kind}s {examples(words, 10)} are read as counts too. "
            "Name any that is not with annotations= (--annotation)."
        )
    positions, taken, doubts = np.flatnonzero(axis.counts), [], {}
    some_are_listed = lines.n_listed([labels[at] for at in suspects])
    for at, reason in suspects.items():
        label = labels[at]
        if label and some_are_listed and lines.n_listed([label]):
            continue
        is_declared = at in totals or others_are_listed or (among_ids and _is_published(lines, at))
        if not is_declared or request.annotations == []:
            doubts[label] = f"the {axis.kind} {label!r} {reason}"
            continue
        taken.append(label)
        axis.counts[positions[at]] = False
        axis.describes[positions[at]] = at not in totals or (lines.listed[at] and not _statistic(label))
        if not axis.describes[positions[at]]:
            request.record.set_aside(axis.kind, [label], "totals")
        elif lines.listing and not lines.listed[at]:
            request.record.warn(f"The {axis.kind} {label!r} is not counted: {lines.listing.name} lists the others.")
    return taken, doubts


def _is_published(lines: _Lines, at: int) -> bool:
    """Whether its whole name is on the list. A total may be stale, but a whole is no less than its parts."""
    if statistic := _statistic(lines.labels[at]):
        return statistic == "sum" and bool((lines.line(at) >= (~lines.listed) @ lines.values).all())
    return column_key(lines.labels[at]) in _keys(PUBLISHED[lines.kind])


def _values(layout: Layout) -> sparse.csr_array:
    """The would-be counts, with 0 for any cell that is not a number."""
    codes = layout.grid.select(np.flatnonzero(layout.rows.counts), np.flatnonzero(layout.columns.counts)).codes
    numbers = np.nan_to_num(layout.grid.numbers(codes), posinf=0, neginf=0)
    return sparse.csr_array((numbers[codes.data], codes.indices, codes.indptr), shape=codes.shape)


def _without(values: sparse.csr_array, columns: np.ndarray) -> sparse.csr_array:
    return (values[:, ~columns] if columns.any() and not columns.all() else values).tocsr()


@cache
def _keys(*lists: str) -> set[str]:
    return {column_key(name) + ending for names in lists for name in names.split(", ") for ending in ("", "s", "id")}


def _on_list(labels: list[str], kind: str) -> np.ndarray:
    keys = _keys(PUBLISHED[kind], DOUBTFUL[kind])

    def is_listed(label: str) -> bool:
        phrase = re.fullmatch(r"([A-Za-z]+)(?:[\W_]+[A-Za-z]+){1,2}\W?", label)  # such as "Age (years)"
        return column_key(label) in keys or (phrase is not None and phrase[1].lower() in keys)

    return np.array([not label[-1:].isdigit() and is_listed(label) for label in labels], dtype=bool)


def _totals_and_large(lines: _Lines) -> tuple[list[int], list[int]]:
    """The lines that are an exact summary of the others, and those that are everywhere at least their sum."""
    plain = np.flatnonzero(~lines.listed)
    by_size = plain[np.argsort(-lines.values.sum(axis=1)[plain], kind="stable")].tolist()
    whole = rest = (~lines.listed) @ lines.values
    totals, large = [], []
    for n, at in enumerate(by_size[: min(_MOST_LARGE, max(0, len(by_size) - 2))], 1):
        label, line = lines.labels[at], lines.line(at)
        rest = rest - line
        if not is_remainder(label) and (lines.is_id(label) or _is_in_series(label, lines.labels)):
            break
        beyond_chance = _is_beyond_chance(rest)
        if (beyond_chance or not label) and not is_remainder(label) and np.allclose(line, rest, rtol=1e-9):
            totals, large, whole, plain = [at], by_size[: n - 1], rest, np.array(by_size[n:])
            break
        if beyond_chance and len(by_size) - n >= 3 * n and (line >= rest).all():
            large = by_size[:n]
    named = [at for at, label in enumerate(lines.labels) if lines.listed[at] or _statistic(label) in ("min", "max")]
    exact = [at for at in named if at not in totals and _is_summary(lines, at, plain[plain != at], whole)]
    if not totals and any(_statistic(lines.labels[at]) == "sum" for at in exact):
        large = []  # what a total includes is counts
    return totals + exact, [at for at in large if not is_remainder(lines.labels[at])]


def _is_summary(lines: _Lines, at: int, parts: np.ndarray, whole: np.ndarray) -> bool:
    """Whether a line is the statistic of the parts that it is named for, or else their sum. MAX is also a gene."""
    line, statistic = lines.line(at), _statistic(lines.labels[at])
    if statistic == "sum":
        return bool(line.sum() > 5 and np.allclose(line, whole, rtol=1e-9))
    if len(parts) < 2 or not _is_beyond_chance(line):
        return False
    if statistic in ("min", "max"):
        return np.array_equal(line, getattr(lines.values[parts], statistic)(axis=0).toarray().ravel())
    return np.allclose(line, whole / len(parts) if statistic == "mean" else whole, rtol=1e-9, atol=0.05)


def _is_beyond_chance(line: np.ndarray) -> bool:
    return bool(np.count_nonzero(line) > 2 and line.sum() > 50)


def _statistic(label: str) -> str:
    """One of "sum", "mean", "min" or "max", if the label names one."""
    found = _STATISTIC.fullmatch(label)
    return "" if found is None else str(found.lastgroup)


def _is_in_series(label: str, labels: list[str]) -> bool:
    stem = without_numbering(label)
    return stem != label and any(other != label and without_numbering(other) == stem for other in labels)


def _fractional(lines: _Lines) -> list[int]:
    """The few lines that hold every fraction, as TPM or a p-value would. Estimated counts have them all over."""
    values, plain = lines.values, ~lines.listed
    if not (is_fraction := values.data != np.rint(values.data)).any():
        return []
    n_values = np.diff(values.indptr) * plain
    n_fractions = np.diff(np.append(0, np.cumsum(is_fraction))[values.indptr]) * plain
    found = n_fractions > 0
    concentrated = (
        n_fractions.sum() >= _FEWEST_FRACTIONS
        and (4 * n_fractions >= n_values)[found].all()
        and 4 * n_values[~found].sum() >= n_values.sum()
    )
    if lines.kind == "feature":  # some genes always share their reads with their kin, so ask for more
        concentrated &= (at_edges(found | lines.listed) & (n_fractions >= _FEWEST_FRACTIONS))[found].all()
        concentrated &= (~found).sum() >= _FEWEST_FRACTIONS
    names = np.array(lines.labels, dtype=object)
    if not concentrated or are_features(names[found].tolist()):
        return []
    in_series = set(map(without_numbering, names[found])) & set(map(without_numbering, names[~found]))
    return [] if in_series else np.flatnonzero(found).tolist()


def _strangers(lines: _Lines) -> dict[int, str]:
    """A few columns headed by plain words, unlike the rest, and why each is suspect: "" if it may well be a taxon."""
    labels, axis = lines.labels, lines.axis
    if axis.kind == "row":
        return {}
    among_ids = lines.kind == "feature" and are_features(labels)
    blocks = np.cumsum(axis.describes & ~axis.by_user)[axis.counts]
    sizes = np.bincount(blocks)
    apart = (blocks != sizes.argmax()) & (sizes.max() > 0.7 * len(labels))
    found = {}
    for at in range(len(labels)) if among_ids else np.flatnonzero(apart).tolist():
        if labels[at] and not re.search(r"\d", labels[at]) and not lines.is_id(labels[at]):
            word = "is an ordinary word among IDs" if labels[at].islower() else ""
            found[at] = "stands apart, among columns of text" if apart[at] else word
    return found if len(found) <= _MOST_STRANGERS else {}
