"""In how many samples each topic is present."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from .._errors import InputError
from ..counts import CountsLike
from ..labels import levels, sample_column
from ..limits import check_threshold
from ..model import TopicModel, check_model
from ._arguments import Column, check_level, indicator, matched
from .intervals import Errors, angles, membership_errors


def prevalence(
    model: TopicModel,
    counts: CountsLike | None = None,
    *,
    threshold: float = 0.1,
    by: Column | None = None,
    level: float = 0.9,
    threads: int | None = None,
) -> pd.DataFrame:
    """The fraction of samples whose membership of each topic is strictly above a threshold.

    Parameters
    ----------
    model : TopicModel
    counts : AnnData, DataFrame or array, optional
        Adds a posterior interval. It holds the counting noise in these samples, not the chance in choosing them.
    threshold : float, default 0.1
    by : str or Series, optional
        Gives a row for each group as well as each topic. Samples with no value are in no group.
    level : float, default 0.9
    threads : int, optional

    Returns
    -------
    DataFrame
        ``topic``, ``group`` (with ``by``), ``share``, ``prevalence``, ``prevalence_low`` and ``prevalence_high`` (with
        ``counts``), ``threshold``, ``n_above`` and ``n_samples``.
    """
    check_model(model)
    check_threshold(threshold)
    check_level(level)
    model, found = (model, None) if counts is None else matched(model, counts)
    groups = None if by is None else sample_column(model.samples, by, "by")
    if groups is not None and groups.isna().all():
        raise InputError(f"by: no sample has a value of {groups.name!r}. Name a column that is filled in.")
    errors = None if found is None or model.topics is None else membership_errors(model, found, threads)
    return prevalence_table(model, errors, threshold, groups, level)


def prevalence_curve(model: TopicModel, thresholds: Iterable[float] | None = None) -> pd.DataFrame:
    """Prevalence over many thresholds, to show how much it depends on the choice of one.

    Parameters
    ----------
    model : TopicModel
    thresholds : list of float, optional
        By default, 0 to 1 in steps of 0.01.

    Returns
    -------
    DataFrame
        ``topic``, ``threshold``, ``prevalence``, ``n_above`` and ``n_samples``.
    """
    check_model(model)
    if not isinstance(thresholds, Iterable | None):
        raise InputError(f"thresholds must be a list of memberships, not {thresholds!r}. For one, use prevalence.")
    steps = np.arange(101) / 100 if thresholds is None else np.array(list(thresholds))
    for step in steps.tolist():
        check_threshold(step)
    n_samples = len(model.memberships)
    at_most = [np.searchsorted(np.sort(column), steps, side="right") for column in model.memberships.to_numpy().T]
    above = n_samples - np.concatenate(at_most)
    return pd.DataFrame(
        {
            "topic": model.memberships.columns.repeat(len(steps)),
            "threshold": np.tile(steps, model.k),
            "prevalence": above / n_samples,
            "n_above": above,
            "n_samples": n_samples,
        }
    )


def prevalence_table(
    model: TopicModel, errors: Errors | None, threshold: float, groups: pd.Series | None = None, level: float = 0.9
) -> pd.DataFrame:
    """The table of `prevalence`."""
    memberships = model.memberships.to_numpy()
    codes, names = (np.zeros(len(memberships), int), ["all"]) if groups is None else levels(groups)
    within = indicator(codes, len(names))

    def total(values: np.ndarray) -> np.ndarray:
        return (within @ values).T.ravel()

    sizes, above = np.tile(within.sum(axis=1), model.k), total(memberships > threshold)
    table = {"topic": model.memberships.columns.repeat(len(names))}
    if groups is not None:
        table["group"] = names * model.k
    table |= {"share": total(memberships) / sizes, "prevalence": above / sizes}
    if errors is not None:
        # Each sample is above the threshold with its own chance. Error in the topics moves all the chances together.
        margins = np.clip((angles(memberships) - angles(threshold)) / np.maximum(errors.noise, 1e-100), -40, 40)
        chances = np.where(errors.noise > 0, ndtr(margins), memberships > threshold)
        shift = errors.shared * total(np.exp(-(margins**2) / 2) * (errors.noise > 0)) / np.sqrt(2 * np.pi)
        centre, reach = total(chances), ndtri((1 + level) / 2) * np.sqrt(total(chances * (1 - chances)) + shift**2)
        table["prevalence_low"] = np.clip(np.rint(centre - reach), 0, above) / sizes
        table["prevalence_high"] = np.clip(np.rint(centre + reach), above, sizes) / sizes
    return pd.DataFrame(table | {"threshold": threshold, "n_above": above.astype(int), "n_samples": sizes.astype(int)})
