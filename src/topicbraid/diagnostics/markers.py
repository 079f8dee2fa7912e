"""Each feature's fold change between topics, with its uncertainty."""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from .._errors import InputError, examples, warn
from .._parallel import serial_blas
from ..counts import CountsLike
from ..features.taxonomy import feature_labels
from ..labels import sample_column
from ..limits import check_whole
from ..model import TopicModel, check_model
from ._arguments import Column, check_level, indicator, matched
from .comparison import MIN_UNITS, usable_samples
from .multiplicity import q_values
from .shrinkage import shrink
from .support import is_few

if TYPE_CHECKING:
    from .marker_regression import Regressions

Q_VALUE = 0.05
LEAST_CHANGE = 0.25  # log2; topics sum to 1, so one topic's markers shift all its other features by about this much


def markers(
    model: TopicModel,
    counts: CountsLike,
    *,
    against: str = "nearest",
    subject: Column | None = None,
    level: float = 0.95,
    max_samples: int | None = None,
    rng: int = 0,
    threads: int | None = None,
) -> pd.DataFrame:
    """Estimate each feature's fold change in each topic, with an interval and a test.

    With the memberships given, each feature is a Poisson regression on them, with sandwich errors. Fitted memberships
    exaggerate fold changes, as a fit sets the topics as far apart as the counts allow: trust the order above the size.

    Parameters
    ----------
    model : TopicModel
        It needs at least two topics. Its batch factors and depth cap are respected.
    counts : AnnData, DataFrame or array
        The counts that the model was fitted to. They may be on disk. Shallow samples are left out.
    against : "nearest", "rest" or a topic
        What to compare each topic with: the other topic whose weight is closest, feature by feature; the mean of
        the other topics, weighted by their shares; or one topic, which then has no rows.
    subject : str or Series, optional
        Who each sample came from. Errors are then clustered by subject.
    level : float, default 0.95
    max_samples : int, optional
        Use a random subsample of this size.
    rng : int, default 0
        Seeds the subsample.
    threads : int, optional

    Returns
    -------
    DataFrame
        A row for each topic and feature, with a topic's best markers first: ``topic``, ``feature``, ``label``,
        ``log2_fold_change`` (shrunk), ``low``, ``high``, ``p_value`` (for a log2 fold change beyond ±0.25), ``q_value``
        (over the table), ``against``, ``weight``, ``support`` (the effective number of samples behind the weight) and
        ``few_samples``. ``attrs["notes"]`` says which samples were left out.
    """
    from .marker_regression import regress

    check_model(model)
    check_level(level)
    topics = model.memberships.columns
    if model.k < 2:
        raise InputError("Markers compare topics with each other, and this model has only one. Use top_features.")
    if against not in ("nearest", "rest", *topics):
        raise InputError(f"against must be 'nearest', 'rest' or a topic ({examples(topics, 20)}), not {against!r}.")
    model, found = matched(model, counts)
    if model.topics is None:  # any topics serve as a start
        model.features = found.features
        model.topics = pd.DataFrame(np.tile(found.frequencies, (model.k, 1)), topics, found.features.index)
    given = [] if subject is None else [sample_column(model.samples, subject, "subject")]
    rows, notes = _samples(model, found.depths, given, max_samples, rng)
    subjects = pd.factorize(given[0].iloc[rows])[0] if given else None
    weights, found = model.sample_weights(found.depths)[rows], found.select(rows)
    masses = model.memberships.to_numpy()[rows] * (weights * found.depths)[:, None]
    over_subjects = subjects is not None and subjects.max() + 1 >= MIN_UNITS
    if subjects is not None and not over_subjects:
        notes.append(f"With fewer than {MIN_UNITS} subjects, the markers' q-values hold only for these subjects.")
        warn(notes[-1])
    totals = indicator(subjects, subjects.max() + 1) @ masses if subjects is not None and over_subjects else masses
    n_units = totals.sum(axis=0) ** 2 / np.maximum((totals**2).sum(axis=0), 1e-300)
    compare = partial(_compare, topics=topics, against=against, shares=model.shares.to_numpy(), n_units=n_units, over_subjects=over_subjects)
    with serial_blas():
        parts = list(regress(model, found, rows, weights, subjects, compare, threads))
        changes = _Changes(*(np.concatenate(arrays).T for arrays in zip(*parts, strict=True)))
        table = _table(model, changes, against, model.memberships.to_numpy()[rows].sum(axis=0), level)
    table.attrs["notes"] = notes
    return table


def _samples(
    model: TopicModel, depths: np.ndarray, needed: list[pd.Series], most: int | None, rng: int
) -> tuple[np.ndarray, list[str]]:
    """The positions of the samples to use, and a sentence on each kind that is left out."""
    usable, left_out = usable_samples(model, needed)
    rows = np.flatnonzero(usable & (depths > 0))
    if len(rows) < 2:
        raise InputError(f"Markers need two samples that have counts and a subject, and there are {len(rows)}.")
    reasons = {"n_shallow": "that are shallow", "n_missing": "with no subject"}
    notes = [f"Markers leave out {n:,} of the samples, {reasons[kind]}." for kind, n in left_out.items() if n]
    if most is not None:
        check_whole("max_samples", most, 2)
        check_whole("rng", rng, 0)
        if len(rows) > most:
            notes.append(f"Markers are from a random {most:,} of {len(rows):,} samples.")
            rows = np.sort(np.random.default_rng(rng).choice(rows, most, replace=False))
    return rows, notes


class _Changes(NamedTuple):
    """For each feature and topic."""

    estimate: np.ndarray  # log2
    error: np.ndarray
    freedom: np.ndarray
    other: np.ndarray  # the topic that has most weight in the comparison
    weight: np.ndarray
    support: np.ndarray


def _compare(
    fits: "Regressions", topics: pd.Index, against: str, shares: np.ndarray, n_units: np.ndarray, over_subjects: bool
) -> _Changes:
    """``n_units`` is each topic's effective number of subjects, or of samples."""
    weights, own = fits.weights, np.eye(len(topics))
    if against == "nearest":
        logs = np.log(weights)
        mixing = own[np.where(own, np.inf, np.abs(logs[:, :, None] - logs[:, None])).argmin(axis=2)]
    elif against == "rest":
        mixing = (1 - own) * np.maximum(shares, 1e-12)
        mixing /= mixing.sum(axis=1, keepdims=True)
    else:
        mixing = own[np.full(len(topics), topics.get_loc(against))]
    parts = mixing * weights[:, None]
    rivals, other = parts.sum(axis=2), parts.argmax(axis=2)
    gradient = own - parts / rivals[..., None]
    variances = [(gradient @ covariance * gradient).sum(axis=2) for covariance in fits.covariances]
    # The variance is known only as well as the units that hold the higher side's counts, or the lower side's topic.
    support = fits.subject_support if over_subjects and fits.subject_support is not None else fits.support
    higher = np.where(weights > rivals, support, np.take_along_axis(support, other, axis=1))
    freedom = np.maximum(np.minimum(higher, np.minimum(n_units, n_units[other])) - 1, 1)
    variances[-1] = variances[-1] * (1 + 1 / freedom)
    error = np.sqrt(np.max(variances, axis=0)) / np.log(2)
    return _Changes(np.log2(weights / rivals), error, freedom, other, weights, fits.support)


def _table(model: TopicModel, changes: _Changes, against: str, sizes: np.ndarray, level: float) -> pd.DataFrame:
    topics = model.memberships.columns
    kept = np.flatnonzero(topics != against)
    estimate, error, freedom, other, weight, support = (values[kept].ravel() for values in changes)
    topic, feature = np.divmod(np.arange(len(estimate)), len(model.features))
    topic = kept[topic]
    # The quantile is slow to compute, and smooth in 1 / freedom.
    grid = np.linspace(1e-9, 1, 1000)
    reach = np.interp(1 / freedom, grid, stdtrit(1 / grid, (1 + level) / 2)) * error
    p_value = np.minimum(sum(stdtr(freedom, (edge - np.abs(estimate)) / error) for edge in (LEAST_CHANGE, -LEAST_CHANGE)), 1)
    shrunk = shrink(estimate, error * np.interp(1 / freedom, grid, stdtrit(1 / grid, 0.975)) / 1.96)
    q_value, few = q_values(p_value), is_few(support, sizes[topic])
    low, high = np.minimum(estimate - reach, shrunk), np.maximum(estimate + reach, shrunk)
    is_marker = (q_value < Q_VALUE) & (estimate > 0) & ~few
    order = np.lexsort((-low, ~is_marker, topic))
    table = {
        "topic": topics.to_numpy()[topic],
        "feature": model.features.index.to_numpy()[feature],
        "label": feature_labels(model.features).to_numpy()[feature],
        "log2_fold_change": shrunk,
        "low": low,
        "high": high,
        "p_value": p_value,
        "q_value": q_value,
        "against": np.full(len(order), "rest", object) if against == "rest" else topics.to_numpy()[other],
        "weight": weight,
        "support": support,
        "few_samples": few,
    }
    return pd.DataFrame({name: values[order] for name, values in table.items()})
