"""Keep a fit's feature weights and batch factors in ``varm``, so that a rebuilt model projects as the fit does."""

from typing import Any

import numpy as np
from anndata import AnnData

from .._errors import warn
from ..fitting.batches import batch_codes
from ..model import Correction, TopicModel


def add_weights(adata: AnnData, model: TopicModel, key: str, places: np.ndarray | None) -> dict[str, Any]:
    """Write the weights and then each batch's factors, as columns. Give the settings that go in ``uns``."""
    record, correction = model.record, model.correction
    if _slot(key) in adata.varm:
        del adata.varm[_slot(key)]
    if places is None or record is None or (record.feature_weights is None and correction is None):
        return {}
    columns = np.vstack([model.feature_weights, *([] if correction is None else correction.factors)])
    adata.varm[_slot(key)] = np.where(places[:, None] >= 0, columns.T[places], 1)
    if correction is None:
        return {}
    for name in set(correction.columns) - set(adata.obs):  # the batches were given as a Series
        adata.obs[name] = model.samples[name].reindex(adata.obs_names)
    return {"corrected": np.array(correction.columns, object), "batches": np.array(correction.batches, object)}


def read_weights(adata: AnnData, key: str, rows: np.ndarray) -> tuple[dict[str, Any], np.ndarray]:
    """The fields of a `FitRecord` for those of these rows whose batch has factors, and a mask of them."""
    if _slot(key) not in adata.varm:
        return {}, rows
    weights, *factors = np.array(adata.varm[_slot(key)]).T
    if not factors:
        return {"feature_weights": weights}, rows
    columns, batches = (tuple(map(str, adata.uns[key][name])) for name in ("corrected", "batches"))
    own, labels = batch_codes(adata.obs[rows], columns)
    codes = np.full(adata.n_obs, -1)
    codes[rows] = np.array([batches.index(label) if label in batches else -1 for label in labels])[own]
    if n_unseen := np.count_nonzero(codes[rows] < 0):
        warn(f"{n_unseen:,} sample(s) are of batches that the fit had not seen, and were left out of the model.")
    correction = Correction(columns, batches, codes[codes >= 0], np.array(factors, np.float32))
    return {"feature_weights": weights, "correction": correction}, codes >= 0


def _slot(key: str) -> str:
    return f"{key}_weights"
