"""Which known gene sets each topic's features overlap."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from .._errors import InputError, examples
from ..counts import CountsLike
from ..features.display_names import feature_labels, symbols
from ..features.matching import set_matrix
from ..io.gene_sets import GeneSets, read_gene_sets
from ..limits import check_whole
from ..model import TopicModel, check_model
from ._arguments import matched
from .multiplicity import q_values
from .top_features import feature_scores, highest, overall_frequencies


def enrich(model: TopicModel, gene_sets: GeneSets, *, n: int = 100, counts: CountsLike | None = None) -> pd.DataFrame:
    """Test each topic's most elevated features for overlap with each gene set.

    The test is hypergeometric, against the background of the features that have counts. Genes are not independent,
    so the p-values rank the sets but overstate the evidence.

    Parameters
    ----------
    model : TopicModel
    gene_sets : path, list of paths, or dict of name to genes
        GMT files or a mapping. Genes are found by ID or symbol. A set with no gene in the background is left out.
    n : int, default 100
        How many of a topic's features to test.
    counts : AnnData, DataFrame or array, optional
        Gives the overall frequencies, as in `top_features`.

    Returns
    -------
    DataFrame
        ``topic``, ``gene_set``, ``overlap``, ``expected``, ``p_value``, ``q_value`` (over the topic's sets),
        ``set_size`` (within the background), ``n_features`` (tested), ``background_size``, ``rule`` and ``features``
        (the overlap, most elevated first). Within a topic, the smallest p-value comes first.
    """
    check_model(model)
    check_whole("n", n, 1)
    model.require_topics("enrich")
    model, found = (model, None) if counts is None else matched(model, counts)
    overall = overall_frequencies(model, found)
    return SetCollection.match(model.features, overall, gene_sets).test(model, n)


@dataclass(frozen=True)
class SetCollection:
    """Gene sets, matched once to the features that every model of an ensemble shares."""

    names: np.ndarray
    members: sparse.csc_array  # sets × features, without the features that have no counts
    labels: np.ndarray
    overall: np.ndarray

    @classmethod
    def match(cls, features: pd.DataFrame, overall: np.ndarray, gene_sets: GeneSets) -> "SetCollection":
        sets = read_gene_sets(gene_sets)
        members = set_matrix(features, sets) @ sparse.diags_array((overall > 0).astype(float))
        found = np.flatnonzero(members.sum(axis=1))
        if not len(found):
            raise InputError(
                f"No gene of any set is among the features. The sets hold {examples(next(iter(sets.values())))}; the "
                f"features are named like {examples(symbols(features))}. Use sets with the same kind of name."
            )
        names = np.array(list(sets), dtype=object)
        return cls(names[found], members[found].tocsc(), feature_labels(features).to_numpy(), overall)

    def test(self, model: TopicModel, n: int = 100, best: int | None = None) -> pd.DataFrame:
        """The table of `enrich`, with at most ``best`` sets a topic."""
        from scipy.stats import hypergeom

        topics, sizes = model.require_topics("enrich"), self.members.sum(axis=1).astype(int)
        scores = np.where(self.overall > 0, feature_scores(topics.to_numpy(), self.overall, "elevated"), -np.inf)
        background, tables = np.count_nonzero(self.overall), []
        for topic, row in zip(topics.index, scores, strict=True):
            chosen = highest(row, n)
            hits = self.members[:, chosen].tocsr()
            overlaps = np.diff(hits.indptr)
            # Many sets share an overlap and a size, and the hypergeometric tail is slow to compute.
            cases, case_of_set = np.unique([overlaps, sizes], axis=1, return_inverse=True)
            p_values = hypergeom.sf(cases[0] - 1, background, cases[1], len(chosen))[case_of_set.ravel()]
            order = np.argsort(p_values, kind="stable")[:best]
            labels = self.labels[chosen[hits.indices]]
            table = {
                "topic": topic,
                "gene_set": self.names[order],
                "overlap": overlaps[order],
                "expected": sizes[order] * len(chosen) / background,
                "p_value": p_values[order],
                "q_value": q_values(p_values)[order],
                "set_size": sizes[order],
                "n_features": len(chosen),
                "background_size": background,
                "rule": f"{n} most elevated features" if model.k > 1 else f"{n} heaviest features",
                "features": [", ".join(labels[hits.indptr[at] : hits.indptr[at + 1]]) for at in order],
            }
            tables.append(pd.DataFrame(table))
        return pd.concat(tables, ignore_index=True)
