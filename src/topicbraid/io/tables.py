"""Small tables, such as metadata, as text cells."""

import pandas as pd

from .files import PathLike, existing, reading
from .table.rows import clean_all, full_rows, open_sheet


def read_table(path: PathLike) -> pd.DataFrame:
    """Read a table as people save them: any usual separator, gzipped, .xlsx, .rds, with a title or empty rows.

    Every cell is text, and an empty one is ``""``. The header gives the columns, and the name of a blank or absent
    corner is ``""``. ``attrs`` holds the ``separator`` and ``notes`` on what was skipped.
    """
    path = existing(path)
    with reading(path):
        sheet = open_sheet(path)
        rows = [clean_all(cells) for _, cells in full_rows(sheet, path)]
    table = pd.DataFrame(rows, columns=pd.Index(sheet.header, dtype=object), dtype=object)
    table = table.loc[:, (table.columns != "") | (table != "").any().to_numpy()]
    table.attrs = {"separator": sheet.separator, "notes": sheet.notes}
    return table
