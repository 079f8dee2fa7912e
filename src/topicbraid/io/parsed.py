"""What a reader is asked, and what it gives back."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from .._errors import InputError, examples
from ..counts.record import Record
from ..features.display_names import symbols
from ..labels import made_unique
from .metadata import Annotations


@dataclass
class Request:
    layer: str | None
    samples_in: str | None
    backed: bool | Literal["auto"]
    estimated: bool
    metadata: Annotations | None
    taxonomy: Annotations | None
    record: Record
    annotations: list[str] | None = None  # rows and columns that are not counts; [] for "all of it is counts"
    annotated: set[str] = field(default_factory=set)  # those of them that a table proved to have
    threads: int | None = 1

    def choose(self, choices: Collection[str], default: str | None, what: str, path: Path) -> str:
        """Which of a file's several matrices to read. With no ``default``, the user must say."""
        if self.layer is None and default is None and len(choices) > 1:
            raise InputError(
                f"{path.name} holds {len(choices)} {what}s: {examples(choices, 20)}. "
                f"Pick one {what} with layer= (--layer)."
            )
        chosen = self.layer if self.layer is not None else default if default is not None else next(iter(choices))
        if chosen not in choices:
            raise InputError(f"{path.name} has no {what} {chosen!r}. Give layer= one of: {examples(choices, 20)}.")
        if others := [choice for choice in choices if choice != chosen]:
            self.record.note(f"Read the {what} {chosen!r}; layer= (--layer) picks another: {examples(others, 20)}.")
        return chosen

    def lists(self, labels: list[str]) -> bool:
        """Whether the metadata or the taxonomy has rows for most of these labels."""
        tables = [table for table in (self.metadata, self.taxonomy) if table is not None]
        return any(2 * table.key(labels)[1] > len(labels) for table in tables)

    def refuse_layer(self, path: Path) -> None:
        if self.layer is not None:
            raise InputError(f"{path.name} holds one matrix, so it has no layer {self.layer!r}. Leave out layer=.")


@dataclass
class Parsed:
    """A file's matrix, samples in rows, not yet validated."""

    format: str
    matrix: Any
    samples: pd.DataFrame
    features: pd.DataFrame
    samples_in: str  # how the file had them
    layer: str | None = None  # an AnnData's
    estimated: bool = False  # the format holds estimated counts
    remedy: str = ""  # to add if the values prove not to be counts
    extras: dict[str, Any] = field(default_factory=dict)  # further arguments for AnnData


def labelled(labels: Iterable[str], columns: dict[str, Any] | None = None) -> pd.DataFrame:
    return pd.DataFrame(columns, index=pd.Index(list(labels), dtype=object))


def numbered(kind: str, size: int) -> list[str]:
    """Labels for a file that has none. Bare numbers could join to metadata by position."""
    return [f"{kind}_{number}" for number in range(1, size + 1)]


def with_unique_ids(features: pd.DataFrame, record: Record) -> pd.DataFrame:
    """Number repeated IDs as scanpy does, keeping what the file said as the symbol."""
    if features.index.is_unique:
        return features
    ids = features.index.astype(object)
    record.note(f"Repeated feature labels were numbered (-1, -2, ...): {examples(ids[ids.duplicated()].unique())}.")
    features = features.assign(symbol=symbols(features).to_numpy())
    return features.set_axis(made_unique(ids.rename(None)))
