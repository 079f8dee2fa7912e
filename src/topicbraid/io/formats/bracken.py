"""Bracken's table for one sample, and that of its ``combine_bracken_outputs.py``."""

import re

from ...labels import column_key
from ..parsed import Parsed
from ..table.counts import tool_counts
from ..table.layout import Table, find_layout


def read_bracken(table: Table) -> Parsed | None:
    numbers = {at: re.sub(r"(?i)[_ ]num$", "", name) for at, name in enumerate(table.header)}
    samples = {at: name for at, name in numbers.items() if name != table.header[at]}
    if table.has("newestreads", "krakenassignedreads"):
        samples = {table.keys.index("newestreads"): ""}
    elif not samples or not {f"{column_key(name)}frac" for name in samples.values()} <= set(table.keys):
        return None
    layout = find_layout(table, headed=True)
    layout.columns.declare(samples, table.find("taxonomyid", "taxonomylvl"))
    return tool_counts(layout, "Bracken")
