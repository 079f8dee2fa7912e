"""A run's comparisons of groups and of visits."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

from .._errors import InputError, warn
from ..columns.kinds import is_batch_name, is_numeric, is_quantity
from ..model import Ensemble, TopicModel
from .association import associations
from .design import Design
from .omnibus import omnibus
from .sample_kinds import sample_kinds
from .transitions import transitions

MOST_GROUPS = 200  # levels that get rows of prevalence and associations

TablesByK = dict[int, list[pd.DataFrame]]


class StudyColumns:
    """The design's columns, with codes turned into levels and without those that cannot be compared."""

    def __init__(self, samples: pd.DataFrame, design: Design, corrected: list[str]) -> None:
        self.design = design
        self.subjects, self.time, self.strata = (
            None if name is None else samples[name] for name in (design.subject, design.time, design.within)
        )
        self.confounders = [samples[name] for name in design.adjust]
        groups = [_as_read(samples[name], name in design.reference) for name in design.groups]
        self.covariates = [values for values in groups if _is_comparable(values)]
        self.groupings = [values for values in self.covariates if not is_numeric(values)]
        time = self.time
        if time is not None and time.name not in design.groups and is_numeric(time) and time.nunique() > 1:
            self.covariates.append(time)
        named = design.batch or [str(values.name) for values in self.groupings if is_batch_name(values.name)]
        # A corrected column is screened too, so that the run shows whether the correction worked.
        batches = [_as_read(samples[name], name in corrected) for name in dict.fromkeys([*named, *corrected])]
        self.batches = [values for values in batches if not is_numeric(values)]
        for name in (values.name for values in batches if is_numeric(values)):
            warn(f"The batch {name!r} was left out, as it reads as a quantity. For levels, use --categorical {name}.")

    def compare(self, ensemble: Ensemble, rng: int) -> tuple[TablesByK, TablesByK]:
        """For each K above 1, the tables of `associate` and those of `omnibus`: overall, and then in the strata."""
        effects: TablesByK = defaultdict(list)
        overall: TablesByK = defaultdict(list)
        models, independent = [model for model in ensemble.values() if model.k > 1], self.design.independent
        for values in self.covariates if models else []:
            others = [confounder for confounder in self.confounders if confounder.name != values.name]
            reference = self.design.reference.get(str(values.name))
            is_stratified = self.strata is not None and self.strata.name != values.name
            for strata in [None, self.strata] if is_stratified else [None]:
                with unless_inapplicable(f"The association with {values.name!r}"):
                    tables = associations(models, values, self.subjects, independent, others, reference, strata=strata)
                    for model, table in zip(models, tables, strict=True):
                        effects[model.k].append(table)
                        if not is_numeric(values):
                            options: dict[str, Any] = {"independent": independent, "adjust": others, "within": strata}
                            overall[model.k].append(omnibus(model, values, subject=self.subjects, rng=rng, **options))
        return effects, overall

    def transitions(self, model: TopicModel) -> list[pd.DataFrame]:
        """The table of `transitions`, if subjects were followed over time."""
        if self.subjects is None or self.time is None or model.k == 1:
            return []
        # A gut and a tongue sampled at one visit are two series, and must not be averaged.
        visits = pd.factorize(self.subjects)[0], pd.factorize(self.time)[0]
        kinds = sample_kinds(model.samples, self.groupings, *visits, model.memberships.to_numpy())
        with unless_inapplicable("The table of transitions"):
            return [transitions(model, self.subjects, self.time, by=_joined(kinds) if kinds else None)]
        return []


@contextmanager
def unless_inapplicable(what: str) -> Iterator[None]:
    """One diagnostic that the data cannot support must not cost the user the others."""
    try:
        yield
    except InputError as error:
        warn(f"{what} was left out. {error}")


def _joined(columns: list[pd.Series]) -> pd.Series:
    if len(columns) == 1:
        return columns[0]
    first, *others = (column.astype(str).where(column.notna()) for column in columns)
    return first.str.cat(others, sep=" / ").rename(" / ".join(str(column.name) for column in columns))


def _as_read(values: pd.Series, has_levels: bool) -> pd.Series:
    return values if is_quantity(values) and not has_levels else values.astype("category")


def _is_comparable(values: pd.Series) -> bool:
    n_levels = values.nunique()
    if n_levels < 2 or (n_levels > MOST_GROUPS and not is_numeric(values)):
        warn(f"The group {values.name!r} was left out: it needs 2 to {MOST_GROUPS} levels, and has {n_levels:,}.")
        return False
    return True
