"""The record of what was understood, chosen and set aside, which travels in ``adata.uns["topicbraid"]``."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from .._errors import examples, warn


@dataclass
class Record:
    estimated: bool = False
    notes: list[str] = field(default_factory=list)
    aside: list[tuple[str, str, str]] = field(default_factory=list)  # kind, label, reason

    @classmethod
    def of(cls, uns: Mapping[str, Any]) -> "Record":
        """A copy of the record in an AnnData's ``uns``, which may have been through a file."""
        kept = uns.get("topicbraid", {})
        aside = list(kept["set_aside"].itertuples(index=False, name=None)) if "set_aside" in kept else []
        return cls(bool(kept.get("estimated", False)), [str(note) for note in kept.get("notes", [])], aside)

    def note(self, sentence: str) -> None:
        self.notes.append(sentence)

    def warn(self, sentence: str) -> None:
        self.note(sentence)
        warn(sentence)

    def set_aside(self, kind: str, labels: Iterable[str], reason: str) -> None:
        """``kind`` is "sample", "feature", "row" or "column"."""
        if labels := list(labels):
            self.aside += [(kind, label, reason) for label in labels]
            self.note(f"Set aside {plural(len(labels), kind)} ({reason}): {examples(labels)}.")

    def as_dict(self) -> dict[str, Any]:
        columns = ["kind", "label", "reason"]
        if self.aside:
            aside = pd.DataFrame(self.aside, columns=columns, dtype=object)
        else:  # anndata cannot write an empty column of objects
            aside = pd.DataFrame(dict.fromkeys(columns, pd.Categorical([], pd.Index([], dtype=object))))
        return {"estimated": self.estimated, "notes": list(dict.fromkeys(self.notes)), "set_aside": aside}


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
