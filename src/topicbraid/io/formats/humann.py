"""HUMAnN's gene families and pathways, single or joined. Each is listed whole, and again for each species."""

import re
from dataclasses import replace

import numpy as np

from ..._errors import InputError
from ..parsed import Parsed
from ..table.counts import tool_counts
from ..table.layout import Table, find_layout

_CORNER = re.compile(r"x?(?:genefamily|pathway|reaction)(?:humann.*)?")
_UNASSIGNED = ("UNMAPPED", "READS_UNMAPPED", "UNINTEGRATED", "UNGROUPED")


def read_humann(table: Table) -> Parsed | None:
    if not _CORNER.fullmatch(table.keys[0]):
        return None
    functions = [label.partition("|")[0] for label in table.body.column(0)]
    is_unassigned = np.isin(np.array(functions, dtype=object), _UNASSIGNED)
    if not (table.header[0].startswith("#") or is_unassigned.any()):
        return None
    if all("_Coverage" in name for name in table.header[1:]):
        raise InputError(f"{table.path.name} holds HUMAnN's pathway coverage, not counts. Give the gene families.")
    layout, record = find_layout(table, headed=True, labels=0), table.request.record
    labels = set(layout.rows.labels)
    is_stratum = np.array(
        [ours != whole and whole in labels for ours, whole in zip(layout.rows.labels, functions, strict=True)]
    )
    layout.rows.counts &= ~is_stratum
    if is_stratum.any():
        record.note("HUMAnN's rows for single species were skipped, as the community's rows include them.")
    layout.set_aside(layout.rows, is_unassigned, "reads assigned to no function")
    layout.columns.labels = [re.sub(r"_Abundance(?:[-.]\w+)*$", "", name) for name in layout.columns.labels]
    parsed = tool_counts(layout, "HUMAnN", estimated=True)
    is_normalised = any(re.search(r"[-. ](?:CPMs?|RELAB)$", name) for name in table.header)
    if is_normalised or parsed.matrix.sum(axis=1).max() <= 1.01:
        return replace(parsed, estimated=False, remedy="Give HUMAnN's table in RPKs or counts, not normalised.")
    if (parsed.matrix.data % 1).any():
        record.warn("HUMAnN's abundances are reads per kilobase. Taken as counts, they give only rough intervals.")
    return parsed
