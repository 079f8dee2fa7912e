"""Counts in, a finished analysis out."""

import os
from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

import numpy as np
from anndata import AnnData

from .._parallel import serial_blas, thread_count
from ..alignment._align import check_method
from ..counts import CountsLike, as_counts
from ..counts.record import Record
from ..diagnostics._arguments import Column, Columns
from ..diagnostics.flags import Profile
from ..fitting import check_ks
from ..fitting.fit_options import Settings
from ..io.gene_sets import GeneSets
from ..limits import check_threshold, check_whole
from ..model import topic_ids
from ..scverse import embeddings
from . import files, request, stages
from .fits import Fits
from .folder import OutputFolder
from .manifest import Manifest
from .names import Names, topic_names
from .progress import KeptWarnings, stage
from .result import Analysis
from .resuming import SavedFits


@serial_blas()
def analyze(
    counts: CountsLike,
    ks: Iterable[int],
    *,
    subject: Column | None = None,
    time: Column | None = None,
    groups: Columns = (),
    batch: Columns = (),
    adjust: Columns = (),
    independent: bool = False,
    gene_sets: GeneSets | None = None,
    technical_sets: GeneSets | None = None,
    ambient: Profile | None = None,
    threshold: float = 0.1,
    choose_k: bool = True,
    k: int | None = None,
    method: str = "product",
    reg: float = 0.0,
    replicates: int = 1,
    rng: int = 0,
    restarts: int = 4,
    alpha: float | None = None,
    eta: float | None = None,
    max_passes: int = 2000,
    layer: str | None = None,
    estimated: bool = False,
    threads: int | None = None,
    client: Any = None,
    names: Names | None = None,
    title: str = "Topic analysis",
    output: str | os.PathLike[str] | OutputFolder | None = None,
    overwrite: bool = False,
) -> Analysis:
    """Fit each K, suggest one, align the topics by both methods, and examine each topic.

    Every argument is checked before the first fit.

    Parameters
    ----------
    counts : AnnData, DataFrame or array of shape (n_samples, n_features)
        Raw counts. Left unchanged. A UMAP, t-SNE or spatial coordinates in ``obsm`` are kept, to draw memberships on.
    ks : sequence of int
        Numbers of topics, such as ``range(1, 11)``. The suggested K, and ``k``, are fitted too.
    subject, time : str or Series, optional
        Who was sampled, where that was done repeatedly, and when: a column of ``obs``, or a Series indexed by sample.
    groups : str, Series or a list of them
        What to compare the topics' prevalence and memberships between.
    batch : str, Series or a list of them
        Batches that may dominate a topic. By default, the groups with names such as "batch", "run" or "plate".
    adjust, independent
        As in `associate`. Without ``subject`` or ``independent=True``, effects come with no p-values.
    gene_sets : path or dict, optional
        As in `enrich`.
    technical_sets, ambient, threshold
        As in `summarize`.
    choose_k : bool, default True
        Whether to suggest a K. It takes fits of its own, and also gives the held-out likelihood.
    k : int, optional
        The K that gets predictive checks and intervals. By default the suggested K, or else the largest.
    method : {"product", "transport"}, default "product"
        The alignment that the main tables and the figures show.
    reg : float, default 0
        The entropic regularisation of the transport alignment.
    replicates : int, default 1
        The number of independent ensembles. Those after the first have the seeds ``rng + 1`` and on, and are
        summarised in ``tables["replicates"]``.
    rng, restarts, alpha, eta, max_passes, layer, estimated, threads, client
        As in `sweep`.
    names : dict of topic to name, or path, optional
        As in `Analysis.name_topics`.
    title : str
        The report's heading.
    output : path, optional
        A folder to write to, as `Analysis.write` does. Each fit is then saved as it finishes, and the same call
        resumes one that was stopped.
    overwrite : bool, default False
        As in `Analysis.write`.

    Returns
    -------
    Analysis
    """
    with KeptWarnings() as warnings:
        with stage("Checking the counts"):
            found = as_counts(counts, layer=layer, estimated=estimated)
            n_samples = int(np.count_nonzero(found.depths))
            ks = check_ks(check_ks(ks, n_samples) + ([] if k is None else [k]), n_samples)
            request.check_total(ks)
            check_method(method, 0)
            check_method("transport", reg)
            check_whole("replicates", replicates, 1)
            check_threshold(threshold)
            Settings(rng, restarts, alpha, eta, max_passes)
            found, columns = request.with_columns(
                found, {"subject": subject, "time": time}, {"groups": groups, "batch": batch, "adjust": adjust}
            )
            references = request.references(found, gene_sets, technical_sets, ambient)
            named = topic_names(names, (topic for size in [1] * bool(choose_k) + ks for topic in topic_ids(size)))

            options = request.plain({"restarts": restarts, "alpha": alpha, "eta": eta, "max_passes": max_passes})
            design = request.plain(columns | {"independent": bool(independent), "threshold": threshold, "rng": rng})
            plan = {"ks": ks, "choose_k": bool(choose_k), "k": k, "replicates": replicates, "layer": found.layer}
            settings = request.plain(plan | options | design | {"method": method, "reg": reg})
            fits = Fits(found, options, {"threads": thread_count(threads), "client": client})
            placed = embeddings(counts) if isinstance(counts, AnnData) else {}
            inputs = [found.samples, found.features, *references.values(), *placed.values()]
            identity = request.digest(fits.key(rng), settings, *inputs)

        uns = counts.uns if isinstance(counts, AnnData) else {}
        folder = None if output is None else OutputFolder.at(output, overwrite)
        with folder.claimed(identity, files.certain_files(ks)) if folder else nullcontext():
            fits.saved = SavedFits(folder) if folder else None
            analysis = stages.compute(fits, settings, design | references, Record.of(uns), identity)
            analysis.about, analysis.warnings = stages.about(found, str(title), "simulation" in uns), warnings
            analysis.embeddings = placed
            fitted = set(analysis.alignment.topics["topic"])
            analysis.names = {topic: name for topic, name in named.items() if topic in fitted}
            if folder and fits.saved:
                if names is None and (earlier := Manifest.read(folder.path)) and earlier.identity == identity:
                    analysis.names = earlier.results["names"]
                analysis._publish(folder, files.write_models, files.write_views)
                fits.saved.clear()
    return analysis
