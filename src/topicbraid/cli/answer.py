"""What a command prints when it is done: the answer, and where things are."""

from pathlib import Path

import pandas as pd
from rich import box
from rich.table import Table

from ..results import Results
from .terminal import plain_console

_BY_K = {
    "model": "Model",
    "agreement": "Agreement",
    "n_paths": "Paths",
    "min_coherence": "Lowest\ncoherence",
    "min_refinement": "Lowest\nrefinement",
    "heldout_log_likelihood": "Held-out\nlog-likelihood",
}
_BY_TOPIC = {
    "topic": "Topic",
    "name": "Name",
    "share": "Share",
    "replication": "Replication",
    "recurs": "Recurs",
    "label_features": "Features",
    "flags": "Flags",
}


def print_answer(results: Results) -> None:
    console, about = plain_console(), results.about
    width = "" if about["n_features"] is None else f" and {about['n_features']:,} features"
    console.print(f"{about['title']}: {about['n_samples']:,} samples{width}, aligned by {results.method}")
    for sentence in results.notes if results.ensemble is None else results.cautions:  # of align, the files used
        console.print(sentence)
    console.print(_table(results.tables["by_k"], _BY_K | ({} if results.ensemble is None else {"model": "K"})))
    if results.choice is not None:
        console.print(f"Suggested K: {results.choice.k}", style="bold")
        for note in [results.choice.headline, *results.choice.notes]:
            console.print(f"  {note}")
    if results.ensemble is not None:
        topics = results.topics
        console.print(_table(topics[topics["model"] == results.k], _BY_TOPIC))
    if "findings" in results.tables:
        for row in results.tables["findings"].query("leading").itertuples():
            console.print(f"{row.rank}. {row.finding} {row.advice}")


def print_places(folder: Path) -> None:
    places = {
        "Report": ["report.html"],
        "Tables": ["topics.tsv", "edges.tsv", "by_k.tsv"],
        "Figures": ["figures"],
        "Models": ["models", "ensemble.h5", "annotated.h5ad"],
    }
    for heading, names in places.items():
        paths = [str(folder / name) for name in names if (folder / name).exists()]
        plain_console().print(f"{heading + ':':<9}{'  '.join(paths)}")


def _table(frame: pd.DataFrame, headings: dict[str, str]) -> Table:
    shown = frame[[name for name in headings if name in frame]]
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for name, column in shown.items():
        table.add_column(headings[name], justify="right" if column.dtype.kind in "if" else "left", overflow="fold")
    for row in shown.itertuples(index=False):
        table.add_row(*map(_cell, row))
    return table


def _cell(value: object) -> str:
    if pd.isna(value):
        return ""
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    return f"{value:.3f}" if isinstance(value, float) else str(value)
