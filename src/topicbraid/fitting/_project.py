"""Use a fitted model on counts."""

import numpy as np
import pandas as pd
from scipy import sparse

from .._errors import InputError, examples, warn
from .._parallel import map_threads
from ..counts import CountsLike
from ..model import TopicModel, check_model
from .inference import infer_memberships, model_probabilities

LARGE_UNUSED_SHARE = 0.2
ROWS_AT_A_TIME = 250_000  # non-zeros


def project(
    model: TopicModel, counts: CountsLike, *, layer: str | None = None, threads: int | None = None
) -> pd.DataFrame:
    """Find new samples' memberships under a model's topics.

    Features are matched by label. A sample's result is the same alone or in a batch.

    Parameters
    ----------
    model : TopicModel
    counts : AnnData, DataFrame or array of shape (n_samples, n_features)
        Raw counts. Features that the model lacks, or gives no weight, are not used.
    layer : str, optional
        AnnData layer to read. By default, the one that the model was fitted to.
    threads : int, optional
        By default, every core.

    Returns
    -------
    DataFrame of shape (n_samples, k)
        Rows sum to 1. ``attrs["unused_share"]`` is the share of all counts that could not be used.
        ``attrs["empty_samples"]`` lists the samples with no usable counts, whose rows are uniform.
    """
    check_model(model)
    topics = model.require_topics("projecting samples")
    found = model.validate(counts, layer)
    places = topics.columns.get_indexer(found.features.index)
    usable = (places >= 0) & topics.to_numpy().any(axis=0)[places]
    if not (places >= 0).any():
        raise InputError(
            f"None of the counts' features ({examples(found.features.index)}) is in the model "
            f"({examples(topics.columns)}). Features are matched by label, so give both the same labels, "
            "with samples in rows."
        )
    values = topics.to_numpy()
    relabel = sparse.csr_array(
        (np.ones(usable.sum()), (np.flatnonzero(usable), places[usable])), shape=(len(places), values.shape[1])
    )

    def place(chunk: tuple[slice, sparse.csr_array]) -> tuple[slice, np.ndarray, np.ndarray]:
        matrix = (chunk[1] @ relabel).sorted_indices()
        return chunk[0], infer_memberships(matrix, values, model.alpha), matrix.sum(axis=1)

    memberships, used = np.empty((found.shape[0], model.k)), np.empty(found.shape[0])
    size = max(ROWS_AT_A_TIME, 10 * values.shape[1])
    for span, placed, depths in map_threads(place, found.chunks(size), threads):
        memberships[span], used[span] = placed, depths
    result = pd.DataFrame(memberships, index=found.samples.index, columns=topics.index, copy=False)
    result.attrs["unused_share"] = float(found.totals[~usable].sum() / found.totals.sum())
    result.attrs["empty_samples"] = result.index[used == 0].tolist()
    _warn_of_losses(result, used < found.depths / 2)
    return result


def _warn_of_losses(result: pd.DataFrame, mostly_lost: np.ndarray) -> None:
    share, empty = result.attrs["unused_share"], result.attrs["empty_samples"]
    losses = []
    if share > LARGE_UNUSED_SHARE or mostly_lost.any():
        losses.append(f"{share:.1%} of the counts are in features that the model lacks, and were not used.")
    if mostly_lost.any():
        losses.append(f"{mostly_lost.sum():,} sample(s) lost over half: {examples(result.index[mostly_lost])}.")
    if empty:
        losses.append(f"{len(empty):,} sample(s) have no usable counts and get uniform rows: {examples(empty)}.")
    if losses:
        warn(" ".join(losses))


def log_likelihood(model: TopicModel, counts: CountsLike, *, layer: str | None = None) -> float:
    """The mean log-probability per count, in nats, under the model's own memberships.

    Parameters
    ----------
    model : TopicModel
    counts : AnnData, DataFrame or array
        Counts of the model's samples and features, matched by label: the training counts, or held-out counts of the
        same samples. A count in a feature with no weight in any topic has probability 0, which gives ``-inf``.
    layer : str, optional
        AnnData layer to read. By default, the one that the model was fitted to.
    """
    check_model(model)
    model.require_topics("the likelihood")
    found = model.match(counts, layer)
    with np.errstate(divide="ignore"):
        parts = [chunk.data @ np.log(model_probabilities(model, chunk, rows)) for rows, chunk in found.chunks()]
    return float(sum(parts) / found.depths.sum())
