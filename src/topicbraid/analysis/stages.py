"""The stages of an analysis, once its arguments are checked."""

from typing import Any

import numpy as np
import pandas as pd

from .._parallel import map_threads
from ..alignment import Alignment, align, align_replicates
from ..counts import Counts
from ..counts.record import Record
from ..diagnostics.choice import Choice
from ..diagnostics.examination import examine
from ..fitting import log_likelihood
from ..model import Ensemble
from . import request
from .fits import Fits, warn_about
from .progress import stage
from .result import Analysis


def compute(fits: Fits, settings: dict[str, Any], questions: dict[str, Any], record: Record, identity: str) -> Analysis:
    """``questions`` are the arguments of `examine`, and ``record`` holds the notes made so far."""
    counts, threads = fits.counts, fits.resources["threads"]
    ks, rng, method = settings["ks"], settings["rng"], settings["method"]
    with stage("Fitting"):
        ensemble = fits.ensemble(ks, rng)
    choice = None
    if settings["choose_k"]:
        with stage("Choosing K"):
            choice = fits.choice(ks, rng, settings["subject"])
            if choice.k not in ensemble:
                ensemble = Ensemble([*ensemble.values(), *fits.ensemble([choice.k], rng).values()])
                record.note(f"K={choice.k} was not in the list, and was fitted because it is the suggested K.")
    warn_about(ensemble)
    k = settings["k"] or (choice.k if choice else ensemble.ks[-1])
    if choice is None and settings["k"] is None and len(ensemble) > 1:
        record.note(f"No K was suggested or named, so the largest, K={k}, was examined in depth.")
    record.set_aside("sample", ensemble[k].dropped_samples, "no counts")

    with stage("Aligning"):
        regs = {"product": 0, "transport": settings["reg"]}
        alignments = {name: align(ensemble, method=name, reg=reg) for name, reg in regs.items()}
    with stage("Scoring each K"):
        tables = {"by_k": _by_k(alignments[method], choice, ensemble[k].match(counts), threads)}
    if settings["replicates"] > 1:
        with stage("Fitting the replicates"):
            others = [fits.ensemble(ensemble.ks, seed) for seed in range(rng + 1, rng + settings["replicates"])]
            tables["replicates"] = align_replicates([ensemble, *others], method=method, reg=regs[method])
    with stage("Examining the topics"):
        tables |= examine(ensemble, counts, k=k, threads=threads, **questions)
    for table in tables.values():
        record.notes += table.attrs.pop("notes", [])
    kept = record.as_dict()
    if record.aside:
        tables["set_aside"] = kept["set_aside"]
    used = {name: len(questions[name] or ()) for name in ("gene_sets", "technical_sets")}
    return Analysis(
        ensemble=ensemble,
        alignments=alignments,
        method=method,
        choice=choice,
        k=k,
        tables=tables,
        settings=settings | used | {"ambient": questions["ambient"] is not None, "versions": request.versions()},
        notes=kept["notes"],
        identity=identity,
        fit_key=fits.key(rng),
    )


def _by_k(alignment: Alignment, choice: Choice | None, counts: Counts, threads: int) -> pd.DataFrame:
    """The evidence on each K, side by side."""
    table = alignment.by_model().assign(method=alignment.method)
    models = alignment.models.values()
    table["train_log_likelihood"] = list(map_threads(lambda model: log_likelihood(model, counts), models, threads))
    if choice is not None:
        table = table.merge(choice.table, on="k", how="left").assign(suggested=table["k"] == choice.k)
        table.loc[table["k"] == 1, table.columns.str.startswith("agreement")] = 1.0  # by definition
    return table.assign(converged=[model.converged for model in models])


def about(counts: Counts, title: str, simulated: bool) -> dict[str, Any]:
    depths = counts.depths[counts.depths > 0]
    sizes = {"n_samples": len(depths), "n_features": counts.shape[1], "total_count": round(depths.sum())}
    return {"title": title, **sizes, "median_depth": float(np.median(depths)), "simulated": simulated}
