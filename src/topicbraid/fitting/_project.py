"""Place new samples on a model's topics."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from .._errors import InputError, examples, warn
from .._parallel import map_threads
from ..counts import Counts, CountsLike
from ..features.matching import feature_places
from ..model import TopicModel, check_model
from ..model.mixture import Mixture, mixtures
from .batches import BatchColumns
from .inference import weighted_memberships
from .kernels.packing import normalised
from .new_batches import correction_for
from .weighting import Weighting

LARGE_UNUSED_SHARE = 0.2
FEW_FEATURES, SMALL_SHARE = 10, 0.1
ROWS_AT_A_TIME = 250_000  # non-zeros


def project(
    model: TopicModel,
    counts: CountsLike,
    *,
    correct: BatchColumns = None,
    layer: str | None = None,
    threads: int | None = None,
) -> pd.DataFrame:
    """Find new samples' memberships under a model's topics.

    Features are matched by label, gene ID or symbol. A sample's result does not depend on the others, except that the
    factors of a batch that a corrected model has not seen are estimated from that batch's samples.

    Parameters
    ----------
    model : TopicModel
    counts : AnnData, DataFrame or array of shape (n_samples, n_features)
        Raw counts. Features that the model lacks, or gives no weight, are not used.
    correct : str, Series or list of them, optional
        The samples' batches, for a model that was fitted with ``correct``. By default, the columns of the same names.
        A batch with the label of one of the model's gets that batch's factors.
    layer : str, optional
        AnnData layer to read. By default, the one that the model was fitted to.
    threads : int, optional
        By default, every core.

    Returns
    -------
    DataFrame of shape (n_samples, k)
        Rows sum to 1. ``attrs["unused_share"]`` is the share of all counts that could not be used.
        ``attrs["empty_samples"]`` lists the samples with no usable counts, whose rows are uniform.
        ``attrs["new_batches"]``, for a corrected model, lists the batches that it had not seen.
    """
    check_model(model)
    found = model.validate(counts, layer)
    projection = Projection(model, found, correct)
    memberships, used = np.empty((found.shape[0], model.k)), np.empty(found.shape[0])

    def place(chunk: tuple[slice, sparse.csr_array]) -> None:
        span, matrix = chunk[0], projection.relabel(chunk[1])
        memberships[span], used[span] = projection.memberships(matrix, span), matrix.sum(axis=1)

    list(map_threads(place, found.chunks(max(ROWS_AT_A_TIME, 10 * len(model.features))), threads))
    result = pd.DataFrame(memberships, index=found.samples.index, columns=model.memberships.columns, copy=False)
    result.attrs["unused_share"] = projection.unused_share
    result.attrs["empty_samples"] = result.index[used == 0].tolist()
    if model.correction and (correction := projection.weighting.correction):
        result.attrs["new_batches"] = list(correction.batches[len(model.correction.batches) :])
    _warn_of_losses(result, used < found.depths / 2, projection.absent_weight)
    return result


class Projection:
    """A model's topics and weights, set up for other counts."""

    def __init__(self, model: TopicModel, counts: Counts, correct: BatchColumns = None) -> None:
        self.topics, self.alpha = model.require_topics("projecting samples").to_numpy(), model.alpha
        places = feature_places(model.features, counts.features)
        usable = (places >= 0) & self.topics.any(axis=0)[places]
        shared = places[usable]
        self.unused_share = float(counts.totals[~usable].sum() / counts.totals.sum())
        shared_weight = float(model.shares.to_numpy() @ self.topics[:, shared].sum(axis=1))
        _check_overlap(model, counts, len(shared), 1 - self.unused_share, shared_weight)
        self._onto_model = sparse.csr_array(
            (np.ones(len(shared)), (np.flatnonzero(usable), shared)), shape=(len(places), self.topics.shape[1])
        )
        self.absent_weight = 1 - shared_weight
        if model.memberships.empty:  # profiles come from elsewhere, so a feature that is absent was not measured
            measured = np.isin(np.arange(self.topics.shape[1]), shared)
            self.topics, self.absent_weight = normalised(np.maximum(self.topics, np.finfo(float).tiny) * measured), 0.0
        if model.correction is None and correct is not None:
            raise InputError("This model was fitted without correct=, so it cannot correct new samples. Refit with it.")
        correction = model.correction and correction_for(model, counts, correct, self.relabel)
        self.weighting = Weighting(np.ones(counts.shape[0]), model.feature_weights, correction)

    def relabel(self, matrix: sparse.csr_array) -> sparse.csr_array:
        """Rows of the counts, over the model's features."""
        return (matrix @ self._onto_model).sorted_indices()

    def memberships(self, relabelled: sparse.csr_array, rows: slice) -> np.ndarray:
        return weighted_memberships(relabelled, self.topics, self.alpha, self.weighting, rows)

    def mixtures(self, memberships: np.ndarray, rows: slice) -> Iterator[Mixture]:
        return mixtures(np.arange(rows.start, rows.stop), memberships, self.topics, None, self.weighting.correction)


def _check_overlap(model: TopicModel, counts: Counts, n_shared: int, of_counts: float, of_weight: float) -> None:
    if (min if n_shared < FEW_FEATURES else max)(of_counts, of_weight) < SMALL_SHARE:
        raise InputError(
            f"Too few shared features: {n_shared:,} of the counts' ({examples(counts.features.index)}) are in the "
            f"model ({examples(model.features.index)}), and they hold {of_counts:.0%} of the counts and "
            f"{of_weight:.0%} of the model's weight. Features are matched by label, gene ID or symbol, so give both "
            "the same labels, with samples in rows."
        )


def _warn_of_losses(result: pd.DataFrame, mostly_lost: np.ndarray, absent_weight: float) -> None:
    share, empty = result.attrs["unused_share"], result.attrs["empty_samples"]
    losses = []
    if share > LARGE_UNUSED_SHARE or mostly_lost.any():
        losses.append(f"{share:.1%} of the counts are in features that the model lacks, and were not used.")
    if mostly_lost.any():
        losses.append(f"{mostly_lost.sum():,} sample(s) lost over half: {examples(result.index[mostly_lost])}.")
    if absent_weight > 0.5:
        losses.append(f"The counts lack features that hold {absent_weight:.0%} of the model's weight, taken as zeros.")
    if empty:
        losses.append(f"{len(empty):,} sample(s) have no usable counts and get uniform rows: {examples(empty)}.")
    if losses:
        warn(" ".join(losses))
