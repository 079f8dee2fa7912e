"""Teach anndata two types that our AnnDatas hold: counts that stay on disk, and columns of dates."""

from typing import Any

import h5py
import pandas as pd
import zarr
from anndata import AnnData as AnnData
from anndata._io.specs import _REGISTRY
from anndata.abc import CSRDataset
from anndata.experimental import IOSpec

from ..labels import as_categories
from .on_disk import StoredRows


def _write_dates(group: Any, key: str, dates: Any, *, _writer: Any, dataset_kwargs: Any) -> None:
    _writer.write_elem(group, key, as_categories(pd.Series(dates), ordered=True).array, dataset_kwargs=dataset_kwargs)


CSRDataset.register(StoredRows)  # not a subclass: newer anndata would then require methods for writing

# Dates stay dates in memory, and are written as ordered categories of ISO text, which any reader of h5ad can open.
# This fills a gap in anndata's registry, so copies and subsets can be written too, and replaces no writer of its own.
if pd.arrays.DatetimeArray not in _REGISTRY.write_specs:
    for _store in h5py.Group, zarr.Group:
        _REGISTRY.register_write(_store, pd.arrays.DatetimeArray, IOSpec("categorical", "0.2.0"))(_write_dates)
