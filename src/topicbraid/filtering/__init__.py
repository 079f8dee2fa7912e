"""Keep some samples and features, and record each one that goes."""

from ._filter_counts import filter_counts, filter_study

__all__ = ["filter_counts", "filter_study"]
