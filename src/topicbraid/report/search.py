"""The index behind the search box: for each taxon and feature, the topic of each model in which it weighs most."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..counts.record import plural
from ..features.display_names import feature_labels, short_id
from ..features.matching import all_names
from ..features.taxonomy import taxon_names
from ..results import Results
from .cards import Card
from .compression import pack
from .formatting import percent

MOST_INDEXED = 300_000  # features × models, to keep the file small enough to send


@dataclass(frozen=True)
class SearchIndex:
    packed: str
    n_indexed: int
    n_features: int


@dataclass(frozen=True)
class _Entry:
    label: str
    detail: str  # shown beside the label
    names: list[str]  # typing one of these in full puts the entry first
    lineage: list[str]  # these find the entry too
    members: np.ndarray  # the positions of the features whose weights are summed


def search_index(results: Results, cards: dict[Any, dict[str, Card]]) -> SearchIndex:
    """The script ranks hits by their weight as shown. Ties keep this order: taxa, then features by peak weight."""
    topics = [[card.key, card.name] for own in cards.values() for card in own.values()]
    described = {name: model.topics for name, model in results.models.items() if model.topics is not None}
    entries, models, n_indexed, n_features = [], [], 0, 0
    if described:
        last = list(described)[-1]
        features, peaks = results.models[last].features, described[last].to_numpy().max(axis=0)
        n_features = int(np.count_nonzero(peaks))
        n_indexed = min(n_features, MOST_INDEXED // len(described))
        entries = _entries(features, np.argsort(-peaks, kind="stable")[:n_indexed])
        members = np.concatenate([entry.members for entry in entries])
        starts = np.cumsum([0, *(len(entry.members) for entry in entries)])
        summing = sparse.csr_array((np.ones(len(members)), members, starts), shape=(len(entries), len(features)))
        for name, table in described.items():
            weights = summing @ table.reindex(columns=features.index, fill_value=0).to_numpy().T
            models.append(
                {
                    "model": str(name),
                    "topics": [card.key for card in cards[name].values()],
                    "heaviest": weights.argmax(axis=1).tolist(),
                    "weights": [percent(weight) if weight else "" for weight in weights.max(axis=1).tolist()],
                }
            )
    rows = [[entry.label, entry.detail, entry.names, entry.lineage] for entry in entries]
    index = json.dumps({"topics": topics, "entries": rows, "models": models}, separators=(",", ":"))
    return SearchIndex(pack(index), n_indexed, n_features)


def _entries(features: pd.DataFrame, indexed: np.ndarray) -> list[_Entry]:
    """An entry for each taxon of several features, and one for each indexed feature."""
    ranks = taxon_names(features)
    lineages = _known([rank.tolist() for rank in ranks], len(features))
    members: dict[str, list[int]] = {}
    for at, lineage in enumerate(lineages):
        for taxon in lineage:
            members.setdefault(taxon, []).append(at)
    taxa = {taxon: places for taxon, places in members.items() if len(places) > 1}
    entries = [
        _Entry(taxon, f"sum of {plural(len(places), 'feature')}", [taxon], [], np.array(places))
        for taxon, places in taxa.items()
    ]
    ids, labels = features.index.tolist(), feature_labels(features).tolist()
    names = _known([column.tolist() for column in all_names(features)], len(features))
    for at in indexed.tolist():
        detail = "" if ids[at] == labels[at] else short_id(ids[at], at)
        own = [name for name in names[at] if name not in taxa]
        shared = [taxon for taxon in lineages[at] if taxon in taxa]
        entries.append(_Entry(labels[at], detail, own, shared, np.array([at])))
    return entries


def _known(columns: list[list[Any]], n_rows: int) -> list[list[str]]:
    """Each row's names, once each, without the missing ones."""
    rows = zip(*columns, strict=True) if columns else [()] * n_rows
    return [list(dict.fromkeys(name for name in row if isinstance(name, str))) for row in rows]
