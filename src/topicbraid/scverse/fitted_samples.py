"""Tell the samples of a fit from others that have the same labels, as barcodes and row numbers often do."""

from contextlib import suppress

import numpy as np
from anndata import AnnData
from scipy import sparse

from .._errors import InputError
from ..counts import Counts, as_counts
from ..counts.table import checksum_weights
from ..features.matching import feature_places
from ..model import TopicModel

SAME_MEMBERSHIPS = 0.02  # total variation distance; projecting a fit's own counts comes far closer
MOST_COMPARED = 2_000  # samples


def fitted_samples(model: TopicModel, adata: AnnData, layer: str | None) -> np.ndarray:
    """Which samples have the label of one in the fit, and its counts."""
    rows = model.memberships.index.get_indexer(adata.obs_names)
    fitted = rows >= 0
    if model.topics is None or not fitted.any():
        return fitted
    values, are_counts = _values(model, adata, layer)
    places = feature_places(model.features, values.features)
    is_whole = np.isin(np.flatnonzero(model.topics.to_numpy().any(axis=0)), places).all()
    same = np.zeros(len(rows), bool)
    record = model.record
    if record is not None and record.checksums is not None and record.depths is not None:
        same = fitted & _have_checksums(
            values, places, len(model.features), record.checksums[rows], record.depths[rows], are_counts
        )
        if is_whole or (same == fitted).all():
            return same
    # Without checksums, or with some features gone, the evidence is whether the counts give the same memberships.
    unsure = fitted & ~same
    if is_whole and are_counts and record is not None and record.frequencies is not None:
        same[unsure] = _distances(model, values.select(unsure), places)[0] < SAME_MEMBERSHIPS
        return same
    # Another estimator, or fewer features, moves every sample a little, so they are judged together.
    to_own, to_mean = _distances(model, values.subsample(MOST_COMPARED, np.random.default_rng(0), unsure), places)
    return fitted if to_own.mean() <= to_mean.mean() / 2 + SAME_MEMBERSHIPS else same


def _values(model: TopicModel, adata: AnnData, layer: str | None) -> tuple[Counts, bool]:
    """The counts or, failing those, normalised values, and whether they are the counts."""
    try:
        return model.validate(adata, layer), True
    except InputError as error:
        for name in ["X", "raw"] if layer is None else []:
            with suppress(InputError):
                return as_counts(adata, layer=name, estimated=True), False
        raise InputError(
            f"The counts are needed to tell the fit's samples from others of the same name. {error}"
        ) from None


def _have_checksums(
    values: Counts, places: np.ndarray, n_features: int, checksums: np.ndarray, depths: np.ndarray, are_counts: bool
) -> np.ndarray:
    """Normalised values are compared as proportions, both as they are and with ``log1p`` undone."""
    weights = np.column_stack([checksum_weights(n_features)[places], np.ones(len(places))]) * (places >= 0)[:, None]
    same = np.zeros(values.shape[0], bool)
    for span, chunk in values.chunks():
        if are_counts:
            same[span] = np.isclose((chunk @ weights)[:, 0], checksums[span], rtol=1e-13, atol=0)
            continue
        with np.errstate(all="ignore"):
            for sums in chunk @ weights, chunk.astype(np.float64).expm1() @ weights:
                same[span] |= np.isclose(sums[:, 0] / sums[:, 1], checksums[span] / depths[span], rtol=1e-6)
    return same


def _distances(model: TopicModel, counts: Counts, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From each sample's memberships in the model to those that its counts give, and to the mean of all samples."""
    from ..fitting.inference import infer_memberships

    shared = np.flatnonzero(places >= 0)
    topics = model.require_topics("annotate").to_numpy()[:, places[shared]]
    masses = np.maximum(topics.sum(axis=1), 1e-300)
    parts = [
        infer_memberships(sparse.csr_array(chunk[:, shared]), topics / masses[:, None], model.alpha)
        for _, chunk in counts.chunks()
    ]
    own = model.memberships.loc[counts.samples.index].to_numpy() * masses
    own /= own.sum(axis=1, keepdims=True)
    mean = model.shares.to_numpy() * masses
    return np.abs(own - np.vstack(parts)).sum(axis=1) / 2, np.abs(own - mean / mean.sum()).sum(axis=1) / 2
