"""The tables that a reader can download from the page."""

from dataclasses import dataclass

from ..results import Results
from ..storage.tsv import table_text
from .compression import pack, smallest
from .set_aside import set_aside_counts

MOST_CELLS = 250_000  # in all the tables, to keep the file small enough to send


@dataclass(frozen=True)
class Download:
    n_rows: int
    packed: str  # empty for a table that is in the output folder only


def downloads(results: Results) -> dict[str, Download]:
    """The output folder's tables: ``topics`` always, and as many others as there is room for."""
    tables = results.output_tables()
    if "set_aside" in tables:
        tables["set_aside"] = set_aside_counts(results)
    kept = {"topics"} | smallest({name: table.size for name, table in tables.items()}, MOST_CELLS)
    return {name: Download(len(rows), pack(table_text(rows)) if name in kept else "") for name, rows in tables.items()}
