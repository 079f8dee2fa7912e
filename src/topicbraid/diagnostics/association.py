"""Regress each topic's membership on a covariate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from .._errors import InputError, examples
from .._parallel import stop_if_cancelled
from ..labels import level_name, levels, sample_column
from ..limits import MAX_DESIGN_VALUES
from ..model import TopicModel, check_model
from ._arguments import Column, Columns, check_level, columns, few_levels, indicator
from .multiplicity import q_values
from .regression import coefficient

MIN_UNITS = 5
WITHIN_SHARE = 0.1  # of the covariate's variance; below it, as for age, a test within subjects has little power


def associate(
    model: TopicModel,
    covariate: Column,
    *,
    subject: Column | None = None,
    independent: bool = False,
    adjust: Columns = (),
    reference: object = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """Estimate how each topic's membership differs with a covariate.

    Parameters
    ----------
    model : TopicModel
    covariate : str or Series
        Numbers give a slope for each unit, and dates for each day. Anything else gives differences in the mean.
    subject : str or Series, optional
        Who each sample came from. Subjects are then the units, and each counts equally. A covariate that varies
        within subjects is compared within them.
    independent : bool, default False
        Declare that every sample is from a different subject. Without this or ``subject``, or with fewer than five
        units, there are effects but no intervals or p-values.
    adjust : str, Series or a list of them
        Confounders, which enter as linear terms. Samples with any missing value are left out.
    reference : optional
        The level to compare each other level with. By default it is the first of two; of more, each level is
        compared with all the rest.
    level : float, default 0.95

    Returns
    -------
    DataFrame
        A row for each topic and level: ``topic``, ``covariate``, ``level``, ``reference``, ``effect``, ``low``,
        ``high``, ``p_value``, ``q_value`` (over the table), ``n_samples``, ``n_subjects``, ``comparison``, and
        ``note``, which says why anything is missing.
    """
    check_model(model)
    check_level(level)
    samples = model.samples
    subjects = None if subject is None else sample_column(samples, subject, "subject")
    values, confounders = sample_column(samples, covariate, "covariate"), columns(samples, adjust, "adjust")
    return associations([model], values, subjects, independent, confounders, reference, level)[0]


def associations(
    models: Sequence[TopicModel],
    covariate: pd.Series,
    subjects: pd.Series | None,
    independent: bool,
    confounders: list[pd.Series],
    reference: object = None,
    level: float = 0.95,
) -> list[pd.DataFrame]:
    """The table of `associate` for each of several models of the same samples."""
    needed = [covariate, *confounders] + ([] if subjects is None else [subjects])
    cells = _cells(needed, merge=subjects is not None or not independent)
    found_cells, first, sizes = np.unique(cells, return_index=True, return_counts=True)
    first, sizes = first[found_cells >= 0], sizes[found_cells >= 0]
    if covariate.iloc[first].nunique() < 2:
        raise InputError(
            f"{covariate.name!r} has fewer than two values among the {sizes.sum():,} samples with nothing missing in "
            f"{examples([values.name for values in needed], 10)}, so there is nothing to compare."
        )
    others = _confounder_terms([values.iloc[first] for values in confounders], len(first))
    units = np.arange(len(first)) if subjects is None else levels(subjects.iloc[first])[0]
    means = [model.memberships.to_numpy() for model in models]
    if len(first) < len(cells):
        averaging = indicator(cells, len(first), 1 / sizes[cells])
        means = [averaging @ memberships for memberships in means]
    found: list[list[dict[str, Any]]] = [[] for _ in models]
    for contrast in _contrasts(covariate.iloc[first], reference):
        stop_if_cancelled()
        rows = contrast.rows
        test = _Test(contrast, others[rows], units[rows], sizes[rows], subjects is not None, independent)
        labels = {"covariate": str(covariate.name), "level": contrast.level, "reference": contrast.reference}
        for model, response, results in zip(models, means, found, strict=True):
            results.append({"topic": model.memberships.columns} | labels | test.run(response[rows], level))
    return [_table(results, model.k) for model, results in zip(models, found, strict=True)]


def _cells(needed: list[pd.Series], merge: bool) -> np.ndarray:
    """Number the samples, with -1 where a value is missing.

    Samples that agree in everything can be merged: averaging them first changes no result, and spares a million-row
    regression. Only a test over independent samples needs their spread.
    """
    complete = np.all([values.notna() for values in needed], axis=0)
    cells = np.where(complete, complete.cumsum() - 1, -1)
    if merge:
        table = pd.DataFrame({at: pd.factorize(values)[0][complete] for at, values in enumerate(needed)})
        cells[complete] = table.groupby(list(table), sort=False).ngroup()
    return cells


def _confounder_terms(confounders: list[pd.Series], n_rows: int) -> np.ndarray:
    n_terms = sum(1 if is_quantity(values) else values.nunique() - 1 for values in confounders)
    if n_rows * n_terms > MAX_DESIGN_VALUES:
        raise InputError(
            f"adjust: {n_terms:,} terms for {n_rows:,} distinct samples are past the limit of {MAX_DESIGN_VALUES:,} "
            "values. Adjust for fewer levels, or round the numeric columns."
        )
    return np.column_stack([np.empty((n_rows, 0)), *map(_terms, confounders)])


def is_quantity(values: pd.Series) -> bool:
    """Whether the values are numbers or times, and not names of groups."""
    return bool(values.dtype.kind in "iufmM")


@dataclass(frozen=True)
class _Contrast:
    term: np.ndarray
    rows: np.ndarray | slice
    level: str = ""
    reference: str = ""
    is_slope: bool = False


def _contrasts(values: pd.Series, reference: object) -> Iterator[_Contrast]:
    everyone = slice(None)
    if is_quantity(values) and reference is None:
        yield _Contrast(_terms(values)[:, 0], everyone, is_slope=True)
        return
    codes, names = few_levels(values)
    base = 0 if len(names) == 2 else None
    if reference is not None:
        if level_name(reference) not in names:
            raise InputError(f"reference: {values.name!r} has no level {reference!r}. It has {examples(names, 20)}.")
        base = names.index(level_name(reference))
    for code, name in enumerate(names):
        if base is None:
            yield _Contrast((codes == code).astype(float), everyone, name, "the rest")
        elif code != base:
            rows = np.flatnonzero((codes == code) | (codes == base))
            yield _Contrast((codes[rows] == code).astype(float), rows, name, names[base])


def _terms(values: pd.Series) -> np.ndarray:
    """One column for a quantity, or one for each level but the first."""
    if not is_quantity(values):
        codes, names = few_levels(values)
        return (codes[:, None] == np.arange(1, len(names))).astype(float)
    if values.dtype.kind in "mM":
        values = (values - values.min()) / pd.Timedelta(days=1)
    numbers = values.to_numpy(dtype=float)
    if np.isinf(numbers).any():
        raise InputError(f"{values.name!r} is infinite at {examples(values.index[np.isinf(numbers)])}. Correct these.")
    return numbers[:, None]


class _Test:
    """One contrast: its weights, its units, and whether there are enough for a p-value."""

    def __init__(
        self,
        contrast: _Contrast,
        others: np.ndarray,
        units: np.ndarray,
        sizes: np.ndarray,
        has_subjects: bool,
        independent: bool,
    ) -> None:
        term, units = contrast.term, pd.factorize(units)[0]
        # Each subject counts once; for a difference, once on each side, as if its samples there had been averaged.
        sides = units if contrast.is_slope else 2 * units + term.astype(int)
        weights = sizes / (np.bincount(sides, sizes)[sides] if has_subjects else 1)
        inside = term - (np.bincount(units, weights * term) / np.bincount(units, weights))[units]
        variance = weights @ (term - np.average(term, weights=weights)) ** 2
        n_units, n_varying = units.max() + 1, np.count_nonzero(np.bincount(units, inside**2) > 1e-18 * variance)
        within = weights @ inside**2 >= WITHIN_SHARE * variance and n_varying >= min(MIN_UNITS, n_units / 2)
        self.fit = coefficient(term, others, weights, units, bool(within))
        n_units, unit = n_varying if within else n_units, "subjects" if has_subjects else "samples"
        self.note = ""
        if self.fit is None:
            self.note = "No effect can be estimated: the covariate is fully determined by the adjusting columns."
        elif not has_subjects and not independent:
            self.note = (
                "No p-value: samples of one subject are not independent. Name the subject, or declare the samples "
                "independent."
            )
        elif n_units < MIN_UNITS:
            self.note = f"No p-value: it needs at least {MIN_UNITS} {unit}, and this comparison has {n_units}."
        elif self.fit.freedom == 0:
            self.note = f"No p-value: one side of this comparison rests on only one of the {unit}."
        self.facts = {
            "n_samples": sizes.sum(),
            "n_subjects": n_units if has_subjects else np.nan,
            "comparison": "within subjects" if within else f"between {unit}",
            "note": self.note,
        }

    def run(self, response: np.ndarray, level: float) -> dict[str, Any]:
        effect = reach = p_value = np.full(response.shape[1], np.nan)
        if self.fit is not None:
            effect, error = self.fit.estimate(response)
            # Rounding error is no evidence: a constant membership has an effect and an error that are both about 0.
            rounding = 1e-12 * np.abs(self.fit.estimator).sum()
            effect, error = np.where(np.abs(effect) > rounding, effect, 0), np.maximum(error, rounding)
            if not self.note:
                reach = stdtrit(self.fit.freedom, (1 + level) / 2) * error
                p_value = 2 * stdtr(self.fit.freedom, -np.abs(effect) / error)
        ends = {"low": effect - reach, "high": effect + reach}
        return {"effect": effect, **ends, "p_value": p_value, "q_value": np.nan, **self.facts}


def _table(results: list[dict[str, Any]], k: int) -> pd.DataFrame:
    """One table, topic by topic, from each contrast's columns."""
    table = {name: np.column_stack([np.broadcast_to(row[name], k) for row in results]).ravel() for name in results[0]}
    return pd.DataFrame(table | {"q_value": q_values(table["p_value"])}).astype({"n_subjects": "Int64"})
