"""The record of what was understood, chosen and set aside, which travels in ``adata.uns["topicbraid"]``."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from .._errors import examples, warn


@dataclass
class Record:
    estimated: bool = False
    notes: list[str] = field(default_factory=list)
    aside: list[tuple[str, str, str]] = field(default_factory=list)  # kind, label, reason
    cautions: list[str] = field(default_factory=list)  # for a run's first screen; they never name a sample
    rank: str = ""  # the taxonomic rank that the features were summed to
    numeric: list[str] = field(default_factory=list)  # metadata columns that the user declared to be quantities
    inputs: list[str] = field(default_factory=list)  # the `file_key` of each file read, so that no output replaces it

    @classmethod
    def of(cls, uns: Mapping[str, Any]) -> "Record":
        """A copy of the record in an AnnData's ``uns``, which may have been through a file."""
        kept = uns.get("topicbraid", {})
        aside = list(kept["set_aside"].itertuples(index=False, name=None)) if "set_aside" in kept else []
        lists = {
            name: [str(text) for text in kept.get(name, [])] for name in ("notes", "cautions", "numeric", "inputs")
        }
        return cls(bool(kept.get("estimated", False)), aside=aside, rank=str(kept.get("rank", "")), **lists)

    def remember_inputs(self, paths: Iterable[Path]) -> None:
        self.inputs += map(file_key, paths)

    def note(self, sentence: str) -> None:
        self.notes.append(sentence)

    def warn(self, sentence: str) -> None:
        self.note(sentence)
        warn(sentence)

    def set_aside(self, kind: str, labels: Iterable[str], reason: str) -> None:
        """``kind`` is "sample", "feature", "row" or "column"."""
        if labels := list(labels):
            self.aside += [(kind, label, reason) for label in labels]
            # Notes reach the report, which must not name a sample that was excluded, perhaps for want of consent.
            named = "" if kind == "sample" else f": {examples(labels)}"
            self.note(f"Set aside {plural(len(labels), kind)} ({reason}){named}.")

    def as_dict(self) -> dict[str, Any]:
        columns = ["kind", "label", "reason"]
        if self.aside:
            aside = pd.DataFrame(self.aside, columns=columns, dtype=object)
        else:  # anndata cannot write an empty column of objects
            aside = pd.DataFrame(dict.fromkeys(columns, pd.Categorical([], pd.Index([], dtype=object))))
        kept = {"estimated": self.estimated, "notes": list(dict.fromkeys(self.notes)), "set_aside": aside}
        return kept | {name: value for name in ("cautions", "rank", "numeric", "inputs") if (value := vars(self)[name])}


def file_key(path: Path) -> str:
    """The same for every path to one file. Unlike a path, it says nothing about the user when an AnnData is shared."""
    status = path.stat()
    return hashlib.sha256(repr((status.st_dev, status.st_ino, path.resolve().name.casefold())).encode()).hexdigest()


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
