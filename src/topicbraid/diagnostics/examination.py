"""Every diagnostic that applies to an ensemble, as plain tables."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._parallel import stop_if_cancelled
from ..counts import CountsLike
from ..features.display_names import feature_labels
from ..model import Ensemble, TopicModel
from ._arguments import matched
from .default_checks import run_checks
from .design import Design, References
from .deviance import deviance_table
from .enrichment import SetCollection
from .findings import findings
from .flags import gather
from .group_tables import StudyColumns, unless_inapplicable
from .intervals import Errors, membership_errors
from .markers import markers
from .match import match
from .prevalence import prevalence_curve, prevalence_table
from .stacking import stack_by_model
from .summary import Evidence, few_samples_flag, summary_table
from .top_features import highest, overall_frequencies
from .topic_labels import Labeller, Leading

N_FEATURES = 15
N_GENE_SETS = 10
INTERVAL_LEVEL = 0.9
MOST_SAMPLES = 20_000  # that get intervals, and that the markers rest on
MOST_NONZEROS = 50_000_000  # above this, only the K examined gets a pass over the counts

Pieces = dict[str, list[tuple[Any, pd.DataFrame]]]  # for each table, its part for each model


def examine(
    ensemble: Ensemble,
    counts: CountsLike,
    k: int,
    design: Design,
    references: References,
    rng: int = 0,
    threads: int | None = None,
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """The tables of the default diagnostics, and a note for each subsample or cut made in them.

    docs/output.md lists the tables. The costly ones are for ``k`` alone, and one that does not apply is absent.
    """
    chosen, found = matched(ensemble[k], counts)
    study, threshold = StudyColumns(chosen.samples, design, chosen.corrected), references.threshold
    technical_sets, ambient = references.technical_sets, references.ambient
    screen = gather(chosen, found.frequencies, found.depths, study.subjects, study.batches, technical_sets, ambient)
    labeller, collection = Labeller(chosen, found), None
    if references.gene_sets is not None:
        with unless_inapplicable("Enrichment"):
            collection = SetCollection.match(chosen.features, found.frequencies, references.gene_sets)
    effects, overall = study.compare(ensemble, rng)

    pieces: Pieces = defaultdict(list)
    notes: list[str] = []
    described: dict[int, Leading] = {}
    large = found.nonzeros.sum() > MOST_NONZEROS
    if large and len(ensemble) > 1:
        notes.append(f"As the data are large, prevalence has intervals only at K={k}.")
    for size, model in ensemble.items():
        stop_if_cancelled()
        errors = membership_errors(model, found, threads, with_deviances=size == k) if size == k or not large else None
        leading = described[size] = labeller.describe(model, N_FEATURES)
        enrichment = None if collection is None else collection.test(model, best=N_GENE_SETS)
        evidence = Evidence(errors, leading, enrichment, effects[size], overall[size])
        parts = {
            "summary": [summary_table(model, screen, threshold, evidence)],
            "top_features": [leading.features],
            "prevalence_curve": [prevalence_curve(model)],
            "prevalence": [_by_group(model, errors, threshold, values) for values in study.groupings],
            "enrichment": [] if enrichment is None else [enrichment],
            "associations": effects[size],
            "omnibus": overall[size],
            "matches": [] if references.profiles is None or size == 1 else [match(model, references.profiles)],
        }
        if size == k and errors is not None:
            parts["samples"] = [deviance_table(model, found.depths, errors.deviances)]
            parts["intervals"] = [_intervals(model, errors, rng, notes)]
            parts["transitions"] = study.transitions(model)
        if size == k and k > 1:
            with unless_inapplicable("The table of markers"):
                table = markers(
                    model, found, subject=study.subjects, max_samples=MOST_SAMPLES, rng=rng, threads=threads
                )
                notes += table.attrs.pop("notes")
                parts["markers"] = [table]
        for name, own in parts.items():
            pieces[name] += [(size, part) for part in own]

    checks, check_notes = run_checks(ensemble, found, k, screen.sets, study.groupings, study.batches, rng, threads)
    tables = _stacked(pieces) | checks
    flags = [*screen.apply(chosen)[1], few_samples_flag(described[k])]
    tables["findings"] = stack_by_model([(k, findings(chosen, flags, tables))])
    if chosen.batch_effects is not None:
        tables["batch_effects"] = _most_shifted(chosen, chosen.batch_effects, found.frequencies)
    return tables, notes + check_notes


def examine_without_counts(models: Mapping[Any, TopicModel]) -> dict[str, pd.DataFrame]:
    """Those tables of `examine` that need only the models: ``summary``, ``top_features`` and ``prevalence_curve``."""
    pieces: Pieces = defaultdict(list)
    for name, model in models.items():
        overall = leading = None
        if model.topics is not None:
            overall, leading = overall_frequencies(model, None), Labeller(model).describe(model, N_FEATURES)
            pieces["top_features"].append((name, leading.features))
        screen = gather(model, overall, None, None, [], None, None)
        pieces["summary"].append((name, summary_table(model, screen, References.threshold, Evidence(None, leading))))
        pieces["prevalence_curve"].append((name, prevalence_curve(model)))
    return _stacked(pieces)


def _most_shifted(model: TopicModel, effects: pd.DataFrame, frequencies: np.ndarray) -> pd.DataFrame:
    """Each batch's most shifted features, ranked by their part in the divergence so that rare ones come last."""
    logs = effects.to_numpy()
    scores = frequencies * np.expm1(np.log(2) * logs) * logs
    chosen = [highest(np.where(row > 0, row, -np.inf), N_FEATURES) for row in scores]
    batches, features = np.repeat(np.arange(len(logs)), [len(own) for own in chosen]), np.concatenate(chosen)
    return pd.DataFrame(
        {
            "batch": effects.index[batches],
            "feature": effects.columns[features],
            "label": feature_labels(model.features).to_numpy()[features],
            "log2_factor": logs[batches, features],
        }
    )


def _by_group(model: TopicModel, errors: Errors | None, threshold: float, values: pd.Series) -> pd.DataFrame:
    table = prevalence_table(model, errors, threshold, values)
    table.insert(1, "by", str(values.name))
    return table


def _intervals(model: TopicModel, errors: Errors, rng: int, notes: list[str]) -> pd.DataFrame:
    n_samples = len(model.memberships)
    rows = np.sort(np.random.default_rng(rng).permutation(n_samples)[:MOST_SAMPLES])
    if n_samples > MOST_SAMPLES:
        notes.append(f"Membership intervals are listed for a random {MOST_SAMPLES:,} of {n_samples:,} samples.")
    memberships = model.memberships.to_numpy()[rows]
    low, high = errors.ends(model, INTERVAL_LEVEL, rows)
    return pd.DataFrame(
        {
            "sample": model.memberships.index[rows].repeat(model.k),
            "topic": np.tile(model.memberships.columns, len(rows)),
            "membership": memberships.ravel(),
            "low": low.ravel(),
            "high": high.ravel(),
        }
    )


def _stacked(pieces: Pieces) -> dict[str, pd.DataFrame]:
    return {name: stack_by_model(parts) for name, parts in pieces.items() if parts}
