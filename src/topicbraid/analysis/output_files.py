"""Write the files of an output folder."""

import re
from pathlib import Path
from typing import Any

from ..results import Results
from ..storage import ensemble_file
from ..storage.tsv import matrix_pieces, table_pieces, write_pieces
from .progress import stage
from .results_file import RESULTS_FILE, write_results

REPORT_FILE = "report.html"
ANNOTATED_FILE = "annotated.h5ad"


def certain_files(models: list[Any]) -> list[str]:
    """Files that every run of these models writes, so that a clash with them can be refused before it starts."""
    tables = ["topics", "edges", "by_k", "top_features", "prevalence_curve", "samples", "intervals"]
    tables += ["checks", "checks_by_k", "findings"]
    tables += [f"{stem}_{part}" for stem in _stems(models) for part in ("memberships", "topics")]
    others = [REPORT_FILE, ensemble_file.ENSEMBLE_FILE, RESULTS_FILE, "figures/alignment.svg", "figures/alignment.png"]
    return others + [f"{stem}.tsv" for stem in tables]


def write_all(folder: Path, results: Results) -> None:
    write_views(folder, results, with_models=True)


def _write_models(folder: Path, results: Results) -> None:
    """What does not change when a run is drawn again."""
    with stage("Saving the models"):
        if results.ensemble is not None:
            ensemble_file.save(results.ensemble, folder / ensemble_file.ENSEMBLE_FILE)
        write_results(folder / RESULTS_FILE, results)
        (folder / "models").mkdir()
        for stem, model in zip(_stems(list(results.models)), results.models.values(), strict=True):
            write_pieces(folder / f"{stem}_memberships.tsv", matrix_pieces(model.memberships, "sample"))
            if model.topics is not None:
                # Features go in rows, as a spreadsheet has too few columns for them.
                write_pieces(folder / f"{stem}_topics.tsv", matrix_pieces(model.topics.T, "feature"))


def write_views(folder: Path, results: Results, with_models: bool = False) -> None:
    """The tables, the figures and the report."""
    from ..plot.figure_files import figure_files

    figures = figure_files(results)  # first, so that a second process can draw while the rest is written
    if with_models:
        _write_models(folder, results)
    with stage("Writing the tables"):
        for stem, table in results.output_tables().items():
            write_pieces(folder / f"{stem}.tsv", table_pieces(table))
    with stage("Preparing the report"):
        from ..report import prepare_report

        render = prepare_report(results)
    with stage("Drawing the figures"):
        (folder / "figures").mkdir()
        drawings = {}
        for name, contents in figures:
            (folder / "figures" / name).write_bytes(contents)
            if name.endswith(".svg"):
                drawings[name.removesuffix(".svg")] = contents.decode()
    with stage("Writing the report"):
        (folder / REPORT_FILE).write_text(render(drawings), "utf-8")


def _stems(models: list[Any]) -> list[str]:
    """Another tool's models may have any names, so theirs are numbered and made safe."""
    return [
        f"models/k{name}" if isinstance(name, int) else f"models/{number}_" + re.sub(r"[^\w-]", "_", str(name))[:60]
        for number, name in enumerate(models, 1)
    ]
