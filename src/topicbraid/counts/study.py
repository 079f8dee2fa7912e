"""Counts together with what else an AnnData holds. Importing anndata takes a second, which the commands need not."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from .on_disk import as_x
from .record import Record
from .table import Counts
from .validation import CountsLike, as_counts, is_anndata

if TYPE_CHECKING:
    from anndata import AnnData


@dataclass(frozen=True)
class Study:
    counts: Counts
    record: Record
    obsm: dict[str, Any] = field(default_factory=dict)
    varm: dict[str, Any] = field(default_factory=dict)
    uns: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, given: "CountsLike | Study", layer: str | None, estimated: bool, threads: int | None) -> "Study":
        if isinstance(given, Study):
            return given
        counts = as_counts(given, layer=layer, estimated=estimated, threads=threads)
        if not is_anndata(given):
            return cls(counts, Record())
        varm = {} if counts.layer == "raw" else dict(given.varm)
        return cls(counts, Record.of(given.uns), dict(given.obsm), varm, dict(given.uns))

    def to_anndata(self) -> "AnnData":
        counts, slots = self.counts, {"obsm": self.obsm, "varm": self.varm, "uns": self.uns}
        return new_anndata(as_x(counts), counts.samples.copy(), counts.features.copy(), self.record, **slots)


def new_anndata(matrix: Any, samples: pd.DataFrame, features: pd.DataFrame, record: Record, **slots: Any) -> "AnnData":
    from .anndata_types import AnnData

    uns = {**slots.pop("uns", {}), "topicbraid": record.as_dict()}
    return AnnData(matrix, obs=samples, var=features, uns=uns, **slots)
