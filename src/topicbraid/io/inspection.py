"""What was understood of a file, in words."""

import numpy as np
import pandas as pd

from .._errors import examples
from ..counts.record import plural
from ..counts.study import Study
from ..features.display_names import feature_labels
from ..features.taxonomy import rank_columns


def describe(study: Study) -> list[str]:
    """Lines that give the shape, the total, the first labels, the annotations and every choice made in reading."""
    counts = study.counts
    depths, (n_samples, n_features) = counts.depths, counts.shape
    lines = [
        f"Shape: {plural(n_samples, 'sample')} x {plural(n_features, 'feature')}",
        f"Total count: {_number(depths.sum())}",
        f"Non-zeros: {counts.nonzeros.sum():,} ({counts.nonzeros.sum() / n_samples / n_features:.1%} of the table)",
        f"Depth: least {_number(depths.min())}, median {_number(np.median(depths))}, most {_number(depths.max())}",
        f"Samples with no counts: {(depths == 0).sum():,}; features with none: {(counts.totals == 0).sum():,}",
        f"First samples: {examples(counts.samples.index, 5)}",
        f"First features: {examples(counts.features.index, 5)}",
    ]
    labels = feature_labels(counts.features.iloc[:6])
    if labels.tolist() != labels.index.tolist():
        lines.append(f"Their labels: {examples(labels, 5)}")
    if ranks := rank_columns(counts.features):
        lines.append(f"Taxonomic ranks: {', '.join(ranks)}")
    for title, table in (
        ("Sample metadata", counts.samples),
        ("Feature annotations", counts.features.drop(columns=ranks)),
    ):
        if len(table.columns):
            lines += [f"{title}:", *(f"  {name}: {_column(column)}" for name, column in table.items())]
    if notes := list(dict.fromkeys(study.record.notes)):
        lines += ["Notes:", *(f"  {note}" for note in notes)]
    return lines


def _number(value: float) -> str:
    return f"{value:,.3f}".rstrip("0").removesuffix(".")


def _column(column: pd.Series) -> str:
    given = column.dropna()
    if given.empty:
        return "empty"
    if given.dtype.kind in "iuf":
        text = f"numbers from {given.min():.6g} to {given.max():.6g}"
    elif given.dtype.kind == "M":
        text = f"dates from {given.min():%Y-%m-%d} to {given.max():%Y-%m-%d}"
    else:
        text = f"text, {plural(given.nunique(), 'value')} ({examples(given.unique())})"
    return text if len(given) == len(column) else f"{text}; {len(column) - len(given):,} missing"
