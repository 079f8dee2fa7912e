"""The table of evidence on each model."""

import pandas as pd

from ..results import Results


def by_model(results: Results) -> pd.DataFrame:
    """``by_k``, with ``n_recurring`` where the topics were tested."""
    # The scores are taken afresh, as a run stored in format 1 gives its last model a coherence of 0.
    table = results.alignment.by_model()
    if (stored := results.tables.get("by_k")) is not None:
        table = table.join(stored.drop(columns=table.columns, errors="ignore"))
    if (replication := results.tables.get("replication")) is not None:
        recurring = replication["recurs"].astype(float).groupby(replication["model"]).sum(min_count=1)
        table["n_recurring"] = table["model"].map(recurring)
    return table
