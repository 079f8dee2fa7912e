"""A few sentences on each topic, which report the evidence and draw no conclusion from it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from .comparison import CORRECTED
from .flags import percent
from .multiplicity import Q_VALUE
from .topic_labels import TRACE, Leading

Row: TypeAlias = dict[str, Any]

N_FEATURES = 3


def describe(
    summary: pd.DataFrame,
    warnings: list[list[str]],
    leading: Leading | None,
    enrichment: pd.DataFrame | None,
    associations: Sequence[pd.DataFrame],
    omnibus: Sequence[pd.DataFrame],
) -> list[str]:
    """One text for each row of ``summary``. ``warnings`` holds the evidence for each topic's flags."""
    features_of = _by_topic([] if leading is None else [leading.features.query(f"rank <= {N_FEATURES}")])
    sets_of = _by_topic([] if enrichment is None else [enrichment])
    effects_of, overall_of = _by_topic(associations), _by_topic(omnibus)
    texts = []
    for row, own in zip(summary.to_dict("records"), warnings, strict=True):
        topic = row["topic"]
        sentences = [] if leading is None else _features(features_of[topic], row, leading.is_community, len(summary))
        sentences.append(_presence(row))
        if len(summary) > 1:
            sentences += [_restarts(row), _gene_sets(sets_of[topic]), *_effects(effects_of[topic], overall_of[topic])]
            sentences.append(f"Read it with care: {'; '.join(own)}." if own else "")
        else:
            sentences.append("With one topic, it is simply the background that all samples share.")
        texts.append(" ".join(filter(None, sentences)))
    return texts


def _by_topic(tables: Sequence[pd.DataFrame]) -> dict[str, list[Row]]:
    rows = defaultdict(list)
    for table in tables:
        for row in table.to_dict("records"):
            rows[row["topic"]].append(row)
    return rows


def _listed(names: Iterable[str]) -> str:
    *first, last = dict.fromkeys(names)
    return f"{', '.join(first)} and {last}" if first else last


def _features(rows: list[Row], summary: Row, is_community: bool, k: int) -> list[str]:
    effective = round(summary["effective_features"])
    spread = f"as concentrated as {'a single feature' if effective == 1 else f'{effective:,} equal features'}"
    if is_community:
        return [f"Its largest parts are {summary['label_features']}, and it is {spread}."]
    heaviest = [row for row in rows if row["ranking"] == "weight"]
    # Beside a dominant feature, the next may be a mere trace.
    heaviest = [row for row in heaviest if row["weight"] >= TRACE * heaviest[0]["weight"]]
    sentences = [
        f"Its largest weights are on {_listed(row['label'] for row in heaviest)} "
        f"({percent(sum(row['weight'] for row in heaviest))} in all), and it is {spread}."
    ]
    if k > 1 and any(row["ranking"] == "distinctive" for row in rows):
        sentences.insert(0, f"What sets it apart from the other topics is {summary['label_features']}.")
    return sentences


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


def _effects(effects: list[Row], overall: list[Row]) -> list[str]:
    """A sentence for each covariate, and another for its strata."""

    def question(row: Row) -> tuple[str, str]:
        return row["covariate"], row["stratified_by"]

    return [
        _effect([row for row in effects if question(row) == asked], [row for row in overall if question(row) == asked])
        for asked in dict.fromkeys(map(question, effects))
    ]


def _effect(rows: list[Row], overall: list[Row]) -> str:
    """The largest clear effect; or else what the overall test or the intervals say; or else the largest effect."""
    name, is_slope = rows[0]["covariate"], not rows[0]["level"]
    tested = [row for row in rows if np.isfinite(row["q_value"])]
    if clear := [row for row in tested if row["q_value"] < Q_VALUE]:
        row = max(clear, key=lambda row: abs(row["effect"]))
        return f"Its membership averages {_change(row)} (q = {row['q_value']:.2g}), {_basis(row)}."
    if differing := [row for row in overall if row["q_value"] < Q_VALUE]:
        test = min(differing, key=lambda row: row["q_value"])
        text = f"It differs by {name}{_stratum(test)} in the overall test (q = {test['q_value']:.2g}), {_basis(test)}"
        if same := [row for row in tested if row["stratum"] == test["stratum"]]:
            strongest = min(same, key=lambda row: row["p_value"])
            text += f". No single difference in the mean is clear; the strongest is {_change(strongest)}"
        return f"{text}."
    if tested:
        row = max(tested, key=lambda row: max(-row["low"], row["high"]))
        strata = f" within any {row['stratified_by']}" if row["stratified_by"] else ""
        size = f"{min(max(-row['low'], row['high']), np.inf if is_slope else 1):.2g}"
        hidden = f"a slope of up to {size} a unit" if is_slope else f"a difference of up to {size} in {row['level']}"
        kind = "linear trend with" if is_slope else "difference by"
        return f"It shows no clear {kind} {name}{strata}, {_basis(row)}, but {hidden}{_stratum(row)} could hide."
    if all(row["note"].startswith(CORRECTED) for row in rows):
        return f"It cannot be compared by {name}, as correcting for the batches removes any such difference."
    # An untested slope is left out: its size means little without the covariate's range.
    estimated = [row for row in rows if np.isfinite(row["effect"]) and not row["note"].startswith(CORRECTED)]
    if is_slope or not estimated:
        return ""
    row = max(estimated, key=lambda row: abs(row["effect"]))
    return f"Its membership averages {_change(row)} (not tested), {_basis(row)}."


def _change(row: Row) -> str:
    size = f"{abs(row['effect']):.2g} {'lower' if row['effect'] < 0 else 'higher'}"
    if row["level"]:
        return f"{size} in {row['level']} than in {row['reference']}, by {row['covariate']}{_stratum(row)}"
    return f"{size} for each unit of {row['covariate']}{_stratum(row)}"


def _stratum(row: Row) -> str:
    return f" where {row['stratified_by']} is {row['stratum']}" if row["stratified_by"] else ""


def _basis(row: Row) -> str:
    """Such as "within 12 subjects" or "between subjects (9 against 128)"."""
    how, units = row["comparison"].split()
    if how == "between" and row.get("level"):
        return f"between {units} ({row['n_level']:,} against {row['n_reference']:,})"
    return f"{how} {row['n_subjects'] if units == 'subjects' else row['n_samples']:,} {units}"
