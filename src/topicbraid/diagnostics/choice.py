"""Suggest K by asking how many topics come back in independent halves of the samples."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from .._parallel import serial_blas
from ..counts import CountsLike, as_counts
from ..fitting import FitOptions, check_ks
from ..limits import MAX_SAMPLES
from ..model.notebook import html_summary
from .directions import ALIKE
from .halves import NEIGHBOURS, HalfFits, mean_with_interval

THRESHOLD = 0.35
RANGE_LEVEL = 0.99


@dataclass(frozen=True, eq=False, repr=False)
class Choice:
    """A suggested K, and the evidence for it. Make one with `choose_k`.

    Attributes
    ----------
    k : int
        The suggested K, which is one of those tried, or else 1.
    k_range : (int, int)
        The lowest and highest K that the evidence does not separate from ``k``. Another seed may suggest any of them.
    table : DataFrame
        A row a K: ``k``, ``agreement`` (the mean over the splits), ``agreement_low`` and ``agreement_high`` (the
        lowest and highest), and ``heldout_log_likelihood`` per count. A K that was skipped has no agreement.
    notes : list of str
        How the samples were split, and what limits the suggestion.
    threshold : float
        No K whose agreement is clearly under this is suggested. It is 0.35, or more where the features outnumber the
        largest K by less than 32.
    at_limit : bool
        Whether the halves point to the largest K tried or beyond, and a larger K could be tested.
    tested_in : str
        Where the topics had to come back, such as "other subjects". Empty in a run saved in storage format 1.
    n_recurring : int or None
        In an analysis, how many topics of the suggested model recur, by `replication`.
    """

    k: int
    table: pd.DataFrame
    notes: list[str]
    threshold: float = THRESHOLD
    k_range: tuple[int, int] = (0, 0)
    at_limit: bool = False
    tested_in: str = ""
    n_recurring: int | None = None

    def __post_init__(self) -> None:
        low, high = self.k_range  # a list when read from a file, and absent from format 1
        object.__setattr__(self, "k_range", (low or self.k, high or self.k))

    @property
    def agreement(self) -> pd.Series:
        """By K, how well the least reproducible topic comes back, as a cosine. At K=1 it is 1 by definition."""
        return self.table.set_index("k")["agreement"].dropna()

    @property
    def headline(self) -> str:
        """The answer in one sentence."""
        where, (low, high) = self.tested_in or "both halves of the samples", self.k_range
        if not (self.table.filter(["k", "agreement"]).dropna()["k"] > 1).any():
            return "No K above 1 was tested, so nothing is known about the number of topics."
        answer = f"K={self.k} is suggested"
        if low < high:
            answer += f" (the evidence does not separate K={low} to {high})"
        if self.k == 1:
            return f"{answer}: at no larger K tried did the topics reliably all come back in {where}."
        if self.n_recurring is None:
            found = f"about that many topics come back in {where}"
        elif self.n_recurring == self.k:
            found = f"{'both' if self.k == 2 else f'all {self.k}'} of its topics recur in {where}"
        else:
            found = f"{self.n_recurring} of its {self.k} topics recur{'s' if self.n_recurring == 1 else ''} in {where}"
        return f"{answer}: {found}{', and there may be more' if self.at_limit else ''}."

    @property
    def method(self) -> str:
        """How the suggestion was made, for a methods section."""
        if not self.tested_in:
            return (
                "To choose K, we fitted each K to halves of the samples, matched the halves' topics one to one, and "
                f"took the largest K at which the worst match had a median cosine of at least {self.threshold:g}, "
                "or else 1."
            )
        return (
            "To choose K, we repeatedly split the samples in two and fitted each half on its own. Topics were compared "
            "by the cosine between their residuals from the other topics of their models. A topic came back if the "
            f"other half had one with a cosine of at least {ALIKE:g} (more where features are few), in a model with "
            f"up to {NEIGHBOURS} topics more or fewer. For each half we took the largest K at which every topic came "
            "back, averaged over bars near that one. We took the rounded mean of these or, if larger, the largest K "
            "whose worst match reached the bar on average, and suggest the largest K tried up to it whose mean worst "
            f"match was not clearly under {self.threshold:g}. A topic of the full fit recurs if its cosines with a "
            "matching pair of the halves' topics, and theirs with each other, reach the same bar on average, once "
            "topics that plainly fail are set aside."
        )

    def counting(self, replication: pd.DataFrame) -> Self:
        """A copy whose headline says how many of the suggested model's topics recur."""
        return replace(self, n_recurring=int(replication.loc[replication["k"] == self.k, "recurs"].sum()))

    def __repr__(self) -> str:
        return f"Choice(suggested K={self.k}, k_range={self.k_range})"

    def _repr_html_(self) -> str:
        return html_summary(self, self.table, [self.headline, *self.notes])


@serial_blas()
def choose_k(
    counts: CountsLike,
    ks: Iterable[int],
    *,
    subject: str | pd.Series | None = None,
    independent: bool = False,
    rng: int = 0,
    restarts: int = 1,
    max_samples: int | None = None,
    layer: str | None = None,
    estimated: bool = False,
    threads: int | None = None,
    **options: Any,
) -> Choice:
    """Suggest the number of topics that come back in independent halves of the samples.

    Real data have no true K, so read ``k_range`` and the whole curve. The answer is 1 where no structure comes back.

    Parameters
    ----------
    counts : AnnData, DataFrame or array of shape (n_samples, n_features)
        Raw counts. Left unchanged.
    ks : sequence of int
        Numbers of topics to try. Any above a quarter of the samples is skipped, as is any not below the number of
        features.
    subject : str or Series, optional
        The unit that was sampled repeatedly. By default, a column that is plainly named so, such as "subject" or
        "patient". With ten or more, each subject stays whole in one half, so that a topic must come back in other
        subjects. With fewer, each subject's samples are divided.
    independent : bool, default False
        Do not look for a subject column.
    rng : int, default 0
        Seeds the splits and the fits.
    restarts : int, default 1
        Starts for each half. Each begins with spare topics, so one is usually enough.
    max_samples : int, optional
        Use a random subsample of this size. By default, at most 10,000 samples and about 15 million non-zeros.
    layer, estimated, threads, **options
        As in `sweep`: ``depth_cap``, ``balance``, ``correct``, ``alpha`` and so on. The halves are small, so they are
        fitted here even with a ``client``.

    Returns
    -------
    Choice
    """
    from ..fitting import check_batches, with_batches

    ks = check_ks(ks, MAX_SAMPLES)
    found = as_counts(counts, layer=layer, estimated=estimated, threads=threads)
    found, batches = with_batches(found, options.pop("correct", None))
    check_batches(found, batches)
    settings = {name: value for name, value in options.items() if name not in ("client", "on_fit")}
    halves = HalfFits(
        found,
        FitOptions(rng=rng, correct=batches, **settings),
        subject=subject,
        independent=independent,
        restarts=restarts,
        max_samples=max_samples,
        threads=threads,
    )
    return choose(halves, ks)


def choose(halves: HalfFits, ks: list[int]) -> Choice:
    """The result of `choose_k`, from half-fits that may be shared with replication. ``ks`` is sorted."""
    tried, splits = halves.testable(ks), halves.splits(ks)
    # Unrelated directions in d dimensions have cosines of about 1/√d, and a topic's residual has D − K + 1 to lie in.
    dimensions = halves.n_features - max(tried, default=1) + 1
    threshold = round(float(np.clip(2 / np.sqrt(dimensions), THRESHOLD, 0.95)), 2)
    by_split, agreeing, lowest, estimate, highest = pd.DataFrame(index=[0]), [], 1, 1, 1
    if splits:
        worst = halves.worst_cosines(splits)
        by_split = worst.groupby(worst.index // 2).mean()
        curves = pd.DataFrame(mean_with_interval(by_split.to_numpy(), RANGE_LEVEL), columns=by_split.columns)
        agreeing = [k for k in tried if curves[k].max() >= threshold]
        voted = _rounded_range(halves.votes(worst))
        # Where one K stands out, the few halves that miss it vote far lower, and must not pull the answer down.
        lowest, estimate, highest = np.maximum(voted, halves.largest_passing(curves)).tolist()
    by_split[1] = 1.0
    columns = {"agreement": by_split.mean(), "agreement_low": by_split.min(), "agreement_high": by_split.max()}
    table = pd.DataFrame(columns | {"heldout_log_likelihood": halves.heldout(ks)}, pd.Index(ks, name="k"), dtype=float)

    k = max((k for k in agreeing if k <= estimate), default=1)
    alike = [k, *(other for other in [1, *tried] if lowest <= other <= highest)]
    at_limit = bool(tried) and estimate >= tried[-1] and tried[-1] < halves.largest_k
    choice = Choice(k, table.reset_index(), [], threshold, (min(alike), max(alike)), at_limit, halves.tested_in)
    return replace(choice, notes=[*halves.describe(len(splits)), *_caveats(choice, halves, tried, estimate)])


def _rounded_range(votes: np.ndarray) -> np.ndarray:
    """The mean vote between its bounds. Splits that differ by a whole K do not separate it from its neighbours."""
    low, mean, _ = mean_with_interval(votes, RANGE_LEVEL)
    margin = max(mean - low, min(1, votes.std()))
    return np.rint([mean - margin, mean, mean + margin]).astype(int)


def _caveats(choice: Choice, halves: HalfFits, tried: list[int], estimate: int) -> list[str]:
    k, caveats = choice.k, []
    if choice.threshold > THRESHOLD:
        caveats.append(
            f"Topics over so few features agree by chance, so the threshold was raised to {choice.threshold:g}."
        )
    if len(skipped := choice.table.loc[choice.table["agreement"].isna(), "k"]):
        size = f"{halves.counts.shape[0]:,} samples of {halves.n_features:,} features"
        caveats.append(f"K={skipped.min()} and above were skipped: {size} are too few to test them.")
    if not tried:
        return caveats
    if k == tried[-1]:
        caveats.append(f"K={k} is the largest K tested, so the data may support more topics.")
    elif estimate > k and estimate not in tried:
        caveats.append(f"The halves point to about K={estimate}, which was not among the Ks tried.")
    elif k == 1:
        caveats.append(
            "There may be no shared structure, too few samples to show it, a few odd samples that take a topic each, "
            f"or many more than {tried[-1]} topics."
        )
    return caveats
