"""What a run is asked about its samples and its topics, checked before any fitting."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from .._errors import InputError, examples
from ..alignment.shared_features import shared_topics
from ..columns.kinds import is_numeric, is_quantity
from ..columns.times import read_clock
from ..counts import Counts
from ..counts.record import plural
from ..counts.shallow import SHALLOW_DEPTH, SHALLOW_FRACTION, is_shallow
from ..features.matching import member_names
from ..io.gene_sets import GeneSets, read_gene_sets
from ..labels import level_name, levels, sample_column
from ..limits import check_threshold
from ..model import TopicModel
from ._arguments import Column, Columns, columns
from .flags import Profile, gather
from .match import as_profiles

PREVALENCE_THRESHOLD = 0.1


@dataclass(frozen=True)
class Design:
    """The study's design, as the names of metadata columns. Make one with `study_design`."""

    subject: str | None = None
    time: str | None = None
    groups: tuple[str, ...] = ()
    batch: tuple[str, ...] = ()
    adjust: tuple[str, ...] = ()
    independent: bool = False
    within: str | None = None
    reference: dict[str, str] = field(default_factory=dict)  # by group, the level that the others are compared with


def study_design(
    counts: Counts,
    *,
    subject: Column | None = None,
    time: Column | None = None,
    groups: Columns = (),
    batch: Columns = (),
    adjust: Columns = (),
    independent: bool = False,
    within: Column | None = None,
    reference: Mapping[str, object] | None = None,
) -> tuple[Counts, Design]:
    """Find the columns that are meant. A Series becomes a column of the counts' metadata, so that it is saved too."""
    samples = counts.samples.copy(deep=False)

    def place(values: pd.Series, option: str) -> str:
        name = str(values.name)
        while name in samples and not samples[name].equals(values):
            name += f"_{option}"
        if name not in samples:
            samples[name] = values
        return name

    def one(given: Column | None, option: str) -> str | None:
        return None if given is None else place(sample_column(counts.samples, given, option), option)

    def several(given: Columns, option: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(place(values, option) for values in columns(counts.samples, given, option)))

    design = Design(
        one(subject, "subject"),
        one(time, "time"),
        several(groups, "groups"),
        several(batch, "batch"),
        several(adjust, "adjust"),
        bool(independent),
        one(within, "within"),
    )
    if design.within and not design.groups:
        raise InputError("within compares groups inside each stratum, so it needs a group (--group).")
    if design.time:
        read_clock(samples[design.time], samples[design.subject] if design.subject else None)
    return replace(counts, samples=samples), replace(design, reference=_reference_levels(samples, design, reference))


def _reference_levels(samples: pd.DataFrame, design: Design, given: Mapping[str, object] | None) -> dict[str, str]:
    if not isinstance(given, Mapping | None):
        raise InputError(f"reference must be a dict of group to level, such as {{'diagnosis': 'HC'}}, not {given!r}.")
    found = {}
    for column, level in (given or {}).items():
        values = sample_column(samples, column, "reference")
        if values.name not in design.groups:
            raise InputError(f"reference: {column!r} is not among the groups ({examples(design.groups, 10)}). Add it.")
        if level_name(level) not in (names := levels(values)[1]):
            raise InputError(f"reference: {column!r} has no level {level!r}. It has {examples(names, 20)}.")
        found[str(values.name)] = level_name(level)
    return found


def readings(samples: pd.DataFrame, design: Design) -> list[str]:
    """A sentence for each column of numbers in the design, on whether it is read as levels or as a quantity."""
    sentences = []
    for name in dict.fromkeys([*design.groups, *design.batch, *design.adjust]):
        values = samples[name]
        if is_quantity(values) and name not in design.reference:
            sentences.append(f"{name!r} is read as a quantity, with one slope. For levels, use --categorical {name}.")
        elif is_numeric(values):
            sentences.append(
                f"{name!r} is read as {plural(values.nunique(), 'level')}. For a slope, use --numeric {name}."
            )
    return sentences


def cautions(counts: Counts, design: Design) -> list[str]:
    """A sentence for each reason that leaves samples out of the tests."""
    depths, samples = counts.depths[counts.depths > 0], counts.samples[counts.depths > 0]
    sentences, of_all = [], f"of the {len(depths):,} samples"
    if (shallow := is_shallow(depths)).any():
        sentences.append(
            f"{shallow.sum():,} {of_all} are shallow, with under {SHALLOW_DEPTH:,} counts and under "
            f"{SHALLOW_FRACTION:.0%} of the median depth. They have memberships, but are left out of tests and checks."
        )
    shared = [design.subject, design.within, *design.adjust] if design.groups or design.time else []
    for name in dict.fromkeys(filter(None, [*shared, *design.groups, design.time])):
        if n_missing := samples[name].isna().sum():
            which = "every comparison" if name in shared else "comparisons by it"
            sentences.append(f"{n_missing:,} {of_all} have no {name!r}, and are left out of {which}.")
    return sentences


@dataclass(frozen=True)
class References:
    """What the topics are compared with. Make one with `read_references`."""

    gene_sets: dict[str, list[str]] | None = None
    technical_sets: dict[str, list[str]] | None = None
    ambient: pd.Series | None = None
    threshold: float = PREVALENCE_THRESHOLD
    profiles: TopicModel | None = None


def read_references(
    counts: Counts,
    *,
    gene_sets: GeneSets | None = None,
    technical_sets: GeneSets | None = None,
    ambient: Profile | None = None,
    threshold: float = PREVALENCE_THRESHOLD,
    profiles: TopicModel | pd.DataFrame | None = None,
) -> References:
    check_threshold(threshold)
    enriched, technical = _listed(gene_sets), _listed(technical_sets)
    # The model with one topic needs no fitting, and shows whether they apply to these features.
    model = TopicModel(np.ones((1, 1)), counts.frequencies[None], features=counts.features)
    if technical is not None or ambient is not None:
        gather(model, None, None, None, [], technical, ambient)
    if profiles is not None:
        profiles = as_profiles(profiles, model)
        shared_topics({"the counts": model, "the profiles": profiles})
    ambient = pd.Series(ambient) if isinstance(ambient, Mapping) else ambient
    return References(enriched, technical, ambient, threshold, profiles)


def _listed(source: GeneSets | None) -> dict[str, list[str]] | None:
    if source is None:
        return None
    sets = read_gene_sets(source)
    if bad := [name for name, genes in sets.items() if isinstance(genes, str) or not isinstance(genes, Iterable)]:
        raise InputError(f"Each gene set must be a list of genes, and these are not: {examples(bad)}.")
    return {name: sorted(member_names(name, genes)) for name, genes in sets.items()}
