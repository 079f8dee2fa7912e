"""The fit as a scikit-learn transformer. Needs the ``sklearn`` extra."""

from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

try:
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.utils import Tags, check_random_state
    from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data
except ImportError as error:
    raise ImportError("topicbraid.sklearn needs scikit-learn 1.6 or later: pip install scikit-learn") from error

from .counts import as_counts
from .counts.row_sources import canonical
from .fitting import FitOptions, fit
from .fitting.heldout import TRAINING_SHARE
from .fitting.inference import probabilities, weighted_memberships
from .fitting.weighting import Weighting
from .labels import as_texts


class LDA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Latent Dirichlet allocation by `topicbraid.fit`, for any non-negative matrix.

    Parameters
    ----------
    n_components : int, default 10
        The number of topics, at most the number of rows with counts.
    depth_cap, balance, restarts, alpha, eta, max_passes, threads
        As in `topicbraid.fit`.
    random_state : int, RandomState or None, default 0
        A whole number gives the same model as ``rng`` does in `topicbraid.fit`.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The topics, by falling share. Rows sum to 1, unlike those of scikit-learn's own LDA.
    model_ : TopicModel
        For `topicbraid.align` and the diagnostics.
    n_iter_ : int
        The best start's passes over the counts.
    """

    def __init__(
        self,
        n_components: int = 10,
        *,
        depth_cap: float | None = FitOptions.depth_cap,
        balance: bool = FitOptions.balance,
        restarts: int = FitOptions.restarts,
        alpha: float | None = FitOptions.alpha,
        eta: float | None = FitOptions.eta,
        max_passes: int = FitOptions.max_passes,
        threads: int | None = None,
        random_state: int | np.random.RandomState | None = FitOptions.rng,
    ) -> None:
        self.n_components = n_components
        self.depth_cap = depth_cap
        self.balance = balance
        self.restarts = restarts
        self.alpha = alpha
        self.eta = eta
        self.max_passes = max_passes
        self.threads = threads
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the topics to ``X``, which has samples in rows. Empty rows are left out."""
        counts = as_counts(self._validate(X, reset=True), estimated=True)
        if isinstance(X, pd.DataFrame):  # scikit-learn allows repeated labels, and a model does not
            axes = zip(map(as_texts, [X.index, X.columns]), [counts.samples, counts.features], strict=True)
            counts = counts.labelled(*(pd.DataFrame(index=own) if own.is_unique else plain for own, plain in axes))
        options = self.get_params()
        k, seed = options.pop("n_components"), options.pop("random_state")
        rng = int(seed) if isinstance(seed, Integral) else check_random_state(seed).randint(2**31 - 1)
        self.model_ = fit(counts.select(counts.depths > 0), k, rng=rng, estimated=True, **options)
        assert self.model_.record is not None
        self.components_ = self.model_.require_topics("LDA").to_numpy()
        self.n_iter_ = self.model_.record.best.passes
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Each row's memberships, which sum to 1. A row with no counts in the fitted features gets uniform ones."""
        return self._place(self._usable(X))

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-probability of a held-out count, in nats. Higher is better.

        Each row is placed with a random 80% of its counts and scored on the others, so that spare topics do not gain.
        """
        train = self._usable(X).astype(np.float64)
        test, whole = train.copy(), np.floor(train.data)
        kept = np.random.default_rng(0).binomial(whole.astype(np.int64), TRAINING_SHARE)
        train.data = kept + TRAINING_SHARE * (train.data - whole)
        test.data -= train.data
        return float(test.data @ np.log(probabilities(test, self._place(train), self.components_)) / test.data.sum())

    def _usable(self, X: Any) -> sparse.csr_array:
        """The counts in features that the topics have."""
        check_is_fitted(self)
        seen = sparse.diags_array(self.components_.any(axis=0).astype(float))
        return canonical(sparse.csr_array(self._validate(X, reset=False)) @ seen)

    def _place(self, matrix: sparse.csr_array) -> np.ndarray:
        weighting = Weighting(np.ones(matrix.shape[0]), self.model_.feature_weights)
        return weighted_memberships(matrix, self.components_, self.model_.alpha, weighting)

    def _validate(self, X: Any, reset: bool) -> Any:
        X = validate_data(self, X, accept_sparse="csr", dtype=[np.float64, np.float32], reset=reset)
        check_non_negative(X, type(self).__name__)
        return X

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.input_tags.sparse = True
        return tags
