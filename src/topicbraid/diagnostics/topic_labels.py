"""The one rule for a topic's label: for a community, what it is mostly made of; for cells, a well-supported marker."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from ..counts import Counts, CountsLike
from ..features.display_names import feature_labels, short_id, symbols
from ..features.taxonomy import known_taxa
from ..features.technical import technical_sets
from ..model import TopicModel, check_model
from ._arguments import matched
from .flags import percent
from .support import feature_support, is_few
from .top_features import feature_scores, feature_table, highest, overall_frequencies

N_NAMED, N_CANDIDATES = 3, 10
TRACE = 1 / 20  # of the first name's score; less would be a poor name for a topic
COMMUNITY_WEIGHT = 0.15  # where features are not known as taxa or genes, a community's heaviest has at least this
MARKER_FOLD = 2  # over the runner-up; an abundant gene that is a little higher is no marker
FULL_SUPPORT = 0.2  # of the topic's size; a marker that fewer samples hold counts for less
MAIN_PART = 0.25  # of a topic's weight; only with this much may a technical set, or a few samples' gene, name it
DEMOTED = 1e-3  # the factor on the score of a feature that should name a topic only if no other can


def topic_labels(model: TopicModel, counts: CountsLike | None = None) -> pd.DataFrame:
    """Label each topic as `summarize`, the figures and the report do.

    A community is named by its heaviest genus, or by the species that holds most of that genus. A topic of cells is
    named by a gene that is far higher in it than in any other topic, and that many of its cells hold.

    Parameters
    ----------
    model : TopicModel
    counts : AnnData, DataFrame or array, optional
        Tells how many samples hold each feature. A model that was fitted here knows that already.

    Returns
    -------
    DataFrame
        Indexed by topic: ``label``, which differs from the model's other labels, ``label_features`` (up to three names,
        with a community's percentages) and ``feature`` (the one behind the label).
    """
    check_model(model)
    model, found = (model, None) if counts is None else matched(model, counts)
    return Labeller(model, found).describe(model, N_NAMED).labels


@dataclass(frozen=True)
class Leading:
    """The features that describe a model's topics."""

    labels: pd.DataFrame  # as from `topic_labels`
    features: pd.DataFrame  # as from `top_features`, for each ``ranking``: "weight", "distinctive" and "label"
    is_community: bool


@dataclass(frozen=True)
class _Candidate:
    """Something to name a topic by."""

    name: str
    feature: int  # the one that stands for it
    score: float  # for a community, the weight of what is named


class Labeller:
    """What the rule needs to know of the features, gathered once for all the models that share them."""

    def __init__(self, model: TopicModel, counts: Counts | None = None) -> None:
        model.require_topics("a topic's label")
        features, taxa = model.features, known_taxa(model.features)
        self.names = feature_labels(features).to_numpy()
        self.overall, self.support = overall_frequencies(model, counts), feature_support(model, counts)
        self.are_taxa = bool(taxa)
        self.technical = [] if taxa else [mask for mask in technical_sets(features).values() if mask.any()]
        has_symbols = (symbols(features).to_numpy() != features.index).any()
        self.are_genes = bool(self.technical or has_symbols or features.index[0].startswith("ENS"))
        # A feature of unknown genus is pooled under its own label, which is its lowest known taxon.
        genera = taxa["Genus"].where(taxa["Genus"].notna(), self.names) if "Genus" in taxa else self.names
        self.genus, self.genera = pd.factorize(np.asarray(genera))
        self.label_codes = pd.factorize(self.names)[0]

    def describe(self, model: TopicModel, n: int) -> Leading:
        """The labels, and up to ``n`` features in each ranking."""
        topics, sizes = model.require_topics("a topic's label"), model.memberships.to_numpy().sum(axis=0)
        weights = topics.to_numpy()
        is_community = self.are_taxa or (not self.are_genes and np.median(weights.max(axis=1)) >= COMMUNITY_WEIGHT)
        most = max(n, N_CANDIDATES)
        ranked = [self._taxa(row, most) for row in weights] if is_community else self._markers(weights, sizes, most)
        labels = {
            "label": _told_apart([own[:N_CANDIDATES] for own in ranked], model.features.index, topics.index),
            "label_features": [_named(own, is_community) for own in ranked],
            "feature": [topics.columns[own[0].feature] for own in ranked],
        }
        scores = {score: feature_scores(weights, self.overall, score) for score in ("weight", "distinctive")}
        chosen = {score: [highest(row, n) for row in values] for score, values in scores.items()}
        chosen["label"] = [np.array([each.feature for each in own[:n]]) for own in ranked]
        scores["label"] = np.zeros(weights.shape)
        for row, own, features in zip(scores["label"], ranked, chosen["label"], strict=True):
            row[features] = [each.score for each in own[:n]]
        tables = {
            ranking: feature_table(topics, self.names, chosen[ranking], scores[ranking], self.support, sizes)
            for ranking in chosen
        }
        table = pd.concat(tables, names=["ranking"]).reset_index("ranking").reset_index(drop=True)
        table = table[["topic", *table.columns.drop("topic")]]
        return Leading(pd.DataFrame(labels, topics.index.rename("topic")), table, bool(is_community))

    def _taxa(self, weights: np.ndarray, n: int) -> list[_Candidate]:
        totals, found = np.bincount(self.genus, weights), []
        ranked = highest(np.where(totals > 0, totals, -np.inf), n + 1)
        for genus, next_total in zip(ranked[:n], [*totals[ranked[1:]], 0], strict=False):
            members = np.flatnonzero(self.genus == genus)
            kinds = pd.factorize(self.label_codes[members])[0]
            parts = np.bincount(kinds, weights[members])
            name, weight = self.genera[genus], totals[genus]
            # A species stands for its genus if it is most of it, and would still outweigh the next genus.
            if parts.max() > max(weight / 2, next_total) and self.names[members[kinds == parts.argmax()][0]] != name:
                members = members[kinds == parts.argmax()]
                name, weight = self.names[members[0]], parts.max()
            found.append(_Candidate(str(name), members[weights[members].argmax()], float(weight)))
        return found

    def _markers(self, weights: np.ndarray, sizes: np.ndarray, n: int) -> list[list[_Candidate]]:
        scores, trust = feature_scores(weights, self.overall, "distinctive"), np.ones(weights.shape)
        if self.support is not None:
            trust = np.clip(self.support / np.maximum(FULL_SUPPORT * sizes[:, None], 1e-12), DEMOTED, 1)
            trust[is_few(self.support, sizes[:, None])] *= DEMOTED
        for mask in self.technical:
            trust[np.ix_(weights[:, mask].sum(axis=1) < MAIN_PART, mask)] *= DEMOTED
        trust[weights >= MAIN_PART] = 1
        if len(weights) > 1:
            trust[weights < MARKER_FOLD * np.partition(weights, -2, axis=0)[-2]] *= DEMOTED
        # A topic in which no feature is highest, such as a blend of the others, is named by what it is made of.
        scores = np.where(np.isfinite(scores).any(axis=1, keepdims=True), scores, weights) * trust
        return [[_Candidate(self.names[at], at, row[at]) for at in highest(row, n)] for row in scores]


def _named(ranked: list[_Candidate], with_weights: bool) -> str:
    worthy = [each for each in ranked[:N_NAMED] if each.score >= TRACE * ranked[0].score]
    names = [f"{each.name} {percent(each.score)}" if with_weights else each.name for each in worthy]
    return ", ".join(dict.fromkeys(names))


def _told_apart(ranked: list[list[_Candidate]], features: pd.Index, topics: pd.Index) -> list[str]:
    """Each topic's first name. One that repeats gains a name in which it leads its namesakes, or else an ID."""
    labels = []
    for topic, own in zip(topics, ranked, strict=True):
        first, feature = own[0], features[own[0].feature]
        namesakes = [other for other in ranked if other is not own and other[0].name == first.name]
        rivals = {each.name: each.score for each in sorted(chain(*namesakes), key=lambda each: each.score)}
        leads = {each.name: each.score - rivals.get(each.name, 0) for each in own if each.name != first.name}
        if not namesakes:
            labels.append(first.name)
        elif leads and max(leads.values()) >= TRACE * first.score:
            labels.append(f"{first.name} + {max(leads, key=leads.__getitem__)}")
        elif all(other[0].feature != first.feature for other in namesakes):
            labels.append(f"{first.name} ({short_id(feature, first.feature)})")
        else:
            labels.append(f"{first.name} ({topic})")
    return labels
