"""A few sentences on each topic, which report the evidence and draw no conclusion from it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from .flags import percent

Row: TypeAlias = dict[str, Any]

NAMED_FEATURES = 3
Q_VALUE = 0.05


def describe(
    summary: pd.DataFrame,
    warnings: list[list[str]],
    features: pd.DataFrame | None,
    enrichment: pd.DataFrame | None,
    associations: Sequence[pd.DataFrame],
) -> list[str]:
    """One text for each row of ``summary``. ``warnings`` holds the evidence for each topic's flags."""
    features_of, sets_of = _by_topic(features), _by_topic(enrichment)
    effects_of = [_by_topic(table) for table in associations]
    texts = []
    for row, own in zip(summary.to_dict("records"), warnings, strict=True):
        topic = row["topic"]
        sentences = [_features(features_of[topic], row, len(summary)), _presence(row)]
        if len(summary) > 1:
            sentences += [_restarts(row), _gene_sets(sets_of[topic]), *(_effect(rows[topic]) for rows in effects_of)]
            sentences.append(f"Read it with care: {'; '.join(own)}." if own else "")
        else:
            sentences.append("With one topic, it is simply the background that all samples share.")
        texts.append(" ".join(filter(None, sentences)))
    return texts


def _by_topic(table: pd.DataFrame | None) -> dict[str, list[Row]]:
    rows = defaultdict(list)
    for row in [] if table is None else table.to_dict("records"):
        rows[row["topic"]].append(row)
    return rows


def _listed(names: Iterable[str]) -> str:
    *first, last = dict.fromkeys(names)
    return f"{', '.join(first)} and {last}" if first else last


def _features(rows: list[Row], summary: Row, k: int) -> str:
    if not rows:
        return ""
    heaviest, distinctive = (
        [row for row in rows if row["ranking"] == ranking and row["rank"] <= NAMED_FEATURES]
        for ranking in ("weight", "distinctive")
    )
    # Beside a dominant feature, the next may be a mere trace.
    heaviest = [row for row in heaviest if row["weight"] >= heaviest[0]["weight"] / 20]
    distinctive = [row for row in distinctive if row["score"] >= distinctive[0]["score"] / 20]
    effective = round(summary["effective_features"])
    text = (
        f"Its largest weights are on {_listed(row['label'] for row in heaviest)} "
        f"({percent(sum(row['weight'] for row in heaviest))} in all), and it is as concentrated as "
        f"{'a single feature' if effective == 1 else f'{effective:,} equal features'}."
    )
    if k > 1 and distinctive:
        text += f" It differs most from the other topics in {_listed(row['label'] for row in distinctive)}."
    return text


def _presence(row: Row) -> str:
    return (
        f"Its mean membership is {percent(row['share'])}, and it is above {row['threshold']:g} in {row['n_above']:,} "
        f"of {row['n_samples']:,} samples."
    )


def _restarts(row: Row) -> str:
    if not (n := row.get("n_restarts")):
        return ""
    matched = round(row["matched_fraction"] * n)
    return f"A close match came back in {matched} of {n} other {'start' if n == 1 else 'starts'} on the same counts."


def _gene_sets(rows: list[Row]) -> str:
    if not rows:
        return ""
    best = rows[0]
    if best["q_value"] >= Q_VALUE:
        return "Its elevated features overlap no given set by much more than chance would."
    return (
        f"Of its {best['n_features']} most elevated features, {best['overlap']} are in {best['gene_set']}, where "
        f"chance would put {best['expected']:.1f}."
    )


def _effect(rows: list[Row]) -> str:
    """The clearest row of one covariate, or the largest where there are no tests."""
    # An untested slope is left out: its size means little without the covariate's range.
    rows = [row for row in rows if np.isfinite(row["effect" if row["level"] else "q_value"])]
    if not rows:
        return ""
    clear = [row for row in rows if row["q_value"] < Q_VALUE]
    if not clear and any(np.isfinite(row["q_value"]) for row in rows):
        return (
            f"It shows no clear {'difference by' if rows[0]['level'] else 'linear trend with'} {rows[0]['covariate']}."
        )
    row = max(clear or rows, key=lambda row: abs(row["effect"]))
    size = f"{abs(row['effect']):.2g} {'lower' if row['effect'] < 0 else 'higher'}"
    where = f"for each unit of {row['covariate']}"
    if row["level"]:
        where = f"in {row['level']} than in {row['reference']}, by {row['covariate']}"
    support = f"q = {row['q_value']:.1g}" if clear else "not tested"
    return f"Its membership averages {size} {where} ({support})."
