"""Split the samples in two, many times, and fit each half on its own, for replication and the choice of K."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from .._parallel import map_threads, thread_count
from ..columns.kinds import subject_column
from ..counts import Counts
from ..fitting import FitOptions
from ..labels import sample_column
from ..limits import check_whole
from .directions import fitted_directions, needed_cosine

if TYPE_CHECKING:
    from ..fitting.ladder import PooledCounts
    from ..fitting.weighting import Weighting

NEIGHBOURS = 2  # a topic is looked for in the other half's models from K − 2 to K + 2
MIN_SUBJECTS = 10  # with fewer, two halves of whole subjects would not be samples of one population
SUBSAMPLE_SAMPLES = 10_000
SUBSAMPLE_NONZEROS = 15_000_000
FEWEST_SPLITS, MOST_SPLITS = 5, 25
USUAL_WORK, MOST_WORK = 7_000_000, 16_000_000  # splits × non-zeros of the pooled counts
CHEAP_K = 24  # past this, the work allowed falls as K grows
CLEAR_MARGIN = 0.2  # between a cosine and its bar
VOTE_ERROR = 0.4  # the standard error that is wanted of the mean vote
BAR_SHIFTS = np.linspace(-0.3, 0.3, 7)  # as parts of the distance from the bar to 1


def mean_with_interval(by_split: np.ndarray, level: float) -> np.ndarray:
    """The lower bound, the mean and the upper bound over the splits, which are in rows."""
    mean, n = by_split.mean(axis=0), len(by_split)
    margin = stdtrit(n - 1, (1 + level) / 2) * by_split.std(axis=0, ddof=1) / np.sqrt(n)
    return np.array([mean - margin, mean, mean + margin])


@dataclass(frozen=True, eq=False)
class Split:
    """The directions of the residuals of the two halves' topics, with a row for each topic of each K."""

    first: np.ndarray
    second: np.ndarray
    ks: np.ndarray  # each row's K

    @cached_property
    def cosines(self) -> np.ndarray:
        return self.first @ self.second.T

    def near(self, k: int) -> slice:
        return slice(*np.searchsorted(self.ks, [k - NEIGHBOURS, k + NEIGHBOURS + 1]))

    def worst(self, k: int) -> tuple[float, float]:
        """For each half's model of this K, the cosine of the topic that the other half matches least well."""
        own, near = self.ks == k, self.near(k)
        return self.cosines[own, near].max(axis=1).min(), self.cosines[near, own].max(axis=0).min()


class HalfFits:
    """The half-fits of one analysis. Each is made when it is first needed, and depends on the seed alone.

    ``weighting`` is that of the full fit, which saves finding the same one again.
    """

    def __init__(
        self,
        counts: Counts,
        options: FitOptions,
        *,
        subject: str | pd.Series | None = None,
        independent: bool = False,
        restarts: int = 1,
        max_samples: int | None = None,
        threads: int | None = None,
        weighting: "Weighting | None" = None,
    ) -> None:
        check_whole("restarts", restarts, 1)
        self.options, self.restarts, self.threads = options, restarts, thread_count(threads)
        self._notes: list[str] = []
        if subject is None and not independent and (subject := subject_column(counts.samples)) is not None:
            self._notes.append(
                f"The column {subject!r} was taken as the subject. If the samples are independent, "
                "pass independent=True, or --independent."
            )
        self._whole, self._weighting = counts.select(counts.depths > 0), weighting
        self.counts = self._subsample(self._whole, max_samples)
        self.subjects = None if subject is None else sample_column(self.counts.samples, subject, "subject")
        self.masks = [self._draw_half(self.rng(1, split)) for split in range(MOST_SPLITS)]
        self.n_features = int(np.count_nonzero(self.counts.totals))
        smallest_half = min(min(mask.sum(), (~mask).sum()) for mask in self.masks)
        self.largest_k = int(min(self.counts.shape[0] // 4, self.n_features - 1, smallest_half))
        self._heldout: dict[int, float] = {}
        self._directions: dict[tuple[int, int, range], np.ndarray] = {}

    def rng(self, *key: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.options.rng, spawn_key=key))

    @property
    def keeps_subjects_whole(self) -> bool:
        return self.subjects is not None and self.subjects.nunique() >= MIN_SUBJECTS

    @property
    def tested_in(self) -> str:
        """Where a topic has to come back, in words."""
        if self.subjects is None:
            return "other samples"
        return "other subjects" if self.keeps_subjects_whole else "other samples of the same subjects"

    def describe(self, n_splits: int) -> list[str]:
        """Sentences on how the samples were split."""
        if self.subjects is None:
            how = [f"The samples were split in two at random, {n_splits} times, as if they were independent."]
        elif self.keeps_subjects_whole:
            how = [
                f"The {self.subjects.nunique():,} subjects were split in two, {n_splits} times, keeping each one whole."
            ]
        else:
            how = [
                f"The samples were split in two within each subject, {n_splits} times, as there are fewer than "
                f"{MIN_SUBJECTS} subjects ({self.subjects.nunique()}). So a topic may belong to one subject alone."
            ]
        if self.subjects is not None and self.subjects.hasnans:
            how.append(f"The {self.subjects.isna().sum():,} sample(s) with no subject were treated as one.")
        return [*self._notes, *how] if n_splits else []

    @cached_property
    def pooled(self) -> "PooledCounts":
        from ..fitting.find_weights import weigh
        from ..fitting.ladder import PooledCounts

        weighting = self._weighting or weigh(self._whole, self.options, self.threads)
        rows = self._whole.samples.index.get_indexer(self.counts.samples.index)
        return PooledCounts.of(self.counts, weighting.select(rows), self.options, self.rng(2))

    @cached_property
    def frequencies(self) -> np.ndarray:
        """Of the pooled columns."""
        totals = self.pooled.matrix.sum(axis=0) + 1
        return totals / totals.sum()

    def testable(self, ks: Iterable[int]) -> list[int]:
        return [k for k in ks if 1 < k <= self.largest_k]

    def needed_cosine(self, k: int) -> float:
        """The cosine from which a topic of this K counts as coming back."""
        return needed_cosine(self.n_features - k + 1, sum(self._near(k)))

    def splits(self, ks: Iterable[int], thorough: bool = False) -> list[Split]:
        """Splits that hold the testable Ks and their neighbours: few if they give a clear answer, or else many.

        ``thorough`` asks for as many as the time allows.
        """
        from ..fitting.ladder import ladders_for

        ladders = ladders_for({near for k in self.testable(ks) for near in self._near(k)}, self.largest_k)
        if not ladders:
            return []
        cost = self.pooled.matrix.nnz * max(1, ladders[-1][-1] / CHEAP_K)
        wanted, most = (np.clip(work // cost, FEWEST_SPLITS, MOST_SPLITS) for work in (USUAL_WORK, MOST_WORK))
        if thorough:
            return self._fit(int(most), ladders)
        if self._is_clear(splits := self._fit(FEWEST_SPLITS, ladders)):
            return splits
        while True:
            splits = self._fit(int(wanted), ladders)
            wanted = min(most, np.ceil(self.votes(self.worst_cosines(splits)).var(ddof=1) / VOTE_ERROR**2))
            if wanted <= len(splits):
                return splits

    def heldout(self, ks: list[int]) -> pd.Series:
        """The held-out log-likelihood by K, on the samples that the halves are drawn from."""
        from ..fitting.ladder import heldout_curve

        if new := [k for k in ks if k not in self._heldout]:
            self._heldout |= heldout_curve(self.counts, new, self.options, self.rng(4), self.threads)
        return pd.Series(self._heldout, ks, dtype=float)

    def worst_cosines(self, splits: list[Split]) -> pd.DataFrame:
        """`Split.worst`, with a row for each half and a column for each K."""
        ks = np.unique(splits[0].ks).tolist()
        return pd.DataFrame({k: np.ravel([split.worst(k) for split in splits]) for k in ks}, dtype=float).clip(0, 1)

    def largest_passing(self, worst: pd.DataFrame, shift: float = 0) -> np.ndarray:
        """For each row, the largest K whose cosine reaches the bar, or else one below the Ks fitted."""
        bars = np.array([self.needed_cosine(k) for k in worst.columns])
        return np.where(worst >= bars + shift * (1 - bars), worst.columns, worst.columns[0] - 1).max(axis=1)

    def votes(self, worst: pd.DataFrame) -> np.ndarray:
        """Each split's K: the mean over its halves, and over bars near ours, so that a near miss counts in part."""
        by_half = np.mean([self.largest_passing(worst, shift) for shift in BAR_SHIFTS], axis=0)
        return by_half.reshape(-1, 2).mean(axis=1)

    def _is_clear(self, splits: list[Split]) -> bool:
        """Whether all the halves give one K, and neither it nor any larger K is near its bar."""
        worst = self.worst_cosines(splits)
        vote, *others = np.unique(self.largest_passing(worst))
        margins = [abs(worst[k].mean() - self.needed_cosine(k)) for k in worst.columns if k >= vote]
        return not others and min(margins) > CLEAR_MARGIN

    def _near(self, k: int) -> range:
        return range(max(2, k - NEIGHBOURS), min(k + NEIGHBOURS, self.largest_k) + 1)

    def _fit(self, n_splits: int, ladders: list[range]) -> list[Split]:
        pooled, frequencies = self.pooled, self.frequencies

        def fit_half(task: tuple[int, int, range]) -> np.ndarray:
            split, side, ladder = task
            rng = self.rng(3, split, side, ladder.start)
            fits = pooled.descend(self.masks[split] == side, ladder, rng, self.restarts)
            return np.concatenate([fitted_directions(*fits[k], frequencies) for k in ladder], dtype=np.float32)

        def directions(split: int, side: int) -> np.ndarray:
            return np.concatenate([self._directions[split, side, ladder] for ladder in ladders])

        tasks = [task for task in product(range(n_splits), (0, 1), ladders) if task not in self._directions]
        self._directions.update(zip(tasks, map_threads(fit_half, tasks, self.threads), strict=True))
        ks = np.concatenate([np.repeat(ladder, ladder) for ladder in ladders])
        return [Split(directions(split, 0), directions(split, 1), ks) for split in range(n_splits)]

    def _subsample(self, counts: Counts, max_samples: int | None) -> Counts:
        if max_samples is None:
            max_samples = min(SUBSAMPLE_SAMPLES, int(SUBSAMPLE_NONZEROS / counts.nonzeros.mean()) + 8)
        check_whole("max_samples", max_samples, 8)
        if max_samples < counts.shape[0]:
            self._notes.append(
                f"The halves were drawn from a random {max_samples:,} of the {counts.shape[0]:,} samples, "
                "so topics that only a few samples have may be missed."
            )
        return counts.subsample(max_samples, self.rng(0))

    def _draw_half(self, rng: np.random.Generator) -> np.ndarray:
        """A mask of the samples in one half."""
        n = self.counts.shape[0]
        groups = np.zeros(n, int) if self.subjects is None else pd.factorize(self.subjects, use_na_sentinel=False)[0]
        places = rng.permutation(groups.max() + 1)[groups]
        if self.keeps_subjects_whole:  # cut the shuffled subjects where the numbers of samples are most even
            return places <= np.abs(np.cumsum(np.bincount(places))[:-1] - n / 2).argmin()
        half = np.zeros(n, bool)
        half[np.lexsort([rng.random(n), places])[::2]] = True
        return half
