"""Each topic's rows of the tables, gathered for its card."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from ..plot.styling import rule_labels
from ..results import Results
from .slider import Slider, sliders

N_FEATURES, N_MARKERS, N_GENE_SETS, N_EFFECTS = 10, 8, 5, 12


@dataclass(frozen=True)
class Comparison:
    """One covariate's effects on a topic, overall or within the strata of another column."""

    covariate: str
    stratified_by: str
    shown: list[Any]  # the largest effects
    n_effects: int
    omnibus: Any  # the row of the test for any difference, or None


@dataclass(frozen=True)
class Card:
    """A part that does not apply is None or empty."""

    key: str  # names the topic in the page's address
    model: Any
    topic: str
    name: str  # the user's own, or ""
    label: str  # that name, or else the topic's label, or else its ID
    label_features: str
    places: dict[str, Any]  # its row of each method's alignment
    summary: Any
    replication: Any  # None also where it could not be tested
    match: Any
    heaviest: list[Any]
    distinctive: list[Any]
    markers: list[Any] | None  # None where they were not sought
    slider: Slider | None
    gene_sets: list[Any]
    comparisons: list[Comparison]

    @property
    def flags(self) -> list[str]:
        return self.summary.flags.split("; ") if self.summary and self.summary.flags else []


def topic_cards(results: Results) -> dict[Any, dict[str, Card]]:
    """The cards by model and topic, in order."""
    tables = results.tables
    names = "summary", "top_features", "enrichment", "associations", "omnibus", "matches"
    rows = {name: _by_topic(tables.get(name)) for name in names}
    rows["replication"] = _by_topic(tables["replication"].dropna(subset="recurs") if "replication" in tables else None)
    rows["markers"] = _by_topic(tables["markers"].query("marker") if "markers" in tables else None)
    places = {method: _by_topic(alignment.scored_topics) for method, alignment in results.alignments.items()}
    prevalences = sliders(results)
    # Alignments stored in format 1 can have one ID in several models.
    uses = Counter(topic for _, topic in places[results.method])
    cards: dict[Any, dict[str, Card]] = {}
    for name, model in results.models.items():
        cards[name], labels = {}, rule_labels(results, model)
        for topic in model.memberships:
            own = {table: found[name, topic] for table, found in rows.items()}
            ranked, given = _grouped(own["top_features"], "ranking"), results.names.get(topic, "")
            summary = next(iter(own["summary"]), None)
            cards[name][topic] = Card(
                key=topic if uses[topic] == 1 else f"{name}/{topic}",
                model=name,
                topic=topic,
                name=given,
                label=given or labels.get(topic, topic),
                label_features=getattr(summary, "label_features", ""),
                places={method: found[name, topic][0] for method, found in places.items()},
                summary=summary,
                replication=next(iter(own["replication"]), None) if model.k > 1 else None,
                match=next(iter(own["matches"]), None),
                heaviest=ranked["weight"][:N_FEATURES],
                distinctive=ranked["distinctive"][:N_FEATURES] if model.k > 1 else [],
                markers=own["markers"][:N_MARKERS] if "markers" in tables and name == results.k else None,
                slider=prevalences.get((name, topic)),
                gene_sets=own["enrichment"][:N_GENE_SETS],
                comparisons=_comparisons(own["associations"], own["omnibus"]),
            )
    return cards


def _comparisons(effects: list[Any], tests: list[Any]) -> list[Comparison]:
    overall = {row.covariate: row for row in tests if not row.stratified_by}
    groups = defaultdict(list)
    for row in effects:
        groups[row.covariate, getattr(row, "stratified_by", "")].append(row)
    comparisons = []
    for (covariate, by), rows in groups.items():
        largest = sorted(rows, key=lambda row: -np.nan_to_num(abs(row.effect)))[:N_EFFECTS]
        shown = sorted(largest, key=attrgetter("Index"))
        comparisons.append(Comparison(covariate, by, shown, len(rows), None if by else overall.get(covariate)))
    return comparisons


def _by_topic(table: pd.DataFrame | None) -> dict[tuple[Any, str], list[Any]]:
    return _grouped([] if table is None else list(table.itertuples()), "model", "topic")


def _grouped(rows: list[Any], *columns: str) -> dict[Any, list[Any]]:
    groups, key = defaultdict(list), attrgetter(*columns)
    for row in rows:
        groups[key(row)].append(row)
    return groups
