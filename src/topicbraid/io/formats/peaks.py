"""Counts in genomic intervals, as bedtools multicov, deepTools and DiffBind write them."""

import re

from ..known_names import names_ids
from ..parsed import Parsed
from ..table.counts import tool_counts
from ..table.layout import Table, find_layout

_CHROMOSOME = ("chr", "chrom", "chromosome", "seqname", "seqnames", "contig")
_BED = ("chr", "start", "end", "name", "score", "strand")


def read_peaks(table: Table) -> Parsed | None:
    header, keys = table.header, [key.removeprefix("chrom") if key not in _CHROMOSOME else "chr" for key in table.keys]
    if re.fullmatch(r"chr\w+ \d+ \d+", " ".join(header[:3])) and len(header) > 3 and not _is_per_chromosome(table):
        n_fields = 6 if header[5:6] in (["+"], ["-"], ["."]) else 3
        keys, headed, first = [*_BED[:n_fields], *[""] * (len(header) - n_fields)], False, 0
    elif starts := [at for at in range(3) if keys[at : at + 3] in (["chr", "start", "end"], ["chr", "start", "stop"])]:
        headed, first = True, starts[0]
    else:
        return None
    rows = table.body if headed else table.grid
    ids = [at for at, name in enumerate(header[: first + 8]) if headed and (names_ids(name) or at < first)]
    ids = [at for at in ids if not all(map(str.isdigit, cells := rows.column(at))) and len(set(cells)) == len(cells)]
    made = list(map("{}:{}-{}".format, *(rows.column(first + at) for at in range(3))))
    layout = find_layout(table, headed=headed, labels=ids[0] if ids else made)
    described = (*_BED, "stop", "width", "length")
    layout.columns.mark_descriptions([at < first or key in described or names_ids(key) for at, key in enumerate(keys)])
    if not headed:
        layout.columns.labels = keys
    return tool_counts(layout, "peak table")


def _is_per_chromosome(table: Table) -> bool:
    """Whether the second and third columns are not the starts and ends of intervals."""
    spans = zip(table.grid.column(1), table.grid.column(2), strict=True)
    return not all(start.isdigit() and end.isdigit() and int(start) < int(end) for start, end in spans)
