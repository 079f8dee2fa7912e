"""The tables of programs that count reads in genes: featureCounts, htseq-count, STAR, salmon and their like."""

import numpy as np

from ..._errors import InputError
from ..known_names import HTSEQ, is_summary, names_ids
from ..parsed import Parsed
from ..table.counts import tool_counts
from ..table.grid import ABSENT
from ..table.layout import Axis, Layout, Table, find_layout

STAR = "STAR gene counts"
_STRANDS = ["unstranded", "stranded_first", "stranded_second"]
# Each writes a file for each sample. These are its column of counts, and another that tells the program.
_QUANTIFIERS = {
    "salmon": ("numreads", "effectivelength"),
    "kallisto": ("estcounts", "efflength"),
    "RSEM": ("expectedcount", "effectivelength"),
}


def read_quantifier(table: Table) -> Parsed | None:
    for tool, columns in _QUANTIFIERS.items():
        if table.has(*columns):
            layout = find_layout(table, headed=True)
            layout.columns.declare({table.keys.index(columns[0]): ""}, table.find("length", "geneid"))
            return tool_counts(layout, tool, estimated=True)
    return None


def read_featurecounts(table: Table) -> Parsed | None:
    if table.keys[0] == "status" and table.body.column(0)[:1] == ["Assigned"]:
        raise InputError(f"{table.path.name} is featureCounts' summary, not its counts. Leave out the .summary files.")
    if table.keys[1:6] != ["chr", "start", "end", "strand", "length"]:
        return None
    # Columns of --extraAttributes come between Length and the files.
    is_file = [name.endswith((".bam", ".sam")) for name in table.header]
    first = is_file.index(True) if is_file[-1] and is_file == sorted(is_file) else 6
    layout = find_layout(table, headed=True, labels=0)
    layout.columns.mark_descriptions(np.arange(len(is_file)) < first)
    return tool_counts(layout, "featureCounts")


def read_star(table: Table) -> Parsed | None:
    header, headed = table.header, _STRANDS[0] in table.header
    if not (headed or len(header) == 4) or "N_unmapped" not in table.grid.column(0)[: 5 if headed else 1]:
        return None
    strand = table.request.choose(_STRANDS, _STRANDS[0], "strand", table.path)
    layout = find_layout(table, headed=headed, labels=0)
    layout.columns.declare({header.index(strand) if headed else 1 + _STRANDS.index(strand): ""})
    set_aside_summary(layout, layout.rows)
    return tool_counts(layout, STAR)


def read_idxstats(table: Table) -> Parsed | None:
    """samtools gives each sequence's length, mapped reads and unmapped reads, and ends with "*" for no sequence."""
    if len(table.header) != 4 or not "".join(table.header[1:]).isdigit() or table.grid.column(0)[-1] != "*":
        return None
    layout = find_layout(table, headed=False, labels=0)
    layout.columns.declare({2: ""})
    return tool_counts(layout, "samtools idxstats")


def read_htseq(table: Table) -> Parsed | None:
    """It has no header, and ends with its summary."""
    header = table.header
    if not header[0] or names_ids(header[0]) or not header[-1].isdigit() or not is_summary(table.grid.column(0)[-1]):
        return None
    layout = find_layout(table, headed=False, labels=0)
    set_aside_summary(layout, layout.rows)
    return tool_counts(layout, HTSEQ)


def set_aside_summary(layout: Layout, axis: Axis) -> bool:
    """Set aside htseq-count's and STAR's tallies of reads that went to no gene, and say whether there were any."""
    found = np.array(list(map(is_summary, axis.labels)), dtype=bool)
    if found.any():
        found |= np.array(axis.labels, dtype=object) == "ambiguous"  # as old versions of htseq-count call it
    if found.any() and axis is layout.rows:  # columns of --additional-attr, which may be numbers, are empty there
        is_attribute = layout.columns.counts & (layout.grid.select(found).tally(ABSENT, 0) == found.sum())
        layout.columns.mark_descriptions(is_attribute)
        for at in np.flatnonzero(is_attribute):
            layout.columns.labels[at] = layout.columns.labels[at] or "attribute"
    layout.set_aside(axis, found, "a summary of reads assigned to no feature")
    return bool(found.any())
