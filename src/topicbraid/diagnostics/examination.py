"""Every diagnostic that applies to an ensemble, as plain tables, at a cost below that of fitting it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from .._errors import InputError, warn
from .._parallel import stop_if_cancelled
from ..columns.kinds import is_batch_name, is_numeric, is_quantity
from ..counts import CountsLike
from ..features.taxonomy import feature_labels
from ..model import Ensemble, TopicModel
from ._arguments import Column, Columns, columns, matched
from .association import associations
from .default_checks import default_checks
from .design import Design, References
from .deviance import deviance
from .enrichment import SetCollection
from .flags import gather
from .intervals import Errors, membership_errors
from .prevalence import prevalence_curve, prevalence_table
from .summary import Evidence, leading_features, summary_table
from .top_features import overall_frequencies

N_FEATURES = 15
N_GENE_SETS = 10
INTERVAL_LEVEL = 0.9
MOST_GROUPS = 200  # levels that get rows of prevalence and associations
MOST_INTERVALS = 20_000  # samples
MOST_NONZEROS = 50_000_000  # above this, only the K examined gets a pass over the counts


def examine(
    ensemble: Ensemble,
    counts: CountsLike,
    k: int,
    design: Design,
    references: References,
    rng: int = 0,
    threads: int | None = None,
) -> dict[str, pd.DataFrame]:
    """Run the default diagnostics. Each table starts with the column ``model``; one that does not apply is absent.

    For every K: ``summary``, ``top_features``, ``prevalence_curve``, ``prevalence`` (by group), ``enrichment`` and
    ``associations``. For ``k`` alone: ``checks``, ``samples`` and ``intervals``. A table's ``attrs["notes"]`` lists a
    sentence for each subsample or cut made in it. Unless the design names batches, the groups with names such as
    "batch", "run" or "plate" serve as the batches that may dominate a topic.
    """
    chosen, found = matched(ensemble[k], counts)
    samples, threshold = chosen.samples, references.threshold
    subjects = None if design.subject is None else samples[design.subject]
    covariates = _covariates(samples, design.groups, design.time)
    groupings = [values for values in covariates if not is_numeric(values)]
    batches = [samples[name] for name in design.batch]
    batches = batches or [values for values in groupings if is_batch_name(values.name)]
    screen = gather(
        chosen, found.frequencies, found.depths, subjects, batches, references.technical_sets, references.ambient
    )
    labels, collection = feature_labels(chosen.features), None
    if references.gene_sets is not None:
        with _unless_inapplicable("Enrichment"):
            collection = SetCollection.match(chosen.features, found.frequencies, references.gene_sets)
    effects = _effects(ensemble, covariates, subjects, design.independent, [samples[name] for name in design.adjust])

    parts: dict[str, list[tuple[int, pd.DataFrame]]] = defaultdict(list)
    notes: dict[str, list[str]] = defaultdict(list)
    large = found.nonzeros.sum() > MOST_NONZEROS
    for size, model in ensemble.items():
        stop_if_cancelled()
        errors = membership_errors(model, found, threads) if size == k or not large else None
        features = leading_features(model, labels, found.frequencies, N_FEATURES)
        enrichment = None if collection is None else collection.test(model, best=N_GENE_SETS)
        evidence = Evidence(errors, features, enrichment, effects[size])
        tables = {
            "summary": [summary_table(model, screen, threshold, evidence)],
            "top_features": [features],
            "prevalence_curve": [prevalence_curve(model)],
            "prevalence": [_by_group(model, errors, threshold, values) for values in groupings],
            "enrichment": [] if enrichment is None else [enrichment],
            "associations": effects[size],
        }
        if size == k and errors is not None:
            tables["checks"] = default_checks(
                model, found, screen.sets, [*groupings, *batches], rng, threads, notes["checks"]
            )
            tables["samples"] = [deviance(model, found)]
            tables["intervals"] = [_intervals(model, errors, rng, notes["intervals"])]
        for name, pieces in tables.items():
            parts[name] += [(size, piece) for piece in pieces]
    if large and len(ensemble) > 1:
        notes["summary"].append(f"As the data are large, prevalence has intervals only at K={k}.")
    stacked = {name: _stacked(pieces) for name, pieces in parts.items() if pieces}
    for name, table in stacked.items():
        table.attrs["notes"] = notes[name]
    return stacked


def examine_without_counts(
    models: Mapping[Any, TopicModel], threshold: float = References.threshold
) -> dict[str, pd.DataFrame]:
    """Those tables of `examine` that need only the models: ``summary``, ``top_features`` and ``prevalence_curve``."""
    parts: dict[str, list[tuple[Any, pd.DataFrame]]] = defaultdict(list)
    for name, model in models.items():
        overall = features = None
        if model.topics is not None:
            overall = overall_frequencies(model, None)
            features = leading_features(model, feature_labels(model.features), overall, N_FEATURES)
            parts["top_features"].append((name, features))
        screen = gather(model, overall, None, None, [], None, None)
        parts["summary"].append((name, summary_table(model, screen, threshold, Evidence(None, features))))
        parts["prevalence_curve"].append((name, prevalence_curve(model)))
    return {name: _stacked(pieces) for name, pieces in parts.items()}


@contextmanager
def _unless_inapplicable(what: str) -> Iterator[None]:
    """One diagnostic that the data cannot support must not cost the user the others."""
    try:
        yield
    except InputError as error:
        warn(f"{what} was left out. {error}")


def _covariates(samples: pd.DataFrame, groups: Columns, time: Column | None) -> list[pd.Series]:
    """The groups that can be compared, and time if it is a quantity."""
    usable = {}
    for given in columns(samples, groups, "groups"):
        n_levels = given.nunique()
        if n_levels < 2 or (n_levels > MOST_GROUPS and not is_quantity(given)):
            warn(f"The group {given.name!r} was left out: it needs 2 to {MOST_GROUPS} levels, and has {n_levels:,}.")
        else:
            usable[given.name] = given if is_quantity(given) else given.astype("category")
    for given in columns(samples, time, "time"):
        if is_numeric(given) and given.nunique() > 1:
            usable.setdefault(given.name, given)
    return list(usable.values())


def _effects(
    ensemble: Ensemble,
    covariates: list[pd.Series],
    subjects: pd.Series | None,
    independent: bool,
    confounders: list[pd.Series],
) -> dict[int, list[pd.DataFrame]]:
    """For each K, a table for each covariate. One topic has nothing to vary."""
    effects, models = defaultdict(list), [model for model in ensemble.values() if model.k > 1]
    for values in covariates if models else []:
        others = [confounder for confounder in confounders if confounder.name != values.name]
        with _unless_inapplicable(f"The association with {values.name!r}"):
            for model, table in zip(models, associations(models, values, subjects, independent, others), strict=True):
                effects[model.k].append(table)
    return effects


def _by_group(model: TopicModel, errors: Errors | None, threshold: float, values: pd.Series) -> pd.DataFrame:
    table = prevalence_table(model, errors, threshold, values)
    table.insert(1, "by", str(values.name))
    return table


def _intervals(model: TopicModel, errors: Errors, rng: int, notes: list[str]) -> pd.DataFrame:
    n_samples = len(model.memberships)
    rows = np.sort(np.random.default_rng(rng).permutation(n_samples)[:MOST_INTERVALS])
    if n_samples > MOST_INTERVALS:
        notes.append(f"Membership intervals are listed for a random {MOST_INTERVALS:,} of {n_samples:,} samples.")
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


def _stacked(pieces: list[tuple[Any, pd.DataFrame]]) -> pd.DataFrame:
    names, tables = zip(*pieces, strict=True)
    table = pd.concat(tables, ignore_index=True)
    table.insert(0, "model", pd.Index(names).repeat([len(piece) for piece in tables]))
    return table
