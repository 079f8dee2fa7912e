"""Follow topics from one model to the next."""

from ._align import align, align_replicates
from .alignment import Alignment

__all__ = ["Alignment", "align", "align_replicates"]
