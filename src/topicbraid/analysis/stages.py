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
from ..fitting import log_likelihood, warn_about_fits
from ..model import Ensemble
from .analysis import Analysis
from .plan import Plan, versions
from .progress import stage
from .resuming import Fits


def compute(fits: Fits, plan: Plan, record: Record, identity: str) -> Analysis:
    """Fit, choose K, align and examine. ``record`` holds the notes made so far."""
    counts, threads = fits.counts, fits.threads
    ks, rng, method = plan.ks, plan.fitting.rng, plan.method
    with stage("Fitting"):
        ensemble = fits.ensemble(ks)
    choice = None
    if plan.choose_k:
        with stage("Choosing K"):
            choice = fits.choice(ks, plan.design.subject)
            if choice.k not in ensemble:
                ensemble = Ensemble([*ensemble.values(), *fits.ensemble([choice.k]).values()])
                record.note(f"K={choice.k} was not in the list, and was fitted because it is the suggested K.")
    warn_about_fits(ensemble)
    k = plan.k or (choice.k if choice else ensemble.ks[-1])
    if choice is None and plan.k is None and len(ensemble) > 1:
        record.note(f"No K was suggested or named, so the largest, K={k}, was examined in depth.")
    record.set_aside("sample", ensemble[k].dropped_samples, "no counts")

    with stage("Aligning"):
        regs = {"product": 0, "transport": plan.reg}
        alignments = {name: align(ensemble, method=name, reg=reg) for name, reg in regs.items()}
    with stage("Scoring each K"):
        tables = {"by_k": _by_k(alignments[method], choice, ensemble[k].match(counts), threads)}
    if plan.replicates > 1:
        with stage("Fitting the replicates"):
            others = [fits.with_seed(seed).ensemble(ensemble.ks) for seed in range(rng + 1, rng + plan.replicates)]
            tables["replicates"] = align_replicates([ensemble, *others], method=method, reg=regs[method])
    with stage("Examining the topics"):
        tables |= examine(ensemble, counts, k, plan.design, plan.references, rng, threads)
    for table in tables.values():
        record.notes += table.attrs.pop("notes", [])
    kept = record.as_dict()
    if record.aside:
        tables["set_aside"] = kept["set_aside"]
    return Analysis(
        ensemble=ensemble,
        alignments=alignments,
        method=method,
        choice=choice,
        k=k,
        tables=tables,
        settings=plan.settings() | {"layer": counts.layer, "versions": versions()},
        notes=kept["notes"],
        identity=identity,
        fit_key=fits.key,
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
