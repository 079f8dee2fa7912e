"""Statistics for `predictive_check`. Each shows one way in which counts can depart from a topic model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ._errors import InputError
from .counts import Counts
from .features.matching import set_mask
from .limits import check_threshold, check_whole
from .model import TopicModel

__all__ = ["depth", "high_membership", "leftover_structure", "pearson", "set_counts", "set_fraction"]

Rows = dict[str, np.ndarray]  # for each row of the result, one value a table

OUTLIER_FENCE = 3 * 1.4826  # median absolute deviations; three standard deviations of a normal distribution


@dataclass(frozen=True)
class Tables:
    """Several count tables, observed or replicated."""

    counts: Any  # pooled: an array of tables × samples × pools; otherwise a list of sparse matrices
    probabilities: np.ndarray | None  # pooled: those that each replicate was drawn from
    frequencies: np.ndarray  # each pool's share of the observed counts
    model: TopicModel
    rows: np.ndarray  # the samples' positions in the model


class Statistic(ABC):
    """A summary of a count table, worked out for many replicates at once."""

    name: str
    uses_probabilities = False  # if so, the observed value differs from draw to draw
    logarithmic = False  # whether the samples' values span orders of magnitude

    @property
    def quantity(self) -> str | None:
        """What `values` measures, where it gives one number for each sample of each table."""
        return None

    def pools(self, counts: Counts) -> np.ndarray | None:
        """Each feature's pool. The features of a pool are summed and drawn as one. None draws every feature."""
        return None

    @abstractmethod
    def values(self, tables: Tables) -> Any:
        """Do the work that all groups of samples share."""

    @abstractmethod
    def rows(self, values: Any, samples: np.ndarray, model: TopicModel) -> Rows:
        """Summarise one group of samples. Only a row that counts samples has an integer type."""


def set_fraction(features: Iterable[str], *, name: str = "set_fraction") -> Statistic:
    """The fraction of each sample's counts that lie in a set of features.

    The rows are its ``mean``, its ``sd``, and ``outliers``: the number of samples more than three robust standard
    deviations from the median. Any model fits the overall mean, so faults show in the others, or within a group.

    Parameters
    ----------
    features : list of str
        IDs or symbols. Those that the model lacks are ignored.
    name : str
        Labels the rows, in the column ``check``.
    """
    return _InSet(name, features, fraction=True)


def set_counts(features: Iterable[str], *, name: str = "set_counts") -> Statistic:
    """Each sample's total count in a set of features, with the rows and the arguments of `set_fraction`."""
    return _InSet(name, features, fraction=False)


def high_membership(threshold: float = 0.5) -> Statistic:
    """For each topic, the number of samples whose membership is above ``threshold``. Each replicate is projected."""
    check_threshold(threshold)
    return _HighMembership(threshold)


def depth() -> Statistic:
    """The ``mean``, ``sd`` and quartiles of the samples' depths. It tells something only with ``depth="simulated"``."""
    return _Depth()


def pearson(n_features: int = 200) -> Statistic:
    """The mean squared Pearson residual over the commonest features: spread beyond counting noise."""
    check_whole("n_features", n_features, 1)
    return _Pearson(n_features)


def leftover_structure(n_features: int = 200) -> Statistic:
    """Eigenvalue K+1 of the commonest features' scaled counts: the largest pattern that K topics cannot hold."""
    check_whole("n_features", n_features, 1)
    return _Leftover(n_features)


def as_statistic(statistic: object) -> Statistic:
    """Accept a statistic of this module, called or not, or the user's own function."""
    if isinstance(statistic, Statistic):
        return statistic
    if not callable(statistic):
        raise InputError(
            "statistic must be one of topicbraid.checks, such as checks.pearson(), or a function of a sparse counts "
            f"matrix, not {statistic!r}."
        )
    if statistic in (set_fraction, set_counts):
        raise InputError("A statistic of a set needs its features, as in checks.set_fraction(['CD3D', 'CD3E']).")
    return statistic() if statistic in (depth, high_membership, leftover_structure, pearson) else _Custom(statistic)


def _moments(values: np.ndarray) -> Rows:
    return {"mean": values.mean(axis=1)} | ({"sd": values.std(axis=1, ddof=1)} if values.shape[1] > 1 else {})


@dataclass
class _InSet(Statistic):
    name: str
    features: Iterable[str]
    fraction: bool

    @property
    def quantity(self) -> str:
        return "fraction of counts" if self.fraction else "counts"

    def pools(self, counts: Counts) -> np.ndarray:
        return np.where(set_mask(counts.features, self.name, self.features), 0, 1)

    def values(self, tables: Tables) -> np.ndarray:
        return tables.counts[..., 0] / (tables.counts.sum(axis=2) if self.fraction else 1)

    def rows(self, values: np.ndarray, samples: np.ndarray, model: TopicModel) -> Rows:
        values = values[:, samples]
        distances = np.abs(values - np.median(values, axis=1, keepdims=True))
        outliers = distances > OUTLIER_FENCE * np.median(distances, axis=1, keepdims=True)
        return _moments(values) | {"outliers": outliers.sum(axis=1)}


class _Depth(Statistic):
    name, quantity, logarithmic = "depth", "depth", True

    def pools(self, counts: Counts) -> np.ndarray:
        return np.zeros(counts.shape[1], int)

    def values(self, tables: Tables) -> np.ndarray:
        return tables.counts[..., 0]

    def rows(self, values: np.ndarray, samples: np.ndarray, model: TopicModel) -> Rows:
        quartiles = np.quantile(values[:, samples], [0.25, 0.5, 0.75], axis=1)
        names = ("lower_quartile", "median", "upper_quartile")
        return _moments(values[:, samples]) | dict(zip(names, quartiles, strict=True))


@dataclass
class _OfCommonest(Statistic):
    n_features: int

    def pools(self, counts: Counts) -> np.ndarray:
        """A pool for each common feature, and a last one for all the rest."""
        n_common = min(self.n_features, int(np.count_nonzero(counts.totals)))
        pools = np.full(counts.shape[1], n_common)
        pools[np.argsort(-counts.totals, kind="stable")[:n_common]] = np.arange(n_common)
        return pools


class _Pearson(_OfCommonest):
    name, quantity, logarithmic = "pearson", "mean squared Pearson residual", True
    uses_probabilities = True

    def values(self, tables: Tables) -> np.ndarray:
        expected = (tables.counts.sum(axis=2, keepdims=True) * tables.probabilities)[..., : self.n_features]
        # Without the floor, one stray read where almost none is expected would outweigh the whole table.
        return ((tables.counts[..., : self.n_features] - expected) ** 2 / np.maximum(expected, 1)).mean(axis=2)

    def rows(self, values: np.ndarray, samples: np.ndarray, model: TopicModel) -> Rows:
        return {self.name: values[:, samples].mean(axis=1)}


class _Leftover(_OfCommonest):
    name = "leftover_structure"

    def values(self, tables: Tables) -> np.ndarray:
        # This scaling keeps the expected table's rank at K, and gives counting noise a variance near 1 throughout.
        common = np.flatnonzero(tables.frequencies[: self.n_features])
        depths = tables.counts.sum(axis=2, keepdims=True)
        return tables.counts[..., common] / np.sqrt(depths * tables.frequencies[common])

    def rows(self, values: np.ndarray, samples: np.ndarray, model: TopicModel) -> Rows:
        scaled = values[:, samples]
        if min(scaled.shape[1:]) <= model.k:
            return {}
        products = scaled @ scaled.mT if len(samples) < scaled.shape[2] else scaled.mT @ scaled
        return {self.name: np.linalg.eigvalsh(products)[:, -model.k - 1] / len(samples)}


@dataclass
class _HighMembership(Statistic):
    threshold: float
    name = "high_membership"

    def values(self, tables: Tables) -> np.ndarray:
        from .fitting.inference import model_memberships

        return np.array([model_memberships(tables.model, each, tables.rows) > self.threshold for each in tables.counts])

    def rows(self, values: np.ndarray, samples: np.ndarray, model: TopicModel) -> Rows:
        return dict(zip(model.memberships.columns, values[:, samples].sum(axis=1).T, strict=True))


class _Custom(Statistic):
    def __init__(self, function: Callable[[sparse.csr_array], Any]) -> None:
        self.function, self.name = function, getattr(function, "__name__", "custom").replace("<lambda>", "custom")

    def values(self, tables: Tables) -> list[sparse.csr_array]:
        return tables.counts

    def rows(self, values: list[sparse.csr_array], samples: np.ndarray, model: TopicModel) -> Rows:
        # Indexing copies, so the function cannot change the user's counts. Floats cannot overflow in it.
        results = [self._named(self.function(matrix[samples].astype(float))) for matrix in values]
        return {row: np.array([result[row] for result in results if row in result]) for row in results[0]}

    def _named(self, result: Any) -> dict[str, float]:
        try:
            if isinstance(result, dict | pd.Series):
                return {str(row): float(value) for row, value in result.items()}
            numbers = np.ravel(np.asarray(result)).tolist()
            names = [self.name] if len(numbers) == 1 else [f"{self.name}[{at}]" for at in range(len(numbers))]
            return dict(zip(names, map(float, numbers), strict=True))
        except (TypeError, ValueError):
            raise InputError(
                f"The statistic {self.name} must return a number, or a list or dict of numbers, "
                f"not this {type(result).__name__}."
            ) from None
