"""The steps of a filter, in order. Counts stay sparse, and on disk if they are there."""

from collections.abc import Iterable, Mapping
from copy import copy
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .._errors import InputError, warn
from ..counts import Counts, CountsLike
from ..counts.record import Record, plural
from ..counts.study import Study
from ..labels import as_list
from ..limits import check_whole
from .conditions import Where, conditions
from .named_features import FeatureNames, named_features, named_sets
from .ranks import sum_to_rank

if TYPE_CHECKING:
    from anndata import AnnData


def filter_counts(
    counts: CountsLike,
    *,
    min_depth: float | None = None,
    min_samples: int | None = None,
    most_variable: int | None = None,
    keep_features: FeatureNames | None = None,
    drop_features: FeatureNames | None = None,
    drop_sets: str | Iterable[str] | Mapping[str, Iterable[str]] | None = None,
    where: Where | None = None,
    rank: str | None = None,
    layer: str | None = None,
    estimated: bool = False,
) -> "AnnData":
    """Keep some samples and features. Nothing is filtered unless asked for.

    The steps run in this order, each on what is left: ``where``, ``keep_features``, ``drop_features``, ``drop_sets``,
    ``rank``, ``min_depth``, ``min_samples``, ``most_variable``. Last, samples that they have emptied are set aside.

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
    keep_features, drop_features : list of str or Path, optional
        Feature IDs, gene symbols, taxa at any rank (``"Chloroplast"``, ``"Unassigned"``), or patterns with ``*`` and
        ``?``. A ``Path`` is a file that lists them.
    drop_sets : list of str or dict, optional
        Any of ``"mitochondrial"``, ``"ribosomal"``, ``"haemoglobin"`` and ``"stress"``, or sets of your own by name.
    where : str, list of str, dict or Series, optional
        Keep samples that meet every condition: ``"site=gut,skin"``, ``"site!=blank"``, ``"day>=3"``,
        ``{"site": ["gut", "skin"]}``, or a boolean Series indexed by sample. A missing value meets only ``!=``.
    rank : str, optional
        Sum features to a taxonomic rank, such as ``"Genus"``. Those with no name there are pooled under their lowest
        known taxon, so the total is kept.
    layer, estimated
        As in `sweep`.

    Returns
    -------
    AnnData
        The counts left, in ``X``. ``uns["topicbraid"]["set_aside"]`` lists all that went, with the reason.
    """
    steps = where, keep_features, drop_features, drop_sets, rank, min_depth, min_samples, most_variable
    return filter_study(Study.of(counts, layer, estimated, 1), *steps).to_anndata()


def filter_study(
    study: Study,
    where: Where | None = None,
    keep_features: FeatureNames | None = None,
    drop_features: FeatureNames | None = None,
    drop_sets: Any = None,
    rank: str | None = None,
    min_depth: float | None = None,
    min_samples: int | None = None,
    most_variable: int | None = None,
) -> Study:
    if min_depth is not None and (isinstance(min_depth, bool) or not isinstance(min_depth, Real) or not min_depth >= 0):
        raise InputError(f"min_depth must be a number of at least 0, not {min_depth!r}.")
    check_whole("min_samples", 0 if min_samples is None else min_samples, 0)
    check_whole("most_variable", 1 if most_variable is None else most_variable, 1)
    record, whole = Record(**{name: copy(value) for name, value in vars(study.record).items()}), study.counts
    samples, features = _Kept("sample", whole.samples.index, record), _Kept("feature", whole.features.index, record)

    for text, met in conditions(whole.samples, where):
        samples.drop(~met, f"not {text}")
    if keep_features is not None:
        features.drop(~named_features(whole.features, keep_features, "keep_features", record), "not in keep_features")
    if as_list(drop_features):
        features.drop(named_features(whole.features, drop_features, "drop_features", record), "named in drop_features")
    for name, members in named_sets(whole.features, drop_sets, record).items():
        features.drop(members, f"in the set {name}")
    depths = whole.depths
    if rank is not None:
        whole, record.rank = sum_to_rank(whole.select(columns=features.mask), rank), rank
        record.note(f"Summed {plural(features.mask.sum(), 'feature')} into {whole.shape[1]:,} at the rank {rank}.")
        features = _Kept("feature", whole.features.index, record)
    if min_depth:
        samples.drop(whole.select(columns=features.mask).depths < min_depth, f"depth below {min_depth:,.10g}")
    if min_samples:
        features.drop(_occurrences(whole, samples.mask) < min_samples, f"in fewer than {min_samples:,} samples")
    if most_variable:
        order = np.argsort(-_deviances(whole.select(samples.mask, features.mask)), kind="stable")
        lesser = np.isin(np.arange(whole.shape[1]), np.flatnonzero(features.mask)[order[most_variable:]])
        features.drop(lesser, f"not among the {most_variable:,} most variable")

    left = whole.select(samples.mask, features.mask)
    emptied = (left.depths == 0) & (depths[samples.mask] > 0)
    samples.drop(whole.samples.index.isin(left.samples.index[emptied]), "no counts left after filtering")
    left = left.select(~emptied)
    if n_reduced := np.count_nonzero(left.depths < depths[samples.mask] / 2):
        caution = f"Filtering took more than half of the counts of {n_reduced:,} of the {left.shape[0]:,} samples."
        record.cautions.append(caution)
        warn(caution)
    record.estimated |= whole.estimated  # a part of estimated counts may look less like counts
    obsm = {name: values[samples.mask] for name, values in study.obsm.items()}
    varm = {} if rank else {name: values[features.mask] for name, values in study.varm.items()}
    return Study(left.labelled(_trimmed(left.samples), _trimmed(left.features)), record, obsm, varm, study.uns)


class _Kept:
    def __init__(self, kind: str, labels: pd.Index, record: Record) -> None:
        self.kind, self.labels, self.record, self.mask = kind, labels, record, np.ones(len(labels), dtype=bool)

    def drop(self, unwanted: np.ndarray, reason: str) -> None:
        self.record.set_aside(self.kind, self.labels[self.mask & unwanted], reason)
        self.mask = self.mask & ~unwanted
        if not self.mask.any():
            raise InputError(f"Filtering leaves no {self.kind}s: the last were set aside as {reason!r}. Filter less.")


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
