"""Regress each topic's membership on a covariate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from .._errors import InputError, examples, warn
from .._level_sums import averaging
from .._parallel import stop_if_cancelled
from ..columns.kinds import is_numeric, is_quantity
from ..labels import level_name
from ..model import TopicModel, check_model
from ._arguments import Column, Columns, check_level, few_levels
from .comparison import CONFOUNDED, Comparison, Names, as_numbers, combinations, compares_within, read_comparison
from .multiplicity import q_values
from .regression import Adjustment, Coefficient, coefficient

COLUMNS = [
    *("topic", "covariate", "stratified_by", "stratum", "level", "reference", "effect", "low", "high", "p_value"),
    *("q_value", "n_samples", "n_subjects", "n_level", "n_reference", "comparison", "adjusted_for", "n_shallow"),
    *("n_missing", "note"),
]
THE_REST = "the rest"


def associate(
    model: TopicModel,
    covariate: Column,
    *,
    subject: Column | None = None,
    independent: bool = False,
    adjust: Columns = (),
    reference: object = None,
    within: Column | None = None,
    numeric: Names = (),
    categorical: Names = (),
    level: float = 0.95,
) -> pd.DataFrame:
    """Estimate how each topic's membership differs with a covariate.

    Shallow samples are left out, as are those with a missing value in any column that is named here.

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
        Confounders. Numbers are levels if they have up to 12 values, or run without gaps from 0 or 1 and all repeat.
        Other numbers enter as slopes.
    reference : optional
        The level to compare each other level with. By default it is the first of two; of more, each level is
        compared with all the rest.
    within : str or Series, optional
        Estimate the effect in each level of this column, such as each cell type.
    numeric, categorical : str or list of str
        Names, among the covariate and the confounders, to take as quantities or as levels.
    level : float, default 0.95

    Returns
    -------
    DataFrame
        A row for each topic, stratum and level: ``topic``, ``covariate``, ``stratified_by``, ``stratum``, ``level``,
        ``reference``, ``effect``, ``low``, ``high``, ``p_value``, ``q_value`` (over the table), ``n_samples``,
        ``n_subjects``, ``n_level`` and ``n_reference`` (the units on each side), ``comparison``, ``adjusted_for`` (how
        each confounder was read), ``n_shallow`` and ``n_missing`` (samples left out of the whole table), and ``note``,
        which says why anything is missing.
    """
    check_model(model)
    check_level(level)
    found = read_comparison(model.samples, covariate, subject, independent, adjust, within, numeric, categorical)
    values = found.covariate
    if reference is None and values.dtype.kind in "iuf" and not is_quantity(values) and values.nunique() > 2:
        warn(
            f"{values.name!r} was taken as a quantity and given one slope, but its {values.nunique():,} values look "
            f"like codes. Pass categorical={values.name!r} to compare them, or numeric={values.name!r} for the slope."
        )
    return associations(
        [model], values, found.subjects, independent, found.confounders, reference, level, found.strata
    )[0]


def associations(
    models: Sequence[TopicModel],
    covariate: pd.Series,
    subjects: pd.Series | None,
    independent: bool,
    confounders: Sequence[pd.Series],
    reference: object = None,
    level: float = 0.95,
    strata: pd.Series | None = None,
) -> list[pd.DataFrame]:
    """The table of `associate` for each of several models of the same samples."""
    comparison = Comparison(covariate, subjects, independent, confounders, strata)
    parts = comparison.split(models[0])
    values, contrasts = _contrasts(covariate, np.concatenate([rows for rows, _ in parts]), reference)
    found: list[list[dict[str, Any]]] = [[] for _ in models]
    for rows, facts in parts:
        cells = _cells(models[0], comparison, values, rows)
        sizes, into_cells = np.bincount(cells), averaging(cells)
        means = [into_cells @ model.memberships.to_numpy()[rows] for model in models]
        first = rows[np.unique(cells, return_index=True)[1]]
        for test in _tests(models[0], comparison, contrasts, values[first], first, sizes):
            for model, response, results in zip(models, means, found, strict=True):
                results.append({"topic": model.memberships.columns} | facts | test.run(response, level))
    return [_table(results, model.k) for model, results in zip(models, found, strict=True)]


@dataclass(frozen=True)
class _Contrast:
    """One level against another or against the rest; or, with no level, a slope."""

    level: str = ""
    reference: str = ""
    code: int | None = None
    base: int | None = None


def _contrasts(covariate: pd.Series, rows: np.ndarray, reference: object) -> tuple[np.ndarray, list[_Contrast]]:
    """The covariate as numbers, which are set only at these rows, and the contrasts to estimate."""
    values = np.zeros(len(covariate))
    if is_numeric(covariate) and reference is None:
        values[rows] = as_numbers(covariate.iloc[rows])
        return values, [_Contrast()]
    values[rows], names = few_levels(covariate.iloc[rows])
    if reference is None and len(names) > 2:
        return values, [_Contrast(name, THE_REST, code) for code, name in enumerate(names)]
    if reference is not None and level_name(reference) not in names:
        raise InputError(f"reference: {covariate.name!r} has no level {reference!r}. It has {examples(names, 20)}.")
    base = 0 if reference is None else names.index(level_name(reference))
    return values, [_Contrast(name, names[base], code, base) for code, name in enumerate(names) if code != base]


def _cells(model: TopicModel, comparison: Comparison, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Number these samples so that those which agree in everything share a number.

    Averaging them first changes no result, and spares a million-row regression. Only a test over independent samples
    needs their spread.
    """
    if comparison.subjects is None and comparison.independent:
        return np.arange(len(rows))
    keys = [*comparison.confounders, comparison.subjects, model.batches]
    return combinations(values[rows], *(pd.factorize(key.iloc[rows])[0] for key in keys if key is not None))


@dataclass(frozen=True)
class _Test:
    """One contrast, ready for any memberships."""

    facts: dict[str, Any]
    kept: np.ndarray | slice
    fit: Coefficient | None = None

    def run(self, response: np.ndarray, level: float) -> dict[str, Any]:
        effect = reach = p_value = np.full(response.shape[1], np.nan)
        if self.fit is not None:
            effect, error = self.fit.estimate(response[self.kept])
            if not self.facts["note"]:
                reach = stdtrit(self.fit.freedom, (1 + level) / 2) * error
                p_value = 2 * stdtr(self.fit.freedom, -np.abs(effect) / error)
        return {"effect": effect, "low": effect - reach, "high": effect + reach, "p_value": p_value, **self.facts}


def _tests(
    model: TopicModel,
    comparison: Comparison,
    contrasts: list[_Contrast],
    values: np.ndarray,
    rows: np.ndarray,
    sizes: np.ndarray,
) -> Iterator[_Test]:
    """The tests of one stratum. Each of ``rows`` stands for ``sizes`` samples, and has one of ``values``."""
    all_units, adjusters = comparison.units(rows), comparison.adjusters(rows)
    shared: dict[bool, Adjustment] = {}
    for contrast in contrasts:
        stop_if_cancelled()
        is_slope = contrast.code is None
        kept: np.ndarray | slice = slice(None)
        if contrast.base is not None:
            kept = np.flatnonzero((values == contrast.code) | (values == contrast.base))
            shared.clear()
        term = values if is_slope else (values[kept] == contrast.code).astype(float)
        units, counted = pd.factorize(all_units[kept])[0], sizes[kept]
        n_units = units.max(initial=-1) + 1
        sides = [np.nan if is_slope else np.count_nonzero(np.bincount(units[term == side])) for side in (1, 0)]
        facts = {"level": contrast.level, "reference": contrast.reference, "n_level": sides[0], "n_reference": sides[1]}
        if not len(term) or term.min() == term.max():
            note = "No effect can be estimated: this stratum lacks one side of the comparison."
            yield _Test(facts | comparison.sizes(counted.sum(), n_units, False) | {"note": note}, kept)
            continue
        # Each subject counts once; for a difference, once on each side, as if its samples there had been averaged.
        counting = units if is_slope else 2 * units + term.astype(int)
        weights = counted / (1 if comparison.subjects is None else np.bincount(counting, counted)[counting])
        within, n_units = _units_compared(term, weights, units)
        if within and not is_slope:
            facts |= {"n_level": n_units, "n_reference": n_units}
        # Levels that are each compared with the rest mostly have the same weights, and so the same adjustment.
        if within not in shared or not np.array_equal(shared[within].weights, weights):
            shared[within] = Adjustment([each[kept] for each in adjusters], weights, units if within else None)
        fit, note = coefficient(term, shared[within], units), comparison.obstacle(model, rows[kept], term, n_units)
        if fit is None:
            note = f"No effect can be estimated: {CONFOUNDED}."
        elif not note and fit.freedom == 0:
            note = f"No p-value: one side of this comparison rests on only one of the {comparison.unit}."
        yield _Test(facts | comparison.sizes(counted.sum(), n_units, within) | {"note": note}, kept, fit)


def _units_compared(term: np.ndarray, weights: np.ndarray, units: np.ndarray) -> tuple[bool, int]:
    """Whether the comparison is within subjects, and on how many units it rests."""
    inside = term - (np.bincount(units, weights * term) / np.bincount(units, weights))[units]
    variance = weights @ (term - np.average(term, weights=weights)) ** 2
    n_units, n_varying = units.max() + 1, int((np.bincount(units, inside**2) > 1e-18 * variance).sum())
    within = compares_within(weights @ inside**2 / variance, n_varying, n_units)
    return within, n_varying if within else n_units


def _table(results: list[dict[str, Any]], k: int) -> pd.DataFrame:
    """One table, topic by topic, from each contrast's columns."""
    table = {name: np.column_stack([np.broadcast_to(row[name], k) for row in results]).ravel() for name in results[0]}
    whole = {name: pd.array(table[name], "Int64") for name in ("n_subjects", "n_level", "n_reference")}
    return pd.DataFrame(table | whole | {"q_value": q_values(table["p_value"])}, columns=COLUMNS)
