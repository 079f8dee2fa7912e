"""What the page carries within it: figures, tables to download and the index for searching."""

import base64
import gzip
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from ..features.taxonomy import feature_labels, rank_columns, symbols
from ..results import Results
from ..storage.tsv import table_text
from .cards import Card
from .formatting import percent

# Together these keep the file small enough to send. What is left out is in the output folder.
MOST_CHARACTERS = 3_000_000  # in all the figures
MOST_CELLS = 250_000  # in all the tables
MOST_INDEXED = 300_000  # features × models
LONGEST_ID = 20

_REFERENCE = re.compile(r'(?: id="|href="#|url\(#)(?=[^<>]*>)')  # in a tag, and so never in a user's text


@dataclass(frozen=True)
class Drawing:
    svg: Markup
    width: str  # with its unit


@dataclass(frozen=True)
class Table:
    n_rows: int
    packed: str  # empty for one that is left to the folder


@dataclass(frozen=True)
class SearchIndex:
    packed: str
    n_indexed: int
    n_features: int


def inline_figures(figures: Mapping[str, str]) -> dict[str, Drawing | None]:
    """Each figure, with IDs that no other has. None for one that there is no room for."""
    kept = _smallest({name: len(svg) for name, svg in figures.items()}, MOST_CHARACTERS)
    return {name: _drawing(name, svg) if name in kept else None for name, svg in figures.items()}


def _drawing(name: str, svg: str) -> Drawing:
    element = _REFERENCE.sub(lambda found: f"{found[0]}{name}-", svg[svg.index("<svg") :])
    return Drawing(Markup(element), element.split('width="', 1)[1].split('"', 1)[0])


def packed_tables(results: Results) -> dict[str, Table]:
    """Every table of the output folder: ``topics`` always, and of the others as many as there is room for."""
    tables = results.output_tables()
    kept = {"topics", *_smallest({name: table.size for name, table in tables.items()}, MOST_CELLS)}
    return {name: Table(len(table), _pack(table_text(table)) if name in kept else "") for name, table in tables.items()}


def _smallest(sizes: dict[str, int], room: int) -> list[str]:
    """As many as fit, from the smallest up."""
    names = sorted(sizes, key=sizes.__getitem__)
    return names[: np.searchsorted(np.cumsum([sizes[name] for name in names]), room, side="right")]


def search_index(results: Results, cards: dict[Any, dict[str, Card]]) -> SearchIndex | None:
    """For each feature and model, the topic in which the feature weighs most. Common features come first."""
    described = {name: model.topics for name, model in results.models.items() if model.topics is not None}
    if not described:
        return None
    last = list(described)[-1]
    peaks = described[last].to_numpy().max(axis=0)
    n_features = np.count_nonzero(peaks)
    order = np.argsort(-peaks, kind="stable")[: min(n_features, MOST_INDEXED // len(described))]
    features = results.models[last].features.iloc[order]
    names = pd.concat([features.index.to_series(), symbols(features), features[rank_columns(features)]], axis=1)
    models = []
    for name, topics in described.items():
        weights = topics.reindex(columns=features.index, fill_value=0).to_numpy()
        models.append(
            {
                "model": str(name),
                "topics": [card.key for card in cards[name].values()],
                "heaviest": weights.argmax(axis=0).tolist(),
                "weights": [percent(weight) if weight else "" for weight in weights.max(axis=0).tolist()],
            }
        )
    details = ["\n".join(name for name in row if isinstance(name, str)).lower() for row in names.to_numpy().tolist()]
    labels = feature_labels(features).tolist()
    # Many features can share a label, so a short ID is shown beside it.
    ids = [
        name if name != label and len(name) <= LONGEST_ID else ""
        for name, label in zip(features.index, labels, strict=True)
    ]
    index = {"labels": labels, "ids": ids, "details": details, "models": models}
    return SearchIndex(_pack(json.dumps(index, separators=(",", ":"))), len(order), int(n_features))


def _pack(text: str) -> str:
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=3, mtime=0)).decode()
