"""What a run is asked about its samples and its topics, checked before any fitting."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from .._errors import InputError, examples
from ..counts import Counts
from ..features.matching import member_names
from ..io.gene_sets import GeneSets, read_gene_sets
from ..labels import sample_column
from ..limits import check_threshold
from ..model import TopicModel
from ._arguments import Column, Columns, columns
from .flags import Profile, gather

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


def study_design(
    counts: Counts,
    *,
    subject: Column | None = None,
    time: Column | None = None,
    groups: Columns = (),
    batch: Columns = (),
    adjust: Columns = (),
    independent: bool = False,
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
    )
    return replace(counts, samples=samples), design


@dataclass(frozen=True)
class References:
    """What the topics are compared with. Make one with `read_references`."""

    gene_sets: dict[str, list[str]] | None = None
    technical_sets: dict[str, list[str]] | None = None
    ambient: pd.Series | None = None
    threshold: float = PREVALENCE_THRESHOLD


def read_references(
    counts: Counts,
    *,
    gene_sets: GeneSets | None = None,
    technical_sets: GeneSets | None = None,
    ambient: Profile | None = None,
    threshold: float = PREVALENCE_THRESHOLD,
) -> References:
    check_threshold(threshold)
    enriched, technical = _listed(gene_sets), _listed(technical_sets)
    if technical is not None or ambient is not None:
        # The model with one topic needs no fitting, and shows whether they apply to these features.
        model = TopicModel(np.ones((1, 1)), counts.frequencies[None], features=counts.features)
        gather(model, None, None, None, [], technical, ambient)
    return References(enriched, technical, pd.Series(ambient) if isinstance(ambient, Mapping) else ambient, threshold)


def _listed(source: GeneSets | None) -> dict[str, list[str]] | None:
    if source is None:
        return None
    sets = read_gene_sets(source)
    if bad := [name for name, genes in sets.items() if isinstance(genes, str) or not isinstance(genes, Iterable)]:
        raise InputError(f"Each gene set must be a list of genes, and these are not: {examples(bad)}.")
    return {name: sorted(member_names(name, genes)) for name, genes in sets.items()}
