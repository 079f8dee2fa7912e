"""Whether other random starts find the same topics."""

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from .._errors import InputError
from ..divergence import jensen_shannon
from ..model import Ensemble, TopicModel

MATCH_DIVERGENCE = 0.1


def stability(ensemble: Ensemble | TopicModel) -> pd.DataFrame:
    """Compare each topic with its match in every other finished restart.

    Topics are matched one to one by Jensen–Shannon divergence. All restarts see the same counts, so a stable topic
    can still be an artefact.

    Parameters
    ----------
    ensemble : Ensemble or TopicModel

    Returns
    -------
    DataFrame
        ``model``, ``topic``, ``stability`` (the mean of 1 − divergence), ``matched_fraction`` (of the restarts, those
        within 0.1) and ``n_restarts`` (the other restarts that finished). With none, the first two are missing.
    """
    if not isinstance(ensemble, Ensemble | TopicModel):
        raise InputError(f"stability needs the result of sweep or fit, not this {type(ensemble).__name__}.")
    models = [ensemble] if isinstance(ensemble, TopicModel) else ensemble.values()
    return pd.concat([_of_model(model) for model in models], ignore_index=True)


def _of_model(model: TopicModel) -> pd.DataFrame:
    others = [run for run in (model.record.runs if model.record else ()) if run.converged and not run.best]
    similarity = matched = np.full(model.k, np.nan)
    if others:
        best = model.require_topics("stability").to_numpy()
        pairs = [jensen_shannon(best, run.topics.to_numpy()) for run in others]
        divergences = np.array([costs[linear_sum_assignment(costs)] for costs in pairs])
        similarity, matched = 1 - divergences.mean(axis=0), (divergences <= MATCH_DIVERGENCE).mean(axis=0)
    return pd.DataFrame(
        {
            "model": model.k,
            "topic": model.memberships.columns,
            "stability": similarity,
            "matched_fraction": matched,
            "n_restarts": len(others),
        }
    )
