"""Everything that a run found, as plain data for the figures, the report and the output folder."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from .alignment import Alignment
from .diagnostics.choice import Choice
from .model import Ensemble, TopicModel


@dataclass(eq=False, repr=False, kw_only=True)
class Results:
    """The models, their alignments and the diagnostics.

    Attributes
    ----------
    ensemble : Ensemble or None
        None for other tools' models.
    alignments : dict of method to Alignment
    method : str
        The alignment that `topics`, `edges` and the figures show.
    choice : Choice or None
        The suggested K and the evidence for it, where it was sought.
    k : int
        The K that was examined in depth.
    tables : dict of name to DataFrame
        ``by_k``, ``set_aside`` and the diagnostics. A table that does not apply is absent.
    embeddings : dict of name to DataFrame
        The samples' UMAP, spatial and t-SNE coordinates, by their key in the counts' ``obsm``.
    settings : dict
        The options used, and the versions of the software.
    about : dict
        The data's ``title``, ``n_samples``, ``n_features``, ``total_count``, ``median_depth`` and ``simulated``.
    notes, warnings : list of str
    cautions : list of str
        What a reader should know of the data before any result, such as samples that the tests leave out.
    names : dict of topic to str
        Display names, shown beside the topics' IDs.
    """

    ensemble: Ensemble | None = None
    alignments: dict[str, Alignment]
    method: str = "product"
    choice: Choice | None = None
    k: int
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    embeddings: dict[str, pd.DataFrame] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    about: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)

    @property
    def alignment(self) -> Alignment:
        return self.alignments[self.method]

    @property
    def models(self) -> dict[Any, TopicModel]:
        """The models by name, in order. A model fitted here is named by its K."""
        return self.alignment.models

    @property
    def topics(self) -> pd.DataFrame:
        """A row a topic: its place in the alignment, its summary and its replication."""
        table = self.alignment.topics.assign(method=self.method)
        if "summary" in self.tables:
            summary, keys = self.tables["summary"], ["model", "topic"]
            table = table.merge(summary[keys + [name for name in summary if name not in table]], on=keys, how="left")
        if "replication" in self.tables:
            found = self.tables["replication"][["topic", "replication", "low", "high", "recurs"]]
            found = found.rename(columns={"low": "replication_low", "high": "replication_high"})
            table = table.merge(found, on="topic", how="left")
        if self.names:
            table.insert(2, "name", [self.names.get(topic, "") for topic in table["topic"]])
        return table

    @property
    def edges(self) -> pd.DataFrame:
        """A row for each pair of topics in two models."""
        return self.alignment.edges.assign(method=self.method)

    def output_tables(self) -> dict[str, pd.DataFrame]:
        """The tables of the output folder, by file stem."""
        tables = {"topics": self.topics, "edges": self.edges}
        for method, alignment in self.alignments.items():
            if method != self.method:
                tables[f"topics_{method}"] = alignment.topics.assign(method=method)
                tables[f"edges_{method}"] = alignment.edges.assign(method=method)
        return tables | {name: table for name, table in self.tables.items() if name not in ("summary", "replication")}
