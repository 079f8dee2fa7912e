"""The abundance tables of EPI2ME's wf-16s and wf-metagenomics: lineages, a column for each sample, and a total."""

from dataclasses import replace

from ..parsed import Parsed
from ..table.counts import tool_counts
from ..table.layout import Table, find_layout


def read_epi2me(table: Table) -> Parsed | None:
    if table.header[0] != "tax" or not all(";" in lineage for lineage in table.body.column(0)):
        return None
    parsed = tool_counts(find_layout(table, headed=True, labels=0), "EPI2ME")
    return replace(parsed, features=parsed.features.assign(taxonomy=parsed.features.index))
