"""CosMx's ``exprMat_file.csv``. Cells are numbered within each field of view, and cell 0 is the space between them."""

import re

from ..._errors import InputError
from ..parsed import Parsed
from ..table.counts import tool_counts
from ..table.layout import Table, find_layout

_CONTROL = re.compile(r"(?:NegPrb|Negative|SystemControl|FalseCode)\d+")


def read_cosmx(table: Table) -> Parsed | None:
    header = table.header
    if "fov" not in header or "cell_ID" not in header:
        return None
    if table.find("xglobalpx", "centerxglobalpx", "xlocalpx", "centerxlocalpx"):
        raise InputError(f"{table.path.name} holds CosMx positions, not counts. Give the exprMat_file.csv beside it.")
    fields, cells = (table.body.column(header.index(name)) for name in ("fov", "cell_ID"))
    made = [f"{cell}_{field}" for cell, field in zip(cells, fields, strict=True)]
    layout = find_layout(table, headed=True, labels=header.index("cell") if "cell" in header else made)
    layout.columns.mark_descriptions([name in ("fov", "cell_ID") for name in header])
    layout.columns.counts &= [bool(name) for name in header]  # row numbers
    layout.set_aside(layout.rows, [cell == "0" for cell in cells], "transcripts outside any cell")
    layout.set_aside(layout.columns, [bool(_CONTROL.fullmatch(name)) for name in header], "control probes")
    return tool_counts(layout, "CosMx", "rows")
