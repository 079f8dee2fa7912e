"""Suggest K by asking which topics come back in independent halves of the samples."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._parallel import serial_blas
from ..counts import Counts, CountsLike, as_counts
from ..labels import sample_column
from ..limits import MAX_SAMPLES, check_whole
from ..model import Ensemble, TopicModel
from ..model.notebook import html_summary

Fit = Callable[[Counts, list[int], int], Ensemble]  # counts, Ks and a seed

THRESHOLD = 0.35
MIN_SUBJECTS = 10  # with fewer, two halves of whole subjects would not be samples of one population
MIN_RELATIVE_SHARE = 0.05  # of an even share, 1/K
SUBSAMPLE_SAMPLES = 10_000
SUBSAMPLE_NONZEROS = 15_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Choice:
    """A suggested K, and the evidence for it. Make one with `choose_k`.

    Attributes
    ----------
    k : int
        The largest K whose agreement reaches the threshold, or else 1.
    table : DataFrame
        A row a K: ``k``, ``agreement`` (the median over the splits), ``agreement_low`` and ``agreement_high`` (the
        lowest and highest), and ``heldout_log_likelihood`` per count. A K that was skipped has no agreement.
    notes : list of str
        How the samples were split, and what limits the suggestion.
    threshold : float
        0.35, or more where the features outnumber the largest K by less than 32.
    """

    k: int
    table: pd.DataFrame
    notes: list[str]
    threshold: float = THRESHOLD

    @property
    def agreement(self) -> pd.Series:
        """By K, how well the least reproducible topic comes back, as a cosine. At K=1 it is 1 by definition."""
        return self.table.set_index("k")["agreement"].dropna()

    def __repr__(self) -> str:
        return f"Choice(suggested K={self.k}, agreement threshold {self.threshold:g})"

    def _repr_html_(self) -> str:
        return html_summary(self, self.table, self.notes)


@serial_blas()
def choose_k(
    counts: CountsLike,
    ks: Iterable[int],
    *,
    subject: str | pd.Series | None = None,
    rng: int = 0,
    restarts: int = 2,
    max_samples: int | None = None,
    layer: str | None = None,
    estimated: bool = False,
    **options: Any,
) -> Choice:
    """Suggest the largest number of topics that all come back in independent halves of the samples.

    Real data have no true K, so read the whole curve. The answer is 1 where no structure comes back.

    Parameters
    ----------
    counts : AnnData, DataFrame or array of shape (n_samples, n_features)
        Raw counts. Left unchanged.
    ks : sequence of int
        Numbers of topics to try. Any above a quarter of the samples is skipped, as is any not below the number of
        features.
    subject : str or Series, optional
        The unit that was sampled repeatedly. With ten or more, each subject stays whole in one half, so that a topic
        must come back in other subjects. With fewer, each subject's samples are divided.
    rng : int, default 0
        Seeds the splits and the fits.
    restarts : int, default 2
        Starts for each fit. With 1, halves of real data often reach different optima, and too few topics come back.
    max_samples : int, optional
        Use a random subsample of this size. By default, at most 10,000 samples and about 15 million non-zeros.
    layer, estimated, **options
        As in `sweep`: ``threads``, ``alpha``, ``eta`` and so on.

    Returns
    -------
    Choice
    """
    from ..fitting import FitOptions, check_ks, fit_models

    check_whole("rng", rng, 0)
    ks = check_ks(ks, MAX_SAMPLES)
    draws = np.random.default_rng(rng)
    found = as_counts(counts, layer=layer, estimated=estimated)
    found, notes = _subsample(found.select(found.depths > 0), max_samples, draws)
    subjects = None if subject is None else sample_column(found.samples, subject, "subject")
    splits, how = _splits(found.shape[0], subjects, draws)
    n_features = int(np.count_nonzero(found.totals))
    largest = min(found.shape[0] // 4, n_features - 1, *(min(half.sum(), (~half).sum()) for half in splits))
    tried = [k for k in ks if 1 < k <= largest]

    resources = {name: options.pop(name) for name in ("threads", "client", "on_fit") if name in options}

    def fit(part: Counts, ks: list[int], seed: int) -> Ensemble:
        return fit_models(part, ks, FitOptions(int(seed), restarts, **options), **resources)

    by_split = pd.DataFrame([_compare_halves(found, half, tried, draws, fit) for half in splits], dtype=float)
    heldout = _heldout(found, ks, draws, fit)
    by_split[1] = 1.0
    columns = {"agreement": by_split.median(), "agreement_low": by_split.min(), "agreement_high": by_split.max()}
    table = pd.DataFrame(columns | {"heldout_log_likelihood": heldout}, pd.Index(ks, name="k"), dtype=float)
    # Unrelated directions in d dimensions have cosines of about 1/√d, and a topic's residual has D − K + 1 to lie in.
    dimensions = n_features - max(tried, default=1) + 1
    threshold = round(float(np.clip(2 / np.sqrt(dimensions), THRESHOLD, 0.95)), 2)
    k = int(max(table.index[table["agreement"] >= threshold], default=1))
    caveats = _caveats(k, table, tried, threshold, f"{found.shape[0]:,} samples of {n_features:,} features")
    return Choice(k, table.reset_index(), [*notes, *how, *caveats], threshold)


def agreement(first: TopicModel, second: TopicModel, scale: np.ndarray) -> float:
    """The worst cosine between what the two models' topics alone contribute, matched one to one.

    ``scale`` weighs each feature, and is 0 for those to leave out.
    """
    from scipy.optimize import linear_sum_assignment

    if min(first.shares.min(), second.shares.min()) < MIN_RELATIVE_SHARE / first.k:
        return 0.0
    own_first, own_second = (
        _own_directions(model.require_topics("agreement").to_numpy()[:, scale > 0] * scale[scale > 0])
        for model in (first, second)
    )
    cosines = own_first @ own_second.T
    return float(np.clip(cosines[linear_sum_assignment(cosines, maximize=True)].min(), 0, 1))


def _own_directions(topics: np.ndarray) -> np.ndarray:
    """The direction of each row's residual from the nearest affine combination of the other rows."""
    # That residual is normal to the simplex's opposite face, as is the matching column of the pseudo-inverse.
    left, values, right = np.linalg.svd(topics - topics.mean(axis=0), full_matrices=False)
    rank = len(topics) - 1
    if len(values) < rank or values[rank - 1] <= 1e-9 * np.linalg.norm(topics):
        return np.zeros_like(topics)  # some topic is a blend of the others
    normals = left[:, :rank] / values[:rank]
    return normals / np.linalg.norm(normals, axis=1, keepdims=True) @ right[:rank]


def _compare_halves(
    counts: Counts, half: np.ndarray, ks: list[int], draws: np.random.Generator, fit: Fit
) -> dict[int, float]:
    seeds = draws.integers(2**31, size=2)
    if not ks:
        return {}
    halves = counts.select(half), counts.select(~half)
    first, second = (fit(part, ks, seed) for part, seed in zip(halves, seeds, strict=True))
    in_both = (halves[0].totals > 0) & (halves[1].totals > 0)
    scale = np.divide(1, np.sqrt(counts.frequencies), out=np.zeros(len(in_both)), where=in_both)
    return {k: agreement(first[k], second[k], scale) for k in ks}


def _heldout(counts: Counts, ks: list[int], draws: np.random.Generator, fit: Fit) -> dict[int, float]:
    from ..fitting.heldout import heldout_score, split_counts

    train, test = split_counts(counts, draws)
    ks = [k for k in ks if k <= train.shape[0]]
    if not ks or not test.sum():
        return {}
    ensemble = fit(train, ks, int(draws.integers(2**31)))
    return {k: heldout_score(model, train, test) for k, model in ensemble.items()}


def _subsample(counts: Counts, max_samples: int | None, draws: np.random.Generator) -> tuple[Counts, list[str]]:
    if max_samples is None:
        max_samples = min(SUBSAMPLE_SAMPLES, int(SUBSAMPLE_NONZEROS / counts.nonzeros.mean()) + 8)
    check_whole("max_samples", max_samples, 8)
    if max_samples >= counts.shape[0]:
        return counts.loaded(), []
    note = (
        f"K was chosen on a random {max_samples:,} of the {counts.shape[0]:,} samples, "
        "so topics that only a few samples have may be missed."
    )
    return counts.subsample(max_samples, draws), [note]


def _splits(
    n_samples: int, subjects: pd.Series | None, draws: np.random.Generator
) -> tuple[list[np.ndarray], list[str]]:
    """Masks of each split's first half, and sentences on how they were made."""
    if subjects is None:
        splits = [_split_within(np.zeros(n_samples), draws) for _ in range(3)]
        return splits, ["The samples were split in two at random, 3 times, as if they were independent."]
    codes, n_subjects = pd.factorize(subjects, use_na_sentinel=False)[0], subjects.nunique()
    if n_subjects >= MIN_SUBJECTS:
        split, how = _split_between, f"The {n_subjects:,} subjects were split in two, 5 times, keeping each one whole."
    else:
        split, how = (
            _split_within,
            f"The samples were split in two within each subject, 5 times, as there are fewer than {MIN_SUBJECTS} "
            f"subjects ({n_subjects}). So a topic may belong to one subject alone.",
        )
    notes = [how]
    if subjects.hasnans:
        notes.append(f"The {subjects.isna().sum():,} sample(s) with no subject were treated as one.")
    return [split(codes, draws) for _ in range(5)], notes


def _split_within(groups: np.ndarray, draws: np.random.Generator) -> np.ndarray:
    half = np.zeros(len(groups), bool)
    half[np.lexsort([draws.random(len(groups)), groups])[::2]] = True
    return half


def _split_between(groups: np.ndarray, draws: np.random.Generator) -> np.ndarray:
    """Shuffle the groups, and cut where the numbers of samples are most even."""
    places = draws.permutation(groups.max() + 1)[groups]
    return places <= np.abs(np.cumsum(np.bincount(places))[:-1] - len(groups) / 2).argmin()


def _caveats(k: int, table: pd.DataFrame, tried: list[int], threshold: float, size: str) -> list[str]:
    caveats = []
    if threshold > THRESHOLD:
        caveats.append(f"Topics over so few features agree by chance, so the threshold was raised to {threshold:g}.")
    if len(skipped := table.index[table["agreement"].isna()]):
        caveats.append(f"K={skipped[0]} and above were skipped: {size} are too few to test them.")
    if not tried:
        caveats.append("No K above 1 was tested, so K=1 says nothing about the data's structure.")
    elif k == tried[-1]:
        caveats.append(f"K={k} is the largest K tested, so the data may support more topics.")
    elif k == 1:
        caveats.append(
            "At no K tested did all the topics come back in both halves. There may be no shared structure, too few "
            f"samples to show it, a few odd samples that take a topic each, or many more than {tried[-1]} topics."
        )
    if tried and k + 1 not in tried and k != tried[-1]:
        caveats.append(f"K={k + 1} was not tested, so the data may support more than K={k}.")
    if k > 1 and table.loc[k, "agreement_low"] < threshold:
        caveats.append(f"At K={k}, the topics did not all come back in every split, so the suggestion is not firm.")
    return caveats
