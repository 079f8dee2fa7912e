"""Counts in, a finished analysis out."""

import os
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._parallel import serial_blas, thread_count
from ..counts import CountsLike
from ..counts.embeddings import embeddings
from ..counts.study import Study
from ..diagnostics._arguments import Column, Columns
from ..diagnostics.design import References, read_references, study_design
from ..diagnostics.flags import Profile
from ..fitting import FitOptions, check_batches, check_ks, with_batches
from ..fitting.batches import BatchColumns
from ..io.gene_sets import GeneSets
from ..model import TopicModel, topic_ids
from . import output_files, stages
from .analysis import Analysis
from .folder import OutputFolder, input_keys
from .names import Names, topic_names
from .plan import DEFAULT_K, Plan, digest
from .progress import KeptWarnings, stage
from .resuming import Fits
from .saved_models import run_files, saved_model


@serial_blas()
def analyze(
    counts: CountsLike | Study,
    ks: Iterable[int] | None = None,
    *,
    subject: Column | None = None,
    time: Column | None = None,
    groups: Columns = (),
    batch: Columns = (),
    adjust: Columns = (),
    independent: bool = False,
    within: Column | None = None,
    reference: Mapping[str, object] | None = None,
    gene_sets: GeneSets | None = None,
    technical_sets: GeneSets | None = None,
    ambient: Profile | None = None,
    profiles: TopicModel | pd.DataFrame | str | os.PathLike[str] | None = None,
    threshold: float = References.threshold,
    choose_k: bool = True,
    k: int | None = None,
    method: str = "product",
    reg: float = 0.0,
    replicates: int = 1,
    rng: int = FitOptions.rng,
    restarts: int = FitOptions.restarts,
    alpha: float | None = None,
    eta: float | None = None,
    max_passes: int = FitOptions.max_passes,
    depth_cap: float | None = FitOptions.depth_cap,
    balance: bool = FitOptions.balance,
    correct: BatchColumns = None,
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
    ks : sequence of int, optional
        Numbers of topics, such as ``range(1, 11)``. The suggested K, and ``k``, are fitted too. By default 1 to 10,
        and then five more at a time, up to 30, while the suggestion is the largest K tried.
    subject, time : str or Series, optional
        Who was sampled, where that was done repeatedly, and when: a column of ``obs``, or a Series indexed by sample.
    groups : str, Series or a list of them
        What to compare the topics' prevalence and memberships between.
    batch : str, Series or a list of them
        Batches that may dominate a topic. By default, the groups with names such as "batch", "run" or "plate".
    adjust, independent
        As in `associate`. Without ``subject`` or ``independent=True``, effects come with no p-values.
    within : str or Series, optional
        Strata, such as cell types or cohorts. The groups are also compared inside each.
    reference : dict of group to level, optional
        The level that a group's other levels are compared with, such as ``{"diagnosis": "HC"}``.
    gene_sets : path or dict, optional
        As in `enrich`.
    technical_sets, ambient, threshold
        As in `summarize`.
    profiles : TopicModel, DataFrame or path, optional
        Topics or profiles from elsewhere, to `match` each topic with: a model, a table, or a run's folder.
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
    rng, restarts, alpha, eta, max_passes, depth_cap, balance, correct, layer, estimated, threads, client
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
            study = Study.of(counts, layer, estimated, threads)
            found, record = study.counts, study.record
            n_samples = int(np.count_nonzero(found.depths))
            found, design = study_design(
                found,
                subject=subject,
                time=time,
                groups=groups,
                batch=batch,
                adjust=adjust,
                independent=independent,
                within=within,
                reference=reference,
            )
            found, corrected = with_batches(found, correct)
            check_batches(found, corrected)
            inputs = input_keys(gene_sets, technical_sets, names)
            if isinstance(profiles, str | os.PathLike):
                inputs += input_keys(run_files(Path(profiles)))
                remedy = "Name the run's folder, or one model's table, such as models/k5_topics.tsv."
                profiles = saved_model(Path(profiles), None, found.features, remedy)
            listed = check_ks(range(1, min(DEFAULT_K, n_samples) + 1) if ks is None else ks, n_samples)
            plan = Plan(
                ks=listed if k is None else check_ks([*listed, k], n_samples),
                may_extend=ks is None and bool(choose_k),
                choose_k=bool(choose_k),
                k=k,
                replicates=replicates,
                method=method,
                reg=reg,
                fitting=FitOptions(
                    rng=rng,
                    restarts=restarts,
                    alpha=alpha,
                    eta=eta,
                    max_passes=max_passes,
                    depth_cap=depth_cap,
                    balance=balance,
                    correct=corrected,
                ),
                design=design,
                references=read_references(
                    found,
                    gene_sets=gene_sets,
                    technical_sets=technical_sets,
                    ambient=ambient,
                    threshold=threshold,
                    profiles=profiles,
                ),
            )
            named = topic_names(names, (topic for size in plan.possible_ks for topic in topic_ids(size)))
            placed = embeddings(study.obsm, found.samples.index)
            record.inputs += inputs
            folder = None if output is None else OutputFolder.at(output, overwrite, record.inputs)
            fits = Fits(found, plan.fitting, thread_count(threads), client, folder)
            tables = [found.samples, found.features, *vars(plan.references).values(), *placed.values()]
            identity = digest(fits.key, plan.settings(), *tables)

        with folder.claimed(identity, output_files.certain_files(plan.ks)) if folder else nullcontext():
            analysis = stages.compute(fits, plan, record, identity)
            analysis.about, analysis.warnings = stages.about(found, str(title), "simulation" in study.uns), warnings
            analysis.embeddings = placed
            fitted = set(analysis.alignment.topics["topic"])
            analysis.names = {topic: name for topic, name in named.items() if topic in fitted}
            analysis.is_named = names is not None
            if folder:
                analysis._publish(folder, output_files.write_all)
                fits.clear()
    return analysis
