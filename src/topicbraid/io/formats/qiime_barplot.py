"""The CSV that QIIME 2's taxa bar plot exports: a column for each lineage, and then the sample metadata."""

from ...features.taxonomy import is_lineage
from ..known_names import is_remainder
from ..parsed import Parsed
from ..table.counts import tool_counts
from ..table.layout import Table, find_layout


def read_barplot(table: Table) -> Parsed | None:
    corner, *names = table.header
    if corner != "index" or not any(map(is_lineage, names)):
        return None
    is_taxon = [";" in name or is_lineage(name) or is_remainder(name) for name in names]
    n_taxa = sum(is_taxon)
    if not all(is_taxon[:n_taxa]):
        return None
    layout = find_layout(table, headed=True, labels=0)
    layout.columns.declare(dict(enumerate(names[:n_taxa], 1)), range(n_taxa + 1, len(names) + 1))
    return tool_counts(layout, "QIIME 2 bar plot", "rows")
