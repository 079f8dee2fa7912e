"""A permutation test of whether memberships differ across any of a covariate's levels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._level_sums import averaging, indicator
from .._parallel import stop_if_cancelled
from ..limits import check_whole
from ..model import TopicModel, check_model
from ._arguments import Column, Columns, few_levels
from .comparison import (
    CONFOUNDED,
    Comparison,
    Names,
    combinations,
    compares_within,
    is_constant_within,
    read_comparison,
)
from .multiplicity import q_values
from .regression import Adjustment

COLUMNS = [
    *("topic", "covariate", "stratified_by", "stratum", "explained", "p_value", "q_value", "n_levels", "n_samples"),
    *("n_subjects", "comparison", "adjusted_for", "n_shallow", "n_missing", "note"),
]
ALL = "all"
MOST_SAMPLES = 2_000  # independent ones to permute; that many find any difference large enough to matter
SAMPLES_A_LEVEL = 20  # kept of each level, however many levels there are
BLOCK_SIZE = 5  # the least mean size of the blocks to permute in; smaller ones leave too few permutations
BATCH_VALUES = 2**17  # permuted at a time, to stay in the processor's cache


def omnibus(
    model: TopicModel,
    covariate: Column,
    *,
    subject: Column | None = None,
    independent: bool = False,
    adjust: Columns = (),
    within: Column | None = None,
    numeric: Names = (),
    categorical: Names = (),
    permutations: int = 1_999,
    rng: int = 0,
) -> pd.DataFrame:
    """Test whether each topic, and the whole membership, differs across any of a covariate's levels.

    The statistic is the F ratio of √membership. Whole subjects are permuted or, where the covariate varies within
    subjects, each subject's means in the levels. Shallow samples and those with a missing value are left out.

    Parameters
    ----------
    model : TopicModel
    covariate : str or Series
        Its values are always levels, also if they are numbers.
    subject, independent, adjust, within, numeric, categorical
        As in `associate`.
    permutations : int, default 1999
        The smallest p-value is 1 / (permutations + 1).
    rng : int, default 0

    Returns
    -------
    DataFrame
        For each stratum, a row whose ``topic`` is ``"all"`` and then a row a topic. ``explained`` is the fraction of
        the variance left by the confounders that the levels explain. ``q_value`` is over the topics' rows, and apart
        from them over the rows for ``"all"``. There are also ``p_value``, ``n_levels``, and the columns of `associate`
        that describe the comparison.
    """
    check_model(model)
    check_whole("permutations", permutations, 19, 10**7)
    check_whole("rng", rng, 0)
    comparison = read_comparison(model.samples, covariate, subject, independent, adjust, within, numeric, categorical)
    generator, topics = np.random.default_rng(rng), [ALL, *model.memberships.columns]
    blank = {"topic": topics, "explained": np.nan, "p_value": np.nan, "q_value": np.nan}
    parts = [
        pd.DataFrame(blank | facts | _test(model, comparison, rows, permutations, generator))
        for rows, facts in comparison.split(model)
    ]
    table = pd.concat(parts, ignore_index=True)[COLUMNS].astype({"n_subjects": "Int64"})
    whole = table.index % len(topics) == 0
    return table.assign(q_value=table["p_value"].groupby(whole).transform(lambda p: q_values(p.to_numpy())))


@dataclass(frozen=True)
class _Units:
    """What is permuted: subjects, a subject's means in each level, or independent samples."""

    responses: np.ndarray  # the mean of √membership
    levels: np.ndarray  # orthonormal; spans what the covariate adds to the adjustment
    adjustment: Adjustment
    blocks: np.ndarray  # units change places only within a block


def _test(
    model: TopicModel, comparison: Comparison, rows: np.ndarray, permutations: int, rng: np.random.Generator
) -> dict[str, Any]:
    codes, names = few_levels(comparison.covariate.iloc[rows])
    remarks = []
    if comparison.subjects is None and len(drawn := _subsample(codes, rng)) < len(rows):
        remarks.append(f"It uses a random {len(drawn):,} of the {len(rows):,} samples, spread over the levels.")
        rows, codes = rows[drawn], codes[drawn]
    subjects = comparison.units(rows)
    cells = combinations(subjects, codes)
    within, n_units = _units_compared(subjects, codes, cells)
    facts = comparison.sizes(len(rows), n_units, within) | {"n_levels": len(names)}
    if len(names) < 2:
        return facts | {"note": "No p-value: this stratum has only one level."}
    roots, adjusters = np.sqrt(model.memberships.to_numpy()[rows], dtype=float), comparison.adjusters(rows)
    units = _average(roots, codes, adjusters, cells if within else subjects, subjects if within else None)
    if not units.levels.size:
        return facts | {"note": f"No p-value: {CONFOUNDED}."}
    residuals = units.adjustment.residuals(units.responses * units.adjustment.scale[:, None])
    residuals[:, np.abs(residuals).max(axis=0) < 1e-9] = 0  # a constant membership leaves only rounding error
    observed = _explained(units, residuals, np.arange(len(residuals))[None])[0]
    facts["explained"] = observed
    if note := comparison.obstacle(model, rows, codes, n_units):
        return facts | {"note": note}
    if len(residuals) <= sum(basis.shape[1] for basis in (*units.adjustment.bases, units.levels)):
        return facts | {"note": f"No p-value: there are too few {comparison.unit} for this many levels."}
    if units.levels.shape[1] < len(names) - 1:
        remarks.append("Some levels could not be told apart from the subjects or the adjusting columns.")
    reached = np.zeros(len(observed))
    batch = max(BATCH_VALUES // residuals.size, 1)
    for start in range(0, permutations, batch):
        stop_if_cancelled()
        orders = _shuffles(units.blocks, min(batch, permutations - start), rng)
        reached += (_explained(units, residuals, orders) >= observed - 1e-10).sum(axis=0)
    return facts | {"p_value": (reached + 1) / (permutations + 1), "note": " ".join(remarks)}


def _subsample(codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The positions of at most `MOST_SAMPLES` samples, taken from each level in turn so that rare levels stay whole."""
    most = max(MOST_SAMPLES, SAMPLES_A_LEVEL * (codes.max() + 1))
    if len(codes) <= most:
        return np.arange(len(codes))
    order = rng.permutation(len(codes))
    turns = pd.Series(order).groupby(codes[order]).cumcount().to_numpy()
    return np.sort(order[np.argsort(turns, kind="stable")[:most]])


def _units_compared(subjects: np.ndarray, codes: np.ndarray, cells: np.ndarray) -> tuple[bool, int]:
    """Whether the comparison is within subjects, and on how many it rests. A subject counts once in each level."""
    first = np.unique(cells, return_index=True)[1]
    levels_of_subjects, subjects_of_levels = np.bincount(subjects[first]), np.bincount(codes[first])
    variance = len(first) - (subjects_of_levels**2).sum() / len(first)
    n_units, n_varying = len(levels_of_subjects), int((levels_of_subjects > 1).sum())
    within = n_varying > 0 and compares_within((len(first) - n_units) / variance, n_varying, n_units)
    return within, n_varying if within else n_units


def _average(
    roots: np.ndarray, codes: np.ndarray, adjusters: list[np.ndarray], units: np.ndarray, subjects: np.ndarray | None
) -> _Units:
    """Average the samples of each unit. ``subjects`` is given for a comparison within them."""
    sizes, first = np.bincount(units), np.unique(units, return_index=True)[1]
    into_units = averaging(units)

    def mean(values: np.ndarray) -> np.ndarray:
        if is_constant_within(values, units):
            return values[first]
        if values.dtype.kind == "f":
            return into_units @ values
        return (into_units @ indicator(values, values.max() + 1).T).toarray()[:, 1:]

    responses, confounders = into_units @ roots, [mean(values) for values in adjusters]
    if subjects is None:
        adjustment = Adjustment(confounders, _precisions(roots, responses, units))
        blocks = _blocks(adjustment.intercepts, confounders)
    else:
        adjustment = Adjustment(confounders, np.ones(len(sizes)), subjects[first])
        blocks = adjustment.intercepts
    return _Units(responses, adjustment.basis_of(adjustment.terms(mean(codes))), adjustment, blocks)


def _precisions(roots: np.ndarray, means: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Weights that make subjects exchangeable, although the mean of few samples is noisier than that of many."""
    sizes, total = np.bincount(units), means.var(axis=0, ddof=1).sum()
    if sizes.min() == sizes.max() or total < 1e-18:
        return np.ones(len(sizes))
    noise = ((roots - means[units]) ** 2).sum() / (len(units) - len(sizes)) / sizes
    return total / (max(total - noise.mean(), total / 20) + noise)


def _blocks(blocks: np.ndarray, confounders: list[np.ndarray]) -> np.ndarray:
    """Group the units that are alike in the confounders, which may change the spread as well as the mean."""
    for values in confounders:
        if values.ndim == 2:
            continue
        quartered = values if values.dtype.kind != "f" else np.digitize(values, np.quantile(values, [0.25, 0.5, 0.75]))
        finer = combinations(blocks, quartered)
        if len(finer) >= BLOCK_SIZE * (finer.max() + 1):
            blocks = finer
    return blocks


def _shuffles(blocks: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """``n`` random orders of the units, each of which keeps every unit in its block."""
    orders = np.empty((n, len(blocks)), np.intp)
    orders[:, np.argsort(blocks)] = np.argsort(blocks + rng.random((n, len(blocks))), axis=1)
    return orders


def _explained(units: _Units, residuals: np.ndarray, orders: np.ndarray) -> np.ndarray:
    """For each order of the residuals (Freedman and Lane), the fraction explained of all topics and then of each."""
    shuffled = residuals.take(orders.T, axis=0).reshape(len(residuals), -1)

    def squares(basis: Any) -> np.ndarray:
        return ((basis.T @ shuffled) ** 2).sum(axis=0).reshape(len(orders), -1)

    left = (residuals**2).sum(axis=0) - sum(map(squares, units.adjustment.bases))
    gained, left = (np.column_stack([each.sum(axis=1), each]) for each in (squares(units.levels), left))
    return np.divide(gained, left, out=np.zeros_like(left), where=left > 1e-12)
