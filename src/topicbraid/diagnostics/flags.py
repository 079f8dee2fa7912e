"""Signs that a topic may reflect how the data were made."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from .._errors import InputError, examples, warn
from ..divergence import jensen_shannon
from ..features.matching import set_matrix
from ..features.technical import technical_sets as built_in_sets
from ..io.gene_sets import GeneSets, read_gene_sets
from ..labels import levels
from ..model import TopicModel
from ._arguments import indicator

SET_ODDS, SET_WEIGHT = 2.0, 0.05
AMBIENT_DIVERGENCE = 0.2
DEPTH_CORRELATION = 0.5
BACKGROUND_FRACTIONS = 0.4, 0.65  # the first is enough where it is twice the other topics'
DOMINANT = 0.5
DOMINANT_ODDS = 4.0
NO_MASS = 0.01  # the membership that no sample reaches

Profile: TypeAlias = pd.Series | Mapping[str, float]


@dataclass(frozen=True)
class Flag:
    """One sign: which topics show it, and the evidence for each in words."""

    name: str
    raised: np.ndarray
    evidence: list[str]


@dataclass(frozen=True)
class Screen:
    """What the flags need of the data, gathered once for all the models of an ensemble."""

    sets: dict[str, np.ndarray]
    overall: np.ndarray | None
    ambient: np.ndarray | None
    depths: np.ndarray | None
    groupings: dict[str, tuple[np.ndarray, list[str]]]  # each sample's level, and the levels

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
            found = measures["depth_correlation"] = _correlations(np.log1p(self.depths), memberships)
            words = [f"its membership correlates with depth (r = {value:.2f})" for value in found]
            # A few samples give a large correlation by chance, so it must also be three standard errors from 0.
            flags.append(Flag("depth", np.abs(found) >= max(DEPTH_CORRELATION, 3 / np.sqrt(len(memberships))), words))
        for name, (codes, names) in self.groupings.items():
            largest, fractions, flag = _dominance(memberships, name, codes, names)
            measures |= {f"top_{name}": largest, f"top_{name}_fraction": fractions}
            flags.append(flag)
        shared = measures["background_fraction"] = _shared_fractions(memberships)
        flags.append(_background(model, shared))
        empty = memberships.max(axis=0) < NO_MASS
        flags = [Flag(flag.name, flag.raised & ~empty, flag.evidence) for flag in flags]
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
    columns = {str(values.name): values for values in batches} | ({} if subjects is None else {"subject": subjects})
    groupings = {name: levels(values) for name, values in columns.items() if values.nunique() > 1}
    return Screen(sets, overall, None if ambient is None else _profile(model, ambient), depths, groupings)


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
    if model.topics is not None and model.k > 2:
        topics, shares = model.topics.to_numpy(), model.shares.to_numpy() * (1 - np.eye(model.k))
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


def _correlations(values: np.ndarray, memberships: np.ndarray) -> np.ndarray:
    spreads = values.std() * memberships.std(axis=0)
    products = (values - values.mean()) @ memberships / len(values)
    return np.clip(products / np.where(spreads > 1e-12, spreads, np.nan), -1, 1)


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


def _shared_fractions(memberships: np.ndarray) -> np.ndarray:
    """The part of each topic's mass that lies below the membership that three quarters of the samples reach."""
    floors = np.array([np.quantile(column, 0.25, method="lower") for column in memberships.T])
    return np.minimum(memberships, floors).sum(axis=0) / np.maximum(memberships.sum(axis=0), 1e-300)
