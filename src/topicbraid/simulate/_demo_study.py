"""The demo's data: an invented study of the gut through one course of an antibiotic."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .drawing import draw_counts
from .scenarios import to_anndata

if TYPE_CHECKING:
    from anndata import AnnData

N_SUBJECTS, N_DAYS, FIRST_DOSE, LAST_DOSE = 16, 24, 8, 12
VARIANTS_PER_GENUS = 10

# Each true topic's genera. The names are real, so that the labels look familiar, but their behaviour is made up.
COMMUNITIES = {
    "true_resident": {"Bacteroidaceae": ["Bacteroides", "Phocaeicola"], "Rikenellaceae": ["Alistipes"]},
    "true_sensitive": {"Oscillospiraceae": ["Faecalibacterium", "Ruminococcus"], "Lachnospiraceae": ["Roseburia"]},
    "true_fibre": {"Prevotellaceae": ["Prevotella", "Paraprevotella"], "Veillonellaceae": ["Dialister"]},
    "true_bloom": {"Enterobacteriaceae": ["Escherichia", "Klebsiella"], "Enterococcaceae": ["Enterococcus"]},
    "true_recovery": {"Bifidobacteriaceae": ["Bifidobacterium"], "Lachnospiraceae": ["Blautia", "Dorea"]},
}


def demo_study(rng: int = 0) -> "AnnData":
    """Simulate 16 subjects on two diets, sampled for 24 days around a course of an antibiotic.

    There are five true topics. One is resident throughout, one goes with a high-fibre diet, one collapses under the
    antibiotic, one blooms during it, and one rises for a while afterwards. No real measurement is involved.

    Parameters
    ----------
    rng : int, default 0
        The seed.

    Returns
    -------
    AnnData
        Counts, with ``subject``, ``day``, ``treatment`` and ``diet`` in ``obs``, and ``Family``, ``Genus`` and
        ``Species`` in ``var``. `truth` gives the true model.
    """
    generator = np.random.default_rng(rng)
    taxa = pd.DataFrame(
        [
            (community, family, genus, f"sim{variant}")
            for community, families in COMMUNITIES.items()
            for family, genera in families.items()
            for genus in genera
            for variant in range(1, VARIANTS_PER_GENUS + 1)
        ],
        columns=["community", "Family", "Genus", "Species"],
    )
    own = np.equal.outer(list(COMMUNITIES), taxa.pop("community").to_numpy(str))
    ranks = np.arange(len(taxa)) % VARIANTS_PER_GENUS + 1
    topics = np.where(own, generator.gamma(3, size=own.shape), 0.05 * generator.gamma(0.3, size=own.shape)) / ranks**1.3
    topics /= topics.sum(axis=1, keepdims=True)

    subject, day = np.divmod(np.arange(N_SUBJECTS * N_DAYS), N_DAYS)
    day, high_fibre = day + 1, subject % 2
    phase = np.digitize(day, [FIRST_DOSE, LAST_DOSE + 1])
    means = _course(day, high_fibre) * generator.lognormal(0, 0.4, (N_SUBJECTS, len(topics)))[subject]
    memberships = generator.gamma(8 * means / means.sum(axis=1, keepdims=True))
    memberships /= memberships.sum(axis=1, keepdims=True)
    depths = generator.lognormal(np.log(6000), 0.3, len(day)).astype(int)

    counts = draw_counts(generator, depths, memberships, topics)
    adata = to_anndata(counts, memberships, topics, list(COMMUNITIES), kind="demo_study", k=len(topics), rng=rng)
    adata.obs["subject"] = pd.Categorical([f"sim{number + 1:02}" for number in subject])
    adata.obs["day"] = day
    adata.obs["treatment"] = pd.Categorical.from_codes(phase, ["before", "antibiotic", "after"], ordered=True)
    adata.obs["diet"] = pd.Categorical.from_codes(high_fibre, ["low fibre", "high fibre"], ordered=True)
    adata.var = taxa.set_axis(adata.var_names)
    return adata


def _course(day: np.ndarray, high_fibre: np.ndarray) -> np.ndarray:
    """Each topic's expected size in each sample, in the order of COMMUNITIES."""
    since = np.maximum(day - LAST_DOSE, 0)
    exposure = np.clip((day - FIRST_DOSE + 1) / 2, 0, 1) * np.exp(-((since / 3) ** 2))
    damage = (day >= FIRST_DOSE) / (1 + np.exp(since - 7))
    resident, sensitive = 1 - 0.7 * exposure, 1.01 - damage
    fibre = (0.05 + 1.2 * high_fibre) * (1 - 0.8 * exposure)
    bloom, recovery = 0.03 + 2 * exposure, 0.04 + 1.6 * np.exp(-(((since - 5) / 2.5) ** 2))
    return np.column_stack([resident, sensitive, fibre, bloom, recovery])
