"""How well a model predicts counts."""

import numpy as np
import pandas as pd
from scipy import sparse

from .._errors import InputError
from .._parallel import map_threads
from ..counts import Counts, CountsLike
from ..labels import are_row_numbers, positions
from ..model import TopicModel, check_model
from ._project import Projection
from .inference import mixture_probabilities, model_probabilities

CLEARLY_WORSE = 0.05  # nats a count


def log_likelihood(
    model: TopicModel,
    counts: CountsLike,
    *,
    new: bool | None = None,
    layer: str | None = None,
    threads: int | None = None,
) -> float:
    """The mean log-probability per count, in nats, batch factors included.

    Parameters
    ----------
    model : TopicModel
    counts : AnnData, DataFrame or array
        Training or held-out counts of the model's samples, which are scored under the model's own memberships. A count
        in a feature with no weight in any topic then gives ``-inf``. Or new samples, which are first placed as in
        `project`, and scored on the counts that it uses.
    new : bool, optional
        Whether the samples are new. By default they are the model's own if the counts have no other labels, or have
        all of its samples, which alone are then scored. Row numbers stand as labels only where there are as many rows
        as in the model.
    layer : str, optional
        AnnData layer to read. By default, the one that the model was fitted to.
    threads : int, optional
        By default, every core.
    """
    check_model(model)
    model.require_topics("the likelihood")
    found = model.validate(counts, layer)
    if new or (new is None and not _are_own(model, found.samples.index)):
        return _of_new_samples(model, found)
    score, gain = _of_own_samples(model, found, threads)
    if new is None and gain < -CLEARLY_WORSE and are_row_numbers(found.samples.index):
        raise InputError(
            "These counts have no labels, and their rows do not look like the model's samples. Pass new=True for "
            "other samples, or new=False for other counts of the same samples in the same order."
        )
    return score


def _are_own(model: TopicModel, labels: pd.Index) -> bool:
    fitted = model.memberships.index
    known = labels.isin(fitted) | labels.isin(model.dropped_samples)
    if are_row_numbers(labels):
        return known.all() and len(labels) == len(fitted) + len(model.dropped_samples)
    return not fitted.empty and (known.all() or fitted.isin(labels).all())


def _of_own_samples(model: TopicModel, counts: Counts, threads: int | None) -> tuple[float, float]:
    """The score under each sample's memberships, and its gain over the mean of them on the possible counts."""
    rows = model.memberships.index.get_indexer(counts.samples.index)
    columns = positions(
        model.features.index, counts.features.index, "feature", wanted_by="the model", found_in="the counts"
    )
    if not (rows >= 0).any():
        raise InputError("None of these samples is in the model. Pass new=True to place them first.")
    counts, rows = counts.select(rows >= 0, columns), rows[rows >= 0]
    overall = model.shares.to_numpy() @ model.require_topics("the likelihood").to_numpy()

    def score_rows(chunk: tuple[slice, sparse.csr_array]) -> tuple[float, bool]:
        p = model_probabilities(model, chunk[1], rows[chunk[0]])
        return (chunk[1].data * np.log(p, out=np.zeros(len(p)), where=p > 0)).sum(), not p.all()

    scores, impossible = zip(*map_threads(score_rows, counts.chunks(), threads), strict=True)
    score = sum(scores) / counts.depths.sum()
    gain = score - counts.frequencies[overall > 0] @ np.log(overall[overall > 0])
    return -np.inf if any(impossible) else float(score), float(gain)


def _of_new_samples(model: TopicModel, counts: Counts) -> float:
    projection, score, total = Projection(model, counts), 0.0, 0.0
    for span, chunk in counts.chunks():
        matrix = projection.relabel(chunk)
        mixtures = projection.mixtures(projection.memberships(matrix, span), span)
        score, total = score + matrix.data @ np.log(mixture_probabilities(matrix, mixtures)), total + matrix.sum()
    return float(score / total)
