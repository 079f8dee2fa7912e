"""Fit topic models, and place new samples on them. Names load on first use, so `FitOptions` does not import Numba."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
