"""Which samples the model fits poorly."""

import numpy as np
import pandas as pd

from ..counts import CountsLike
from ..model import TopicModel, check_model
from .top_features import WEIGHT_FLOOR

POOR_FIT_SPREADS = 3.5  # robust standard deviations of the log deviance
POOR_FIT_RATIO = 1.25
MIN_SAMPLES_FOR_TREND = 10


def deviance(model: TopicModel, counts: CountsLike) -> pd.DataFrame:
    """Each sample's deviance, 2 Σ x log(x / expected), and how it compares with samples of like depth.

    Parameters
    ----------
    model : TopicModel
    counts : AnnData, DataFrame or array
        The counts that the model was fitted to.

    Returns
    -------
    DataFrame
        ``sample``, ``depth``, ``deviance``, ``relative_deviance`` (1 is typical of that depth) and ``poor_fit``.
    """
    from ..fitting.inference import model_probabilities

    check_model(model)
    found = model.match(counts)
    deviances = np.zeros(found.shape[0])
    for span, chunk in found.chunks():
        rows = np.repeat(np.arange(chunk.shape[0]), np.diff(chunk.indptr))
        expected = found.depths[span][rows] * np.maximum(model_probabilities(model, chunk, span), WEIGHT_FLOOR)
        deviances[span] = 2 * np.bincount(rows, chunk.data * np.log(chunk.data / expected), chunk.shape[0])
    deviances = np.maximum(deviances, 0)
    excess = _excess(np.log1p(deviances), np.log1p(found.depths))
    fence = max(POOR_FIT_SPREADS * 1.4826 * np.median(np.abs(excess)), np.log(POOR_FIT_RATIO))
    return pd.DataFrame(
        {
            "sample": model.memberships.index,
            "depth": found.depths,
            "deviance": deviances,
            "relative_deviance": np.exp(excess),
            "poor_fit": excess > fence,
        }
    )


def _excess(deviances: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """Residuals from a line in depth, by least absolute deviations so that the poor fits do not tilt it."""
    residuals = deviances - np.median(deviances)
    if len(depths) >= MIN_SAMPLES_FOR_TREND:
        design = np.column_stack([np.ones_like(depths), depths - depths.mean()])
        for _ in range(15):
            weighted = design / np.maximum(np.abs(residuals), 1e-3)[:, None]
            residuals = deviances - design @ np.linalg.lstsq(weighted.T @ design, weighted.T @ deviances)[0]
    return residuals - np.median(residuals)
