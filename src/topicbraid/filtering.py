"""Set aside samples and features, and record each one. Counts stay sparse, and on disk if they are there."""

import re
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from anndata import AnnData

from ._errors import InputError, examples
from .counts import Counts, CountsLike, as_counts
from .counts.on_disk import as_x
from .counts.record import Record
from .features.matching import member_names, set_matrix
from .features.taxonomy import symbols
from .features.technical import technical_sets
from .labels import sample_column
from .limits import check_whole

Where: TypeAlias = str | Iterable[str] | Mapping[str, Any] | pd.Series

_CONDITION = re.compile(r"\s*(.+?)\s*(==|!=|<=|>=|=|<|>)\s*(.*?)\s*")
_COMPARISONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge"}


def filter_counts(
    counts: CountsLike,
    *,
    min_depth: float | None = None,
    min_samples: int | None = None,
    most_variable: int | None = None,
    drop_features: str | Iterable[str] | None = None,
    drop_sets: str | Iterable[str] | Mapping[str, Iterable[str]] | None = None,
    where: Where | None = None,
    layer: str | None = None,
) -> AnnData:
    """Keep some samples and features. Nothing is filtered unless asked for.

    The steps run in this order, each on what is left: ``where``, ``drop_features``, ``drop_sets``, ``min_depth``,
    ``min_samples``, ``most_variable``. Last, samples that the steps have emptied are set aside.

    Parameters
    ----------
    counts : AnnData, DataFrame or array of shape (n_samples, n_features)
        Raw counts. Left unchanged.
    min_depth : float, optional
        Keep samples with at least this total count.
    min_samples : int, optional
        Keep features that have counts in at least this many samples.
    most_variable : int, optional
        Keep this many features: those with the largest Poisson deviance from one frequency in all samples.
    drop_features : list of str, optional
        Feature IDs, gene symbols, or taxa at any rank, such as ``"Chloroplast"``.
    drop_sets : list of str or dict, optional
        Any of ``"mitochondrial"``, ``"ribosomal"``, ``"haemoglobin"`` and ``"stress"``, or sets of your own by name.
    where : str, list of str, dict or Series, optional
        Keep samples that meet every condition: ``"site=gut,skin"``, ``"site!=blank"``, ``"day>=3"``,
        ``{"site": ["gut", "skin"]}``, or a boolean Series indexed by sample. A missing value meets only ``!=``.
    layer : str, optional
        AnnData layer to read instead of ``X``.

    Returns
    -------
    AnnData
        The counts left, in ``X``. ``uns["topicbraid"]["set_aside"]`` lists all that went, with the reason.
    """
    if min_depth is not None and (isinstance(min_depth, bool) or not isinstance(min_depth, Real) or not min_depth >= 0):
        raise InputError(f"min_depth must be a number of at least 0, not {min_depth!r}.")
    check_whole("min_samples", 0 if min_samples is None else min_samples, 0)
    check_whole("most_variable", 1 if most_variable is None else most_variable, 1)
    given = counts if isinstance(counts, AnnData) else AnnData()
    record, whole = Record.of(given.uns), as_counts(counts, layer=layer)
    samples, features = _Kept("sample", whole.samples.index, record), _Kept("feature", whole.features.index, record)

    for text, met in _conditions(whole.samples, where):
        samples.drop(~met, f"not {text}")
    if names := _listed(drop_features):
        features.drop(_named(whole.features, names, "drop_features", record), "named in drop_features")
    for name, members in _sets(whole.features, drop_sets, record).items():
        features.drop(members, f"in the set {name}")
    if min_depth:
        depths = whole.select(columns=features.mask).depths
        samples.drop(depths < min_depth, f"depth below {min_depth:,.10g}")
    if min_samples:
        features.drop(_occurrences(whole, samples.mask) < min_samples, f"in fewer than {min_samples:,} samples")
    if most_variable:
        order = np.argsort(-_deviances(whole.select(samples.mask, features.mask)), kind="stable")
        lesser = np.isin(np.arange(whole.shape[1]), np.flatnonzero(features.mask)[order[most_variable:]])
        features.drop(lesser, f"not among the {most_variable:,} most variable")

    left = whole.select(samples.mask, features.mask)
    emptied = (left.depths == 0) & (whole.depths[samples.mask] > 0)
    samples.drop(whole.samples.index.isin(left.samples.index[emptied]), "no counts left after filtering")
    left = left.select(~emptied)
    record.estimated |= whole.estimated  # a part of estimated counts may look less like counts
    return AnnData(
        as_x(left),
        obs=_trimmed(left.samples),
        var=_trimmed(left.features),
        obsm={name: values[samples.mask] for name, values in given.obsm.items()},
        varm={name: values[features.mask] for name, values in given.varm.items() if whole.layer != "raw"},
        uns={**given.uns, "topicbraid": {**given.uns.get("topicbraid", {}), **record.as_dict()}},
    )


class _Kept:
    def __init__(self, kind: str, labels: pd.Index, record: Record) -> None:
        self.kind, self.labels, self.record, self.mask = kind, labels, record, np.ones(len(labels), dtype=bool)

    def drop(self, unwanted: np.ndarray, reason: str) -> None:
        self.record.set_aside(self.kind, self.labels[self.mask & unwanted], reason)
        self.mask = self.mask & ~unwanted
        if not self.mask.any():
            raise InputError(f"Filtering leaves no {self.kind}s: the last were set aside as {reason!r}. Filter less.")


def _listed(values: Any) -> list[Any]:
    if values is None:
        return []
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def _conditions(samples: pd.DataFrame, where: Where | None) -> list[tuple[str, np.ndarray]]:
    """Each condition in words, and which samples meet it."""
    if isinstance(where, pd.Series):
        if not pd.api.types.is_bool_dtype(where):
            raise InputError(f"where must be a Series of True and False, not of {where.dtype}.")
        return [("chosen by where", sample_column(samples, where, "where").to_numpy(dtype=bool, na_value=False))]
    if isinstance(where, Mapping):
        return [
            (f"{name}={','.join(map(str, wanted))}", _among(sample_column(samples, name, "where"), wanted))
            for name, wanted in ((name, _listed(values)) for name, values in where.items())
        ]
    return [(text, _meets(samples, text)) for text in _listed(where)]


def _meets(samples: pd.DataFrame, condition: object) -> np.ndarray:
    if not isinstance(condition, str) or not (found := _CONDITION.fullmatch(condition)):
        raise InputError(f"where: {condition!r} is not a condition such as 'site=gut,skin', 'site!=blank' or 'day>=3'.")
    name, sign, value = found.groups()
    column = sample_column(samples, name, "where")
    if sign in _COMPARISONS:
        if column.dtype.kind not in "iufM":
            raise InputError(f"where: {sign} needs numbers or dates, but {name!r} holds {examples(column.unique())}.")
        return getattr(column, _COMPARISONS[sign])(_like(column, value)).to_numpy(dtype=bool, na_value=False)
    values = [value] if (column.astype(str) == value).any() else [part.strip() for part in value.split(",")]
    return _among(column, values) ^ (sign == "!=")


def _among(column: pd.Series, values: list[Any]) -> np.ndarray:
    comparable = column if column.dtype.kind in "iufM" else column.astype(object).map(str, na_action="ignore")
    wanted = [_like(column, value) for value in values]
    for value, meant in zip(values, wanted, strict=True):
        if not comparable.isin([meant]).any():
            found = examples(column.dropna().unique(), 20)
            raise InputError(f"where: no sample has {value!r} in {column.name!r}. Its values are {found}.")
    return comparable.isin(wanted).to_numpy(dtype=bool)


def _like(column: pd.Series, value: Any) -> Any:
    """The value in the column's own type."""
    try:
        if column.dtype.kind == "M":
            return pd.to_datetime(value, format="ISO8601")
        if str(value).lower() in ("true", "false") and str(value) not in set(map(str, column.unique())):
            return str(value).capitalize()
        return float(value) if column.dtype.kind in "iuf" else str(value)
    except (TypeError, ValueError):
        what = "dates, written like 2024-01-31" if column.dtype.kind == "M" else "numbers"
        raise InputError(f"where: {column.name!r} holds {what}, and {value!r} is not one.") from None


def _sets(features: pd.DataFrame, sets: Any, record: Record) -> dict[str, np.ndarray]:
    if isinstance(sets, Mapping):
        return {name: _named(features, members, f"the set {name}", record) for name, members in sets.items()}
    if not (names := [str(name).lower().replace("hemo", "haemo") for name in _listed(sets)]):
        return {}
    known = technical_sets(features)
    for name in names:
        if name not in known:
            raise InputError(f"drop_sets: there is no set {name!r}. The built-in sets are {examples(known, 10)}.")
        if not known[name].any():
            record.warn(f"No {name} genes were found by symbol among features such as {examples(symbols(features))}.")
    return {name: known[name] for name in names}


def _named(features: pd.DataFrame, members: Any, what: str, record: Record) -> np.ndarray:
    names = member_names(what, members)
    found = set_matrix(features, {name: [name] for name in names})
    if not found.nnz:
        raise InputError(
            f"No feature has an ID, symbol or taxon named in {what} ({examples(names)}). "
            f"The features look like {examples(symbols(features))}."
        )
    if absent := [name for name, size in zip(dict.fromkeys(names), found.sum(axis=1), strict=True) if not size]:
        record.warn(f"{len(absent):,} of the names in {what} match no feature: {examples(absent)}.")
    return found.sum(axis=0) > 0


def _occurrences(counts: Counts, samples: np.ndarray) -> np.ndarray:
    occurrences = np.zeros(counts.shape[1], dtype=np.int64)
    for span, chunk in counts.chunks():
        occurrences += np.bincount(
            chunk.indices[np.repeat(samples[span], np.diff(chunk.indptr))], minlength=len(occurrences)
        )
    return occurrences


def _deviances(counts: Counts) -> np.ndarray:
    """Half of each feature's Poisson deviance: the sum of x log(x / expected), to which zeros add nothing."""
    deviances, frequencies = np.zeros(counts.shape[1]), counts.totals / max(counts.totals.sum(), 1e-300)
    for span, chunk in counts.chunks():
        expected = np.repeat(counts.depths[span], np.diff(chunk.indptr)) * frequencies[chunk.indices]
        deviances += np.bincount(chunk.indices, chunk.data * np.log(chunk.data / expected), counts.shape[1])
    return np.where(counts.totals > 0, deviances, -1)


def _trimmed(table: pd.DataFrame) -> pd.DataFrame:
    """A copy without the categories that no row has any more."""
    table = table.copy()
    for name in table.select_dtypes("category"):
        table[name] = table[name].cat.remove_unused_categories()
    return table
