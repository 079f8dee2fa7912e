"""Emu's table for one sample, and those of ``emu combine-outputs``, in which a blank is 0."""

from dataclasses import replace

from ..._errors import InputError
from ..combine import sample_names
from ..parsed import Parsed
from ..table.counts import tool_counts
from ..table.layout import Table, find_layout

_TAXA = ("tax_id", "species", "genus", "family", "order", "class", "phylum", "clade", "superkingdom", "kingdom")
_OTHERS = ("domain", "subspecies", "species subgroup", "species group", "lineage")
_REMEDY = "Run emu abundance with --keep-counts, and emu combine-outputs with --counts."


def read_emu(table: Table) -> Parsed | None:
    header = table.header
    taxa = [at for at, name in enumerate(header) if name in _TAXA + _OTHERS]
    is_combined = table.path.name.startswith("emu-combined-") or _has_ranks_from_the_lowest(header)
    if taxa[:1] != [0] or not (is_combined or "estimated counts" in header or header[:2] == ["tax_id", "abundance"]):
        return None
    if "estimated counts" in header:
        samples = {header.index("estimated counts"): sample_names([table.path], r"_rel(?:-abundance.*)?$")[0]}
    elif "abundance" in header:
        raise InputError(f"{table.path.name} holds Emu's relative abundances, not counts. {_REMEDY}")
    else:
        samples = {at: name for at, name in enumerate(header) if at not in taxa}
    lineages = zip(*(table.body.column(at) for at in taxa), strict=True)
    layout = find_layout(table, headed=True, labels=[_label(lineage) for lineage in lineages])
    layout.columns.declare(samples, taxa[header[0] == "tax_id" :])
    parsed = tool_counts(layout, "Emu", estimated=True, blank_is_zero=True)
    features = parsed.features.dropna(axis=1, how="all")
    return replace(parsed, features=features, estimated=bool(parsed.matrix.sum(axis=1).max() > 1.01), remedy=_REMEDY)


def _has_ranks_from_the_lowest(header: list[str]) -> bool:
    first = _TAXA.index(header[0]) if header[0] in _TAXA else len(_TAXA)
    wanted = list(_TAXA[first : _TAXA.index("clade")])
    return len(wanted) > 0 and header[: len(wanted)] == wanted and "superkingdom" in header


def _label(lineage: tuple[str, ...]) -> str:
    known = next(filter(None, lineage), "")
    return lineage[0] or (f"unclassified {known}" if known else "unassigned")
