"""A run's settings, and the digest by which its results and its fits are recognised."""

import hashlib
import json
import platform
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import Any

import pandas as pd

from .. import __version__
from .._errors import InputError
from ..alignment._align import check_method
from ..diagnostics.design import Design, References
from ..fitting import FitOptions
from ..limits import MAX_ALIGNED_TOPICS, check_whole
from ..model import TopicModel

DEFAULT_K = 10  # the largest of the default list
EXTENDED_KS = 15, 20, 25, 30  # how far it goes on, a step at a time, while the suggestion is the largest K tried


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Everything but the counts that a run's results depend on. `analyze` describes each."""

    ks: list[int]
    may_extend: bool  # whether larger Ks follow when the suggestion is the largest
    choose_k: bool
    k: int | None
    replicates: int
    method: str
    reg: float
    fitting: FitOptions
    design: Design
    references: References

    def __post_init__(self) -> None:
        check_method(self.method, 0)
        check_method("transport", self.reg)
        check_whole("replicates", self.replicates, 1)
        if sum(self.ks) > MAX_ALIGNED_TOPICS:
            raise InputError(
                f"These Ks add up to {sum(self.ks):,} topics, past the limit of {MAX_ALIGNED_TOPICS:,} that can be "
                "aligned. Fit fewer, such as every fifth K."
            )

    @property
    def possible_ks(self) -> list[int]:
        """Every K that the run may come to fit."""
        added = range(1, EXTENDED_KS[-1] + 1) if self.may_extend else [1] if self.choose_k else []
        return sorted({*self.ks, *added})

    def settings(self) -> dict[str, Any]:
        """As one flat record, for run.json and the report. Sets and profiles are counted, not listed."""
        own = {
            name: getattr(self, name) for name in ("ks", "may_extend", "choose_k", "k", "replicates", "method", "reg")
        }
        given = self.references
        counted = {"gene_sets": len(given.gene_sets or ()), "technical_sets": len(given.technical_sets or ())}
        others = {
            "ambient": given.ambient is not None,
            "profiles": given.profiles.k if given.profiles else 0,
            "threshold": given.threshold,
        }
        return plain(own | asdict(self.fitting) | asdict(self.design) | counted | others)


def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "scipy", "pandas", "numba", "anndata")}
    return {"topicbraid": __version__, "python": platform.python_version()} | libraries


def plain(settings: Mapping[str, Any]) -> dict[str, Any]:
    """As JSON will give them back: NumPy's numbers become Python's."""
    return dict(json.loads(json.dumps(settings, default=lambda number: number.item())))


def digest(*parts: object) -> str:
    """One SHA-256 of tables and of values that JSON can hold, under this version of topicbraid."""
    found = hashlib.sha256(__version__.encode())
    for part in parts:
        if isinstance(part, TopicModel):
            part = part.require_topics("matching").T
        if isinstance(part, pd.Series):
            part = part.to_frame()
        if isinstance(part, pd.DataFrame):
            found.update(pd.util.hash_pandas_object(part.index).to_numpy().tobytes())
            for _, column in part.items():
                # Cells such as lists cannot be hashed as they are.
                cells = column.map(str) if column.dtype == object else column
                found.update(pd.util.hash_pandas_object(cells, index=False).to_numpy().tobytes())
            part = part.columns.tolist()
        found.update(json.dumps(part, sort_keys=True, default=str).encode())
    return found.hexdigest()
