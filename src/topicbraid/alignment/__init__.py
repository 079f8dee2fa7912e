"""Follow topics from one model to the next."""

from ._align import NO_MASS, align, align_replicates, has_no_mass
from .alignment import Alignment

__all__ = ["NO_MASS", "Alignment", "align", "align_replicates", "has_no_mass"]
