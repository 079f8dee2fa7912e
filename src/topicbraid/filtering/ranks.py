"""Sum features to a taxonomic rank."""

import numpy as np
import pandas as pd
from scipy import sparse

from ..counts import Counts
from ..counts.table import tally
from ..features.taxonomy import taxa_down_to, taxon_at
from ..labels import made_unique


def sum_to_rank(counts: Counts, rank: str) -> Counts:
    """One feature for each lineage down to this rank. Those with no name there pool under their lowest known taxon."""
    lineages = pd.DataFrame(taxa_down_to(counts.features, rank))
    codes = lineages.fillna("").groupby(list(lineages), sort=False).ngroup().to_numpy()
    _, first, sizes = np.unique(codes, return_index=True, return_counts=True)
    taxa = lineages.iloc[first]
    names = taxon_at(counts.features.iloc[first], rank)
    # One name may stand in two lineages, as Clostridium does in several families.
    parents = [next((name for name in row[-2::-1] if isinstance(name, str)), "") for row in taxa.to_numpy()]
    labels = [f"{name} ({parent})" for name, parent in zip(names, parents, strict=True)]
    index = made_unique(pd.Index(np.where(names.duplicated(keep=False), labels, names), dtype=object))
    features = taxa.set_axis(index).dropna(axis=1, how="all").astype("category").assign(n_features=sizes)

    ones = np.ones(len(codes), np.float64 if counts.estimated else np.int64)
    summing = sparse.csr_array((ones, (np.arange(len(codes)), codes)))
    matrix = sparse.vstack([chunk @ summing for _, chunk in counts.chunks()], format="csr")
    matrix.sort_indices()
    return tally(matrix, counts.samples, features, counts.layer, np.diff(matrix.indptr))[0]
