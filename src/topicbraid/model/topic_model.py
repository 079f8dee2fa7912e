"""One topic model, and the record of how it was fitted."""

import warnings
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd

from .._errors import InputError
from ..counts import Counts, CountsLike, as_counts
from ..counts.shallow import is_shallow
from ..features.display_names import feature_labels
from ..labels import as_labels, positions
from ..limits import check_whole
from .conversion import Tables, as_distributions, as_profiles, normalise, scale_factors, topic_ids, unlabelled
from .correction import Correction
from .depth_cap import capped_weights
from .fit_record import FitRecord
from .mixture import Mixture, mixtures
from .notebook import html_summary

DEFAULT_PSEUDO_COUNT = 0.1


class TopicModel:
    """Memberships and topics, fitted here or by another tool.

    Another tool's tables are checked, and converted where only one reading is possible: log-probabilities, a transposed
    table, percentages, rounded values, or one table whose rows need dividing by their sums. Topics keep their names
    and order; those of arrays are named ``k5_t1`` and so on.

    Parameters
    ----------
    memberships : DataFrame or array of shape (n_samples, k)
        Each sample's distribution over topics (γ).
    topics : DataFrame or array of shape (k, n_features), optional
        Each topic's distribution over features (β).
    samples, features : DataFrame, optional
        Annotations, indexed by label. They also give their labels to arrays.
    record : FitRecord, optional
        Set by `fit`, whose DataFrames are taken as they are.
    """

    def __init__(
        self,
        memberships: pd.DataFrame | np.ndarray,
        topics: pd.DataFrame | np.ndarray | None = None,
        *,
        samples: pd.DataFrame | None = None,
        features: pd.DataFrame | None = None,
        record: FitRecord | None = None,
    ) -> None:
        tables: Tables = as_distributions(memberships, topics) if record is None else (memberships, topics)
        rows, columns = tables[0].index, pd.Index([]) if tables[1] is None else tables[1].columns
        self.samples: pd.DataFrame = _annotations(rows, samples, "sample")
        self.features: pd.DataFrame = _annotations(columns, features, "feature")
        names = tables[0].columns
        self.memberships: pd.DataFrame = _relabel(tables[0], self.samples.index, names)
        self.topics: pd.DataFrame | None = (
            None if tables[1] is None else _relabel(tables[1], names, self.features.index)
        )
        self.record = record

    @classmethod
    def from_factors(
        cls,
        loadings: pd.DataFrame | np.ndarray,
        factors: pd.DataFrame | np.ndarray,
        *,
        samples: pd.DataFrame | None = None,
        features: pd.DataFrame | None = None,
    ) -> Self:
        """Convert a non-negative factorisation, such as NMF's W and H or a Poisson NMF's L and F.

        Each factor is scaled to sum to 1, its total moves into the loadings, and each sample's loadings are then scaled
        to sum to 1. The proportions that the model expects in each sample stay as they were.

        Parameters
        ----------
        loadings : DataFrame or array of shape (n_samples, k)
        factors : DataFrame or array of shape (k, n_features)
        samples, features : DataFrame, optional
            Annotations, indexed by label.
        """
        return cls(*scale_factors(loadings, factors), samples=samples, features=features)

    @classmethod
    def from_topics(cls, profiles: pd.DataFrame | np.ndarray, *, features: pd.DataFrame | None = None) -> Self:
        """A model with topics and no samples, for `project`, `match` and transport.

        Parameters
        ----------
        profiles : DataFrame or array of shape (k, n_features)
            A row for each topic or cell type: probabilities, log-probabilities, counts or mean expression, but not
            logged expression. Each row is divided by its sum.
        features : DataFrame, optional
            Annotations, such as gene symbols, indexed by label.
        """
        topics = as_profiles(profiles)
        return cls(pd.DataFrame(np.empty((0, len(topics))), columns=topics.index), topics, features=features)

    @classmethod
    def from_sklearn(cls, estimator: Any, counts: CountsLike, *, layer: str | None = None) -> Self:
        """Convert a fitted scikit-learn ``LatentDirichletAllocation`` or ``NMF``.

        Parameters
        ----------
        estimator
            The fitted estimator. It is not changed.
        counts : AnnData, DataFrame or array of shape (n_samples, n_features)
            The matrix that it was fitted to, which gives the labels and, through ``transform``, the memberships.
        layer : str, optional
            AnnData layer to read instead of ``X``.
        """
        if not hasattr(estimator, "components_"):
            raise InputError(f"This {type(estimator).__name__} has no components_. Give a fitted LDA or NMF.")
        factors, found = estimator.components_, as_counts(counts, layer=layer, estimated=True)
        if hasattr(estimator, "feature_names_in_"):
            places = {"wanted_by": "the estimator", "found_in": "the counts"}
            names = as_labels(estimator.feature_names_in_, "feature")
            found = found.select(columns=positions(names, found.features.index, "feature", **places))
        if found.shape[1] != factors.shape[1]:
            raise InputError(
                f"The estimator has {factors.shape[1]:,} features and the counts {found.shape[1]:,}. "
                "Give the matrix that it was fitted to."
            )
        if factors.min() < 0:
            raise InputError(f"This {type(estimator).__name__} has negative components, so it is not a topic model.")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "X does not have valid feature names")  # they were matched above
            loadings = np.vstack([estimator.transform(chunk.astype(factors.dtype)) for _, chunk in found.chunks()])
        is_lda = np.allclose(loadings.sum(axis=1), 1)  # its components are pseudo-counts, whose totals are not a scale
        if not is_lda:
            loadings = loadings * factors.sum(axis=1)
        names = topic_ids(len(factors))
        tables = normalise(pd.DataFrame(loadings, found.samples.index, names), pd.DataFrame(factors, names))
        return cls(*tables, samples=found.samples, features=found.features)

    @property
    def k(self) -> int:
        return int(self.memberships.shape[1])

    @property
    def shares(self) -> pd.Series:
        """Each topic's mean membership, or even shares for a model with no samples."""
        values = self.memberships.to_numpy()
        shares = values.mean(axis=0, dtype=np.float64) if len(values) else 1 / self.k
        return pd.Series(shares, self.memberships.columns, name="share")

    @property
    def alpha(self) -> float:
        """The pseudo-count on memberships."""
        return self.record.alpha if self.record else DEFAULT_PSEUDO_COUNT

    @property
    def eta(self) -> float:
        """The pseudo-count on topics."""
        return self.record.eta if self.record else DEFAULT_PSEUDO_COUNT

    @property
    def layer(self) -> str | None:
        return self.record.layer if self.record else None

    @property
    def converged(self) -> bool | None:
        """None for another tool's model."""
        return self.record.best.converged if self.record else None

    @property
    def objective(self) -> float | None:
        """The log posterior per count. None for another tool's model."""
        return self.record.best.objective if self.record else None

    @property
    def dropped_samples(self) -> list[str]:
        """Samples that were left out because they had no counts."""
        return list(self.record.dropped_samples) if self.record else []

    @property
    def shallow(self) -> np.ndarray:
        """Which samples had too few counts to be compared with the others. None do where the depths are unknown."""
        depths = self.record.depths if self.record else None
        return np.zeros(len(self.memberships), bool) if depths is None else is_shallow(depths)

    @property
    def sample_weights(self) -> np.ndarray:
        """How much each sample's counts weighed in the topics, under ``depth_cap``."""
        if self.record is None or self.record.depths is None:
            return np.ones(len(self.memberships))
        return capped_weights(self.record.depths, self.record.depth_cap)

    @property
    def feature_weights(self) -> np.ndarray:
        """How much each feature's counts weighed, under ``balance`` and ``correct``."""
        weights = self.record.feature_weights if self.record else None
        return np.ones(len(self.features)) if weights is None else weights

    @property
    def correction(self) -> Correction | None:
        return self.record.correction if self.record else None

    @property
    def corrected(self) -> list[str]:
        """The names of the columns that the fit was corrected for."""
        return list(self.correction.columns) if self.correction else []

    @property
    def batches(self) -> pd.Series | None:
        """Each sample's batch. None without ``correct``."""
        if self.correction is None:
            return None
        labels = pd.Categorical.from_codes(self.correction.codes, pd.Index(self.correction.batches, dtype=object))
        return pd.Series(labels, self.memberships.index, name=" / ".join(self.corrected))

    @property
    def batch_effects(self) -> pd.DataFrame | None:
        """Batches × features: the log2 of each batch's factor for each feature. None without ``correct``."""
        if self.correction is None:
            return None
        batches = pd.Index(self.correction.batches, dtype=object, name="batch")
        return pd.DataFrame(np.log2(self.correction.factors, dtype=np.float64), batches, self.features.index)

    def require_topics(self, purpose: str) -> pd.DataFrame:
        if self.topics is None:
            raise InputError(f"This model has memberships but no topics, and {purpose} needs both.")
        return self.topics

    def mixtures(self, rows: slice | np.ndarray = slice(None)) -> Iterator[Mixture]:
        """The expected proportions of the samples at these positions, as one `Mixture` for each batch among them."""
        topics = self.require_topics("working out expected counts").to_numpy()
        rows = np.arange(*rows.indices(len(self.memberships))) if isinstance(rows, slice) else np.asarray(rows)
        weights = self.record.feature_weights if self.record else None
        return mixtures(rows, self.memberships.to_numpy()[rows], topics, weights, self.correction)

    def validate(self, counts: CountsLike, layer: str | None = None) -> Counts:
        """Validate any counts, by default from the layer that the model was fitted to, where they have it."""
        if layer is None and self.layer is not None:
            has_raw = self.layer == "raw" and getattr(counts, "raw", None) is not None
            layer = self.layer if has_raw or self.layer in getattr(counts, "layers", ()) else None
        return as_counts(counts, layer=layer, estimated=bool(self.record and self.record.estimated))

    def match(self, counts: CountsLike, layer: str | None = None) -> Counts:
        """The counts of this model's samples and features, in the model's order."""
        if self.memberships.empty:
            raise InputError("This model has topics but no samples. Use project to place samples on its topics.")
        found = self.validate(counts, layer)
        places = {"wanted_by": "the model", "found_in": "the counts"}
        rows = positions(self.memberships.index, found.samples.index, "sample", **places)
        if self.topics is None:
            return found.select(rows)
        return found.select(rows, positions(self.topics.columns, found.features.index, "feature", **places))

    def overview(self, n: int = 5) -> pd.DataFrame:
        """A row a topic: ``topic``, ``share`` and, as one text, the labels of its ``n`` heaviest ``top_features``."""
        check_whole("n", n, 1)
        table = self.shares.rename_axis("topic").reset_index()
        if self.topics is not None:
            heaviest = [
                np.argsort(-row, kind="stable")[: min(n, np.count_nonzero(row))] for row in self.topics.to_numpy()
            ]
            shown = np.unique(np.concatenate(heaviest))
            labels = feature_labels(self.features.iloc[shown]).set_axis(shown)
            table["top_features"] = [", ".join(labels[columns]) for columns in heaviest]
        return table

    def __repr__(self) -> str:
        features = "no topics" if self.topics is None else f"{self.topics.shape[1]:,} features"
        return f"TopicModel(K={self.k}, {len(self.memberships):,} samples, {features})"

    def _repr_html_(self) -> str:
        return html_summary(self, self.overview(), ["The fit stopped before it converged."] * (self.converged is False))


def _annotations(axis: pd.Index, table: pd.DataFrame | None, kind: str) -> pd.DataFrame:
    """A row of ``table`` for each label of the axis, or for each position where the axis has no labels."""
    if table is None or axis.empty:
        return pd.DataFrame(index=as_labels(axis, kind))
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"{kind}s must be a DataFrame indexed by {kind}, not this {type(table).__name__}.")
    available = as_labels(table.index, kind)
    labels = available if unlabelled(axis) and len(axis) == len(table) else as_labels(axis, kind)
    if labels.equals(table.index):
        return table
    found = positions(labels, available, kind, wanted_by="the model", found_in=f"the {kind}s table")
    return table.iloc[found].set_axis(labels)


def _relabel(table: pd.DataFrame, index: pd.Index, columns: pd.Index) -> pd.DataFrame:
    """Rows are always contiguous, so that sums over a model do not depend on how it was built."""
    return pd.DataFrame(np.ascontiguousarray(table.to_numpy()), index, columns, copy=False)


def check_model(model: object) -> None:
    if not isinstance(model, TopicModel):
        raise InputError(
            f"model must be one TopicModel, such as fit(counts, 5) or ensemble[5], not this {type(model).__name__}."
        )
