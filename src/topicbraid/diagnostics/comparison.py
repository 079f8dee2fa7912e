"""What every test between samples shares: the columns, the samples that count, and the reasons to give no p-value."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from .._errors import InputError, examples
from ..columns.kinds import is_numeric, is_quantity
from ..labels import sample_column
from ..limits import MAX_DESIGN_VALUES
from ..model import TopicModel
from ._arguments import Column, Columns, columns, few_levels

Names: TypeAlias = str | Iterable[str]

MIN_UNITS = 5
WITHIN_SHARE = 0.1  # of the covariate's variance; below it, as for age, a test within subjects has little power
CORRECTED = "No p-value: the fit was corrected for"
CONFOUNDED = "the covariate is fully determined by the adjusting columns"


@dataclass(frozen=True)
class Comparison:
    """A covariate and the study around it. A covariate of numbers is a quantity; confounders follow `is_quantity`."""

    covariate: pd.Series
    subjects: pd.Series | None = None
    independent: bool = False
    confounders: Sequence[pd.Series] = ()
    strata: pd.Series | None = None

    @property
    def unit(self) -> str:
        return "samples" if self.subjects is None else "subjects"

    def split(self, model: TopicModel) -> list[tuple[np.ndarray, dict[str, Any]]]:
        """For each stratum, the positions of the samples to test, and the columns that describe them in a table."""
        needed = [each for each in (self.covariate, *self.confounders, self.subjects, self.strata) if each is not None]
        usable, left_out = usable_samples(model, needed)
        if self.covariate[usable].nunique() < 2:
            raise InputError(
                f"{self.covariate.name!r} has fewer than two values among the {usable.sum():,} samples that are not "
                f"shallow and have nothing missing in {examples([values.name for values in needed], 10)}, so there is "
                "nothing to compare."
            )
        rows = np.flatnonzero(usable)
        codes, names = (0 * rows, [""]) if self.strata is None else few_levels(self.strata.iloc[rows])
        readings = [
            f"{values.name} ({'slope' if is_quantity(values) else f'{values[usable].nunique():,} levels'})"
            for values in self.confounders
        ]
        facts = left_out | {
            "covariate": str(self.covariate.name),
            "stratified_by": "" if self.strata is None else str(self.strata.name),
            "adjusted_for": ", ".join(readings),
        }
        return [(rows[codes == code], facts | {"stratum": name}) for code, name in enumerate(names)]

    def units(self, rows: np.ndarray) -> np.ndarray:
        """Each of these samples' subject as a number from 0, or a number of its own."""
        return np.arange(len(rows)) if self.subjects is None else pd.factorize(self.subjects.iloc[rows])[0]

    def adjusters(self, rows: np.ndarray) -> list[np.ndarray]:
        """The confounders of these samples: floats for a quantity, and whole numbers from 0 for levels."""
        found = [
            as_numbers(values.iloc[rows]) if is_quantity(values) else few_levels(values.iloc[rows])[0]
            for values in self.confounders
        ]
        n_terms = sum(1 if each.dtype.kind == "f" else each.max() for each in found)
        if len(rows) * n_terms > MAX_DESIGN_VALUES:
            raise InputError(
                f"adjust: {n_terms:,} terms for {len(rows):,} distinct samples are past the limit of "
                f"{MAX_DESIGN_VALUES:,} values. Adjust for fewer levels, or round the numeric columns."
            )
        return found

    def obstacle(self, model: TopicModel, rows: np.ndarray, values: np.ndarray, n_units: int) -> str:
        """Why these samples, with these values of the covariate, can give no p-value; or nothing."""
        if model.batches is not None and is_constant_within(values, pd.factorize(model.batches.iloc[rows])[0]):
            return (
                f"{CORRECTED} {' and '.join(model.corrected)}, and no batch holds both sides "
                "of this comparison, so correcting removes any difference. Fit without it to test this."
            )
        if self.subjects is None and not self.independent:
            return (
                "No p-value: samples of one subject are not independent. Name the subject, or declare the samples "
                "independent."
            )
        if n_units < MIN_UNITS:
            return f"No p-value: it needs at least {MIN_UNITS} {self.unit}, and this comparison has {n_units}."
        return ""

    def sizes(self, n_samples: int, n_units: int, within: bool) -> dict[str, Any]:
        """The columns that say what was compared."""
        return {
            "n_samples": n_samples,
            "n_subjects": np.nan if self.subjects is None else n_units,
            "comparison": "within subjects" if within else f"between {self.unit}",
        }


def read_comparison(
    samples: pd.DataFrame,
    covariate: Column,
    subject: Column | None,
    independent: bool,
    adjust: Columns,
    within: Column | None,
    numeric: Names,
    categorical: Names,
) -> Comparison:
    """Find the columns that a user names, with the types that they declare."""
    found = [sample_column(samples, covariate, "covariate"), *columns(samples, adjust, "adjust")]
    numbers, codes = ({names} if isinstance(names, str) else set(names) for names in (numeric, categorical))
    if unused := (numbers | codes) - {values.name for values in found}:
        raise InputError(
            f"numeric and categorical take the names of the covariate and the adjusting columns, which are "
            f"{examples([values.name for values in found], 10)}, and not {examples(sorted(map(str, unused)))}."
        )
    if both := numbers & codes:
        raise InputError(f"{examples(sorted(both))} cannot be both numeric and categorical. Name it in one of them.")
    typed = [_declared_numeric(values) if values.name in numbers else values for values in found]
    typed = [values.astype("category") if values.name in codes else values for values in typed]
    subjects = None if subject is None else sample_column(samples, subject, "subject")
    strata = None if within is None else sample_column(samples, within, "within")
    return Comparison(typed[0], subjects, independent, typed[1:], strata)


def usable_samples(model: TopicModel, needed: Sequence[pd.Series]) -> tuple[np.ndarray, dict[str, int]]:
    """A mask of the samples that a test may use, and how many it leaves out for each reason."""
    shallow = np.asarray(model.shallow)
    usable = ~np.any([shallow, *(values.isna() for values in needed)], axis=0)
    return usable, {"n_shallow": int(shallow.sum()), "n_missing": int((~usable & ~shallow).sum())}


def compares_within(share: float, n_varying: int, n_units: int) -> bool:
    """Whether to compare each subject with itself, given the share of the covariate's variance within subjects."""
    return bool(share >= WITHIN_SHARE and n_varying >= min(MIN_UNITS, n_units / 2))


def is_constant_within(values: np.ndarray, groups: np.ndarray) -> bool:
    """Whether the values are the same throughout each group. Groups are numbered from 0."""
    one_of_each = np.empty(groups.max() + 1, values.dtype)
    one_of_each[groups] = values
    return bool((one_of_each[groups] == values).all())


def combinations(*keys: np.ndarray) -> np.ndarray:
    """Number the distinct combinations of the keys from 0, in order of appearance."""
    codes = np.zeros(len(keys[0]), np.int64)
    for key in keys:
        found, distinct = pd.factorize(key, use_na_sentinel=False)
        codes = pd.factorize(codes * len(distinct) + found)[0]
    return codes


def as_numbers(values: pd.Series) -> np.ndarray:
    """A quantity as floats, with times in days."""
    if values.dtype.kind in "mM":
        values = (values - values.min()) / pd.Timedelta(days=1)
    numbers = values.to_numpy(dtype=float)
    if np.isinf(numbers).any():
        raise InputError(f"{values.name!r} is infinite at {examples(values.index[np.isinf(numbers)])}. Correct these.")
    return numbers


def _declared_numeric(values: pd.Series) -> pd.Series:
    numbers = values.copy() if is_numeric(values) else pd.to_numeric(values.astype(object), "coerce").astype(float)
    if (words := numbers.isna() & values.notna()).any():
        raise InputError(f"numeric: {values.name!r} holds {examples(values[words].unique())}, which are not numbers.")
    numbers.attrs = {"numeric": [values.name]}
    return numbers
