"""Bracken's table for one sample, and that of its ``combine_bracken_outputs.py``."""

from ..parsed import Parsed
from ..table.counts import tool_counts
from ..table.layout import Table, find_layout


def read_bracken(table: Table) -> Parsed | None:
    header = set(table.header)
    samples = {at: name.removesuffix("_num") for at, name in enumerate(table.header) if name.endswith("_num")}
    if table.has("newestreads", "krakenassignedreads"):
        samples = {table.keys.index("newestreads"): ""}
    elif not samples or any(f"{name}_frac" not in header for name in samples.values()):
        return None
    layout = find_layout(table, headed=True)
    layout.columns.declare(samples, table.find("taxonomyid", "taxonomylvl"))
    return tool_counts(layout, "Bracken")
