"""Which batch each sample is in, and whether the batches can be corrected for."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from .._errors import InputError, examples
from ..counts import Counts
from ..labels import levels, sample_column

SMALLEST_BATCH = 5  # samples
MOST_FACTORS = 100_000_000  # batches × features

BatchColumns: TypeAlias = str | pd.Series | Sequence[str | pd.Series] | None


def with_batches(counts: Counts, correct: BatchColumns) -> tuple[Counts, tuple[str, ...]]:
    """The counts with each Series added to their metadata, and the names of the columns that hold the batches."""
    samples, names = counts.samples, []
    for column in correct if isinstance(correct, list | tuple) else [] if correct is None else [correct]:
        values = sample_column(samples, column, "correct")
        if isinstance(values, pd.DataFrame):
            raise InputError(f"correct: the sample metadata has several columns named {column!r}. Rename one.")
        name = "batch" if isinstance(column, pd.Series) and column.name is None else str(values.name)
        while name in samples and not samples[name].equals(values):
            name += "_corrected"
        samples = samples if name in samples else samples.assign(**{name: values})
        names.append(name)
    return counts.labelled(samples, counts.features), tuple(dict.fromkeys(names))


def batch_codes(samples: pd.DataFrame, columns: Sequence[str]) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each sample's batch as a number, and the batches' labels. A sample with no batch is an error."""
    found = [levels(samples[column]) for column in columns]
    for column, (codes, names) in zip(columns, found, strict=True):
        if (missing := np.array([not name.strip() for name in [*names, ""]])[codes]).any():
            raise InputError(
                f"correct: {missing.sum():,} sample(s) have no value for {column!r}: "
                f"{examples(samples.index[missing])}. Fill in their batch, or leave them out."
            )
    codes, combinations = pd.MultiIndex.from_arrays([codes for codes, _ in found]).factorize(sort=True)
    return codes, tuple(
        " / ".join(names[at] for at, (_, names) in zip(row, found, strict=True)) for row in combinations
    )


def check_batches(counts: Counts, columns: Sequence[str]) -> None:
    """Refuse batches whose factors cannot be estimated. Samples with no counts are not fitted, and need no batch."""
    if not columns:
        return
    codes, batches = batch_codes(counts.samples[counts.depths > 0], columns)
    sizes = np.bincount(codes)
    if small := [f"{batch} ({size})" for batch, size in zip(batches, sizes, strict=True) if size < SMALLEST_BATCH]:
        raise InputError(
            f"correct: {len(small):,} of the {len(batches):,} batches of {examples(columns)} have fewer than "
            f"{SMALLEST_BATCH} samples, too few to tell a batch's effect from its samples' own differences: "
            f"{examples(small)}. Merge the small batches, leave their samples out, or correct for a coarser column."
        )
    if len(batches) * counts.shape[1] > MOST_FACTORS:
        raise InputError(
            f"correct: {len(batches):,} batches × {counts.shape[1]:,} features is past the limit of {MOST_FACTORS:,} "
            "factors. Drop the rare features, or correct for a coarser column."
        )
