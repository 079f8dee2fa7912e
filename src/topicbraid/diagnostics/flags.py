"""Signs that a topic may reflect how the data were made."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from .._errors import InputError, examples, warn
from .._level_sums import indicator
from ..alignment import NO_MASS, has_no_mass
from ..counts.shallow import is_shallow
from ..divergence import jensen_shannon
from ..features.matching import set_matrix
from ..features.technical import technical_sets as built_in_sets
from ..io.gene_sets import GeneSets, read_gene_sets
from ..labels import levels
from ..model import TopicModel
from .batch_differences import compare_batches

SET_ODDS, SET_WEIGHT = 2.0, 0.05
AMBIENT_DIVERGENCE = 0.2
DEPTH_CORRELATION = 0.5
BACKGROUND_FRACTIONS = 0.4, 0.65  # the first is enough where it is twice the other topics'
DOMINANT = 0.5
DOMINANT_ODDS = 4.0
BATCH_RATIO, BATCH_DIFFERENCE = 2.0, 0.05  # between the highest and the lowest mean membership

Profile: TypeAlias = pd.Series | Mapping[str, float]
Levels: TypeAlias = tuple[np.ndarray, list[str]]  # each sample's level, or -1, and the levels' names


@dataclass(frozen=True)
class Flag:
    """One sign: which topics show it, and the evidence for each in words."""

    name: str
    raised: np.ndarray
    evidence: list[str]
    batch: str | None = None  # the column, for a flag of batches


@dataclass(frozen=True)
class Screen:
    """What the flags need of the data, gathered once for all the models of an ensemble."""

    sets: dict[str, np.ndarray]
    overall: np.ndarray | None
    ambient: np.ndarray | None
    depths: np.ndarray | None
    batches: dict[str, Levels]
    subjects: Levels | None

    def apply(self, model: TopicModel) -> tuple[dict[str, np.ndarray], list[Flag]]:
        """The measures behind the flags, as columns, and the flags."""
        memberships, measures, flags = model.memberships.to_numpy(), {}, []
        if model.topics is not None and self.overall is not None:
            topics = model.topics.to_numpy()
            for name, mask in self.sets.items():
                weights = measures[f"{name}_weight"] = topics[:, mask].sum(axis=1)
                usual = self.overall[mask].sum()
                words = [
                    f"{percent(w)} of its weight is on {name} genes, against {percent(usual)} overall" for w in weights
                ]
                flags.append(Flag(name, (weights >= SET_WEIGHT) & _odds_above(weights, usual, SET_ODDS), words))
            if self.ambient is not None:
                divergences = jensen_shannon(self.ambient[None], topics)[0]
                measures["ambient_likeness"] = 1 - divergences
                flags.append(_like_ambient(divergences))
            heaviest = topics.max(axis=1)
            words = [f"one feature holds {percent(weight)} of its weight" for weight in heaviest]
            flags.append(Flag("one feature", heaviest > DOMINANT, words))
        if self.depths is not None:
            usable = ~is_shallow(self.depths)
            measures["depth_correlation"], flag = _follows_depth(memberships[usable], self.depths[usable])
            flags.append(flag)
        for name, grouping in self.batches.items():
            measures[f"top_{name}"], measures[f"top_{name}_fraction"], flag = _dominance(memberships, name, *grouping)
            flags.append(_by_batch(memberships, flag, name, grouping, self.subjects))
        if self.subjects is not None and "subject" not in self.batches:
            found = _dominance(memberships, "subject", *self.subjects)
            measures["top_subject"], measures["top_subject_fraction"], flag = found
            flags.append(flag)
        measures["background_fraction"] = _shared_fractions(memberships)
        if model.topics is not None:  # ancestries, say, are no counts, and have no background
            flags.append(_background(model, measures["background_fraction"]))
        empty = has_no_mass(model)
        flags = [replace(flag, raised=flag.raised & ~empty) for flag in flags]
        return measures, [*flags, Flag("no mass", empty, [f"no sample's membership reaches {NO_MASS}"] * model.k)]


def gather(
    model: TopicModel,
    overall: np.ndarray | None,
    depths: np.ndarray | None,
    subjects: pd.Series | None,
    batches: list[pd.Series],
    technical_sets: GeneSets | None,
    ambient: Profile | None,
) -> Screen:
    sets = {name: mask for name, mask in built_in_sets(model.features).items() if mask.any()}
    if technical_sets is not None:
        model.require_topics("technical_sets")
        given = read_gene_sets(technical_sets)
        masks = dict(zip(given, set_matrix(model.features, given).astype(bool).toarray(), strict=True))
        sets |= {name: mask for name, mask in masks.items() if mask.any()}
        if absent := [name for name, mask in masks.items() if not mask.any()]:
            warn(f"These technical sets name no feature by ID or symbol, and were left out: {examples(absent)}.")
    kept = [values.mask(model.shallow if depths is None else is_shallow(depths)) for values in batches]
    by_batch = {str(values.name): levels(values) for values in kept if values.nunique() > 1}
    by_subject = levels(subjects) if subjects is not None and subjects.nunique() > 1 else None
    return Screen(sets, overall, None if ambient is None else _profile(model, ambient), depths, by_batch, by_subject)


def percent(fraction: float) -> str:
    """A fraction in words that never round some to none, or most to all."""
    return "under 1%" if 0 < fraction < 0.005 else "over 99%" if 0.995 <= fraction < 1 else f"{fraction:.0%}"


def _profile(model: TopicModel, ambient: Profile) -> np.ndarray | None:
    """The ambient profile as a distribution over the model's features."""
    model.require_topics("ambient")
    if isinstance(ambient, pd.DataFrame) and 1 in ambient.shape:
        ambient = ambient.iloc[:, 0] if ambient.shape[1] == 1 else ambient.iloc[0]
    if not isinstance(ambient, pd.Series | Mapping):
        raise InputError("ambient must be a Series or a dict of feature to count, such as the empty droplets' totals.")
    values = pd.to_numeric(pd.Series(ambient), errors="coerce").astype(float)
    if not (usable := np.isfinite(values) & (values >= 0)).all():
        raise InputError(f"ambient must hold numbers of 0 or more, but does not at {examples(values.index[~usable])}.")
    names: dict[str, Iterable[str]] = {str(at): [name] for at, name in enumerate(values.index)}
    members = set_matrix(model.features, names)
    profile = (values.to_numpy() / np.maximum(members.sum(axis=1), 1)) @ members
    if not profile.any():
        warn(
            f"ambient was left out: it has no counts for the features. It names {examples(values.index)}, and "
            f"the features look like {examples(model.features.index)}. Index it by feature ID or symbol."
        )
        return None
    return profile / profile.sum()


def _like_ambient(divergences: np.ndarray) -> Flag:
    # Every topic is somewhat like the ambient profile, which blends all cells, so a flagged one must stand out.
    raised = (divergences <= AMBIENT_DIVERGENCE) & (divergences < _of_others(divergences, np.median) / 2)
    return Flag("ambient", raised, [f"it resembles the ambient profile (likeness {1 - d:.2f})" for d in divergences])


def _background(model: TopicModel, shared: np.ndarray) -> Flag:
    """A background topic has a similar membership in most samples, or is close to the mean of the other topics."""
    even = shared >= np.clip(2 * _of_others(shared, np.median), *BACKGROUND_FRACTIONS)
    blend = np.zeros(model.k, bool)
    if model.k > 2:
        topics, shares = model.require_topics("background").to_numpy(), model.shares.to_numpy() * (1 - np.eye(model.k))
        rests = shares @ topics / np.maximum(shares.sum(axis=1, keepdims=True), 1e-300)
        apart = np.array([jensen_shannon(topics[[at]], rests[[at]]).item() for at in range(model.k)])
        blend = apart < _of_others(apart, np.min) / 2
    reasons = [
        f"{percent(part)} of its membership is a level that three samples in four reach"
        if is_even
        else "it is close to the mean of the other topics"
        for part, is_even in zip(shared, even, strict=True)
    ]
    return Flag("background", even | blend, [f"it looks like shared background, as {reason}" for reason in reasons])


def _of_others(values: np.ndarray, summarise: Callable[[np.ndarray], float]) -> np.ndarray:
    """For each topic, a summary of the other topics' values, or 0 if it is alone."""
    return np.array([summarise(np.delete(values, at)) if len(values) > 1 else 0 for at in range(len(values))])


def _odds_above(fractions: np.ndarray, usual: np.ndarray | float, factor: float) -> np.ndarray:
    return (fractions * (1 - usual) >= factor * usual * (1 - fractions)) & (fractions > usual + 1e-9)


def _follows_depth(memberships: np.ndarray, depths: np.ndarray) -> tuple[np.ndarray, Flag]:
    """Kinds of sample differ in depth, so the correlation must also hold within the kinds that other topics lead."""
    logs, leading = np.log1p(depths), memberships.argmax(axis=1)
    overall = np.array([_correlation(logs, own) for own in memberships.T])
    # A few samples give a large correlation by chance, so it must also be three standard errors from 0.
    raised = np.abs(overall) >= max(DEPTH_CORRELATION, 3 / np.sqrt(len(depths)))
    for at in np.flatnonzero(raised):
        # A topic that leads nearly everywhere is no one kind of sample.
        if (others := leading != at).mean() >= 0.25:
            pairs = pd.DataFrame({"depth": logs[others], "topic": memberships[others, at]}).rank()
            within = _correlation(*(pairs - pairs.groupby(leading[others]).transform("mean")).to_numpy().T)
            raised[at] = within * np.sign(overall[at]) >= DEPTH_CORRELATION
    words = [f"its membership {'falls' if r < 0 else 'rises'} with depth (r = {r:.2f})" for r in overall]
    return overall, Flag("depth", raised, words)


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    return np.corrcoef(first, second)[0, 1] if first.std() * second.std() > 1e-12 else np.nan


def _dominance(
    memberships: np.ndarray, name: str, codes: np.ndarray, names: list[str]
) -> tuple[np.ndarray, np.ndarray, Flag]:
    """The level that holds most of each topic, and whether that is far more than its number of samples explains."""
    summing = indicator(codes, len(names))
    masses, sizes = summing @ memberships, summing.sum(axis=1)
    top = masses.argmax(axis=0)
    fractions, usual = masses.max(axis=0) / np.maximum(masses.sum(axis=0), 1e-300), sizes[top] / sizes.sum()
    words = [
        f"{name} {names[level]} holds {percent(fraction)} of its membership with {percent(size)} of the samples"
        for level, fraction, size in zip(top, fractions, usual, strict=True)
    ]
    raised = (fractions > DOMINANT) & _odds_above(fractions, usual, DOMINANT_ODDS)
    return np.array(names, dtype=object)[top], fractions, Flag(f"one {name}", raised, words)


def _by_batch(memberships: np.ndarray, dominance: Flag, name: str, batches: Levels, subjects: Levels | None) -> Flag:
    """One batch dominates the topic, or has far more of it than another, and chance does not explain that."""
    (codes, names), topics = batches, np.arange(memberships.shape[1])
    known = codes >= 0
    memberships = memberships[known]
    means, apart = compare_batches(memberships, codes[known], None if subjects is None else subjects[0][known])
    # A batch that is not clearly apart from the rest counts as average, so that a tiny batch sets no extreme.
    clear = np.where(apart, means, memberships.mean(axis=0))
    most, least = clear.max(axis=0), clear.min(axis=0)
    uneven = (most >= BATCH_RATIO * least) & (most - least >= BATCH_DIFFERENCE)
    high, low = (np.lexsort((sign * means, sign * clear), axis=0)[0] for sign in (-1, 1))
    words = [
        dominance.evidence[at]
        if dominance.raised[at]
        else f"its mean membership is {percent(means[high[at], at])} in {name} {names[high[at]]} and "
        f"{percent(means[low[at], at])} in {names[low[at]]}"
        for at in topics
    ]
    return Flag(dominance.name, uneven | (dominance.raised & apart.any(axis=0)), words, name)


def _shared_fractions(memberships: np.ndarray) -> np.ndarray:
    """The part of each topic's mass that lies below the membership that three quarters of the samples reach."""
    floors = np.array([np.quantile(column, 0.25, method="lower") for column in memberships.T])
    return np.minimum(memberships, floors).sum(axis=0) / np.maximum(memberships.sum(axis=0), 1e-300)
