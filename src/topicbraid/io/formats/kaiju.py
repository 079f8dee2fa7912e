"""The table of ``kaiju2table``, which has a row for each taxon in each input file."""

from pathlib import Path

import numpy as np
import pandas as pd

from ..combine import sample_names
from ..parsed import Parsed, labelled
from ..table.layout import Table
from .long_table import pivot

_COLUMNS = ("file", "percent", "reads", "taxonid", "taxonname")


def read_kaiju(table: Table) -> Parsed | None:
    if not table.has(*_COLUMNS):
        return None
    file, _, reads, taxon_id, taxon_name = map(table.keys.index, _COLUMNS)
    ids, names = (np.array(table.body.column(at), dtype=object) for at in (taxon_id, taxon_name))
    # Names are not unique. Rows such as "unclassified" have no ID.
    columns, labels = pd.factorize(np.where(np.isin(ids, ["NA", ""]), names, ids))
    rows, files = table.body.factorize(file)
    paths = pd.Series(names[np.unique(columns, return_index=True)[1]]).str.rstrip(";")
    features = labelled(labels, {"feature_name": [_lowest(path) for path in paths]})
    if paths.str.contains(";").any():
        # -l gives the chosen ranks, and -p every node of the tree, whose ranks are not known.
        has_ranks = paths[paths.str.contains(";")].str.count(";").nunique() == 1
        features["taxonomy" if has_ranks else "taxon_path"] = paths.where(paths.str.contains(";")).to_numpy()
    samples = labelled(sample_names([Path(name) for name in files], r"[._-]kaiju$"))
    return Parsed("Kaiju", pivot(table, rows, columns, reads), samples, features, "rows")


def _lowest(path: str) -> str:
    return next((name for name in reversed(path.split(";")) if name != "NA"), path)
