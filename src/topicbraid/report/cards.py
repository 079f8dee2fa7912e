"""Each topic's rows of the tables, gathered for its card."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..plot.styling import told_apart
from ..results import Results
from .formatting import percent, polyline

N_FEATURES, N_GENE_SETS, N_LEVELS = 10, 5, 12
N_NAMED = 3
TRACE = 1 / 20  # a feature that scores less than this fraction of the first does not help name a topic


@dataclass(frozen=True)
class Curve:
    """Prevalence at each step of the slider."""

    n_above: str
    percents: str
    points: str


@dataclass(frozen=True)
class Card:
    key: str  # names the topic in the page's address
    model: Any
    topic: str
    name: str  # the user's own, or ""
    markers: list[str]  # the labels of the features that set it apart
    places: dict[str, Any]  # its row of each method's alignment
    summary: Any
    heaviest: list[Any]
    distinctive: list[Any]
    curve: Curve | None
    groups: dict[str, list[Any]]
    gene_sets: list[Any]
    effects: dict[str, list[Any]]

    @property
    def flags(self) -> list[str]:
        return self.summary.flags.split("; ") if self.summary and self.summary.flags else []

    @property
    def label(self) -> str:
        return self.name or next(iter(self.markers), self.topic)


def topic_cards(results: Results) -> dict[Any, dict[str, Card]]:
    """The cards by model and topic, in order."""
    names = ("summary", "top_features", "prevalence", "enrichment", "associations")
    rows = {name: _by_topic(results.tables.get(name)) for name in names}
    places = {method: _by_topic(alignment.topics) for method, alignment in results.alignments.items()}
    curves = _curves(results.tables.get("prevalence_curve"))
    uses = Counter(topic for _, topic in places[results.method])
    leading = _leading_labels(results)
    cards: dict[Any, dict[str, Card]] = {model: {} for model in results.models}
    for model, topic in list(places[results.method]):
        own = {name: table[model, topic] for name, table in rows.items()}
        ranked = _grouped(own["top_features"], "ranking")
        cards[model][topic] = Card(
            key=topic if uses[topic] == 1 else f"{model}/{topic}",
            model=model,
            topic=topic,
            name=results.names.get(topic, ""),
            markers=_markers(ranked["distinctive"] or ranked["weight"], leading.get((model, topic))),
            places={method: table[model, topic][0] for method, table in places.items()},
            summary=next(iter(own["summary"]), None),
            heaviest=ranked["weight"][:N_FEATURES],
            distinctive=ranked["distinctive"][:N_FEATURES] if results.models[model].k > 1 else [],
            curve=curves.get((model, topic)),
            groups=_grouped(own["prevalence"], "by"),
            gene_sets=own["enrichment"][:N_GENE_SETS],
            effects=_grouped(own["associations"], "covariate"),
        )
    return cards


def largest(rows: list[Any], column: str) -> list[Any]:
    """The rows that a card has room for: all of a few, or else those farthest from 0 in a column."""
    if len(rows) <= N_LEVELS:
        return rows
    return sorted(rows, key=lambda row: -np.nan_to_num(abs(getattr(row, column))))[:N_LEVELS]


def _by_topic(table: pd.DataFrame | None) -> dict[tuple[Any, str], list[Any]]:
    rows = defaultdict(list)
    for row in () if table is None else table.itertuples():
        rows[row.model, row.topic].append(row)
    return rows


def _grouped(rows: list[Any], column: str) -> dict[str, list[Any]]:
    groups = defaultdict(list)
    for row in rows:
        groups[getattr(row, column)].append(row)
    return groups


def _leading_labels(results: Results) -> dict[tuple[Any, str], str]:
    """The label of each topic's most distinctive feature, made to differ from those of its model's other topics."""
    found: dict[tuple[Any, str], str] = {}
    if (table := results.tables.get("top_features")) is not None:
        firsts = table[(table["ranking"] == "distinctive") & (table["rank"] == 1)].set_index("feature")
        for model, rows in firsts.groupby("model", sort=False):
            labels = told_apart(rows["label"], results.models[model].features.index)
            found |= {(model, topic): label for topic, label in zip(rows["topic"], labels, strict=True)}
    return found


def _markers(features: list[Any], leading: str | None) -> list[str]:
    labels = list(dict.fromkeys(row.label for row in features if row.score >= TRACE * features[0].score))[:N_NAMED]
    return labels if leading is None else [leading, *labels[1:]]


def _curves(table: pd.DataFrame | None) -> dict[tuple[Any, str], Curve]:
    if table is None:
        return {}
    thresholds, n_above, fractions = (table[name].to_numpy() for name in ("threshold", "n_above", "prevalence"))
    return {
        topic: Curve(
            " ".join(map("{:,}".format, n_above[rows].tolist())),
            " ".join(map(percent, fractions[rows].tolist())),
            polyline(100 * thresholds[rows], fractions[rows]),
        )
        for topic, rows in table.groupby(["model", "topic"], observed=True).indices.items()
    }
