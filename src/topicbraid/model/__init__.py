"""Fitted models as plain data."""

from .conversion import topic_ids
from .correction import Correction
from .depth_cap import capped_weights
from .ensemble import Ensemble
from .fit_record import FitRecord, Run
from .mixture import Mixture
from .topic_model import TopicModel, check_model

__all__ = [
    "Correction",
    "Ensemble",
    "FitRecord",
    "Mixture",
    "Run",
    "TopicModel",
    "capped_weights",
    "check_model",
    "topic_ids",
]
