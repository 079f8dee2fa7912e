"""results.h5: the tables of a run, exactly, so that it can be reopened without its counts."""

from pathlib import Path
from typing import Any

import h5py

from ..alignment import Alignment
from ..diagnostics.choice import Choice
from ..model import Ensemble
from ..results import Results
from ..storage import ensemble_file
from ..storage.hdf5_values import read_frame, read_json, write_frame, write_json

RESULTS_FILE = "results.h5"


def write_results(path: Path, results: Results) -> None:
    with ensemble_file.create(path, "results") as file:
        write_json(file, "model_names", list(results.models))
        if results.ensemble is None:
            ensemble_file.write_models(file, enumerate(results.models.values()))
        if results.choice is not None:
            write_choice(file, results.choice)
        tables, alignments = (file.create_group(name, track_order=True) for name in ("tables", "alignments"))
        for name, table in results.tables.items():
            write_frame(tables, name, table)
        for basis, table in results.embeddings.items():
            write_frame(file, f"embeddings/{basis}", table)
        for method, alignment in results.alignments.items():
            group = alignments.create_group(method)
            group.attrs["reg"] = alignment.reg
            write_frame(group, "topics", alignment.topics)
            write_frame(group, "edges", alignment.edges)


def read_results(path: Path, ensemble: Ensemble | None) -> dict[str, Any]:
    """The fields of `Results` that the file holds."""
    with ensemble_file.opened(path, "results") as file:
        fitted = ensemble_file.read_models(file) if ensemble is None else ensemble.values()
        models = dict(zip(read_json(file, "model_names"), fitted, strict=True))
        alignments = {
            method: Alignment(
                models, method, float(group.attrs["reg"]), read_frame(group["topics"]), read_frame(group["edges"])
            )
            for method, group in file["alignments"].items()
        }
        tables = {name: read_frame(group) for name, group in file["tables"].items()}
        embeddings = {basis: read_frame(group) for basis, group in file.get("embeddings", {}).items()}
        choice = read_choice(file) if "choice" in file else None
        return {"alignments": alignments, "tables": tables, "embeddings": embeddings, "choice": choice}


def write_choice(file: h5py.File, choice: Choice) -> None:
    write_json(file, "choice/answer", {name: value for name, value in vars(choice).items() if name != "table"})
    write_frame(file, "choice/table", choice.table)


def read_choice(file: h5py.File) -> Choice:
    return Choice(table=read_frame(file["choice/table"]), **read_json(file, "choice/answer"))
