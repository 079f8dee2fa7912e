"""Fitted models as plain data."""

from .conversion import topic_ids
from .ensemble import Ensemble
from .mixture import Mixture
from .topic_model import FitRecord, Run, TopicModel, check_model

__all__ = ["Ensemble", "FitRecord", "Mixture", "Run", "TopicModel", "check_model", "topic_ids"]
