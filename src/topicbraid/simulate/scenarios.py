"""The three simulations of Fukuyama, Sankaran and Symul (2023), each stored with its true model."""

from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._errors import InputError
from ..counts import check_shape
from ..limits import MAX_K, check_whole
from ..model import TopicModel
from .drawing import blocks, draw_counts, draw_rows

if TYPE_CHECKING:
    from anndata import AnnData

MAX_DEPTH = 1e9  # counts are stored as 32-bit integers
BACKGROUND_PRIOR = 0.5
VARIANT_PRIOR = 0.3


def lda(
    n_samples: int = 250,
    n_features: int = 1000,
    k: int = 5,
    *,
    depth: float = 10_000,
    membership_prior: float = 0.5,
    topic_prior: float = 0.1,
    rng: int = 0,
) -> "AnnData":
    """Draw counts from a topic model.

    Parameters
    ----------
    n_samples, n_features, k : int
        The table's size, and the true number of topics.
    depth : float, default 10,000
        The mean of the Poisson distribution of depths.
    membership_prior, topic_prior : float, default 0.5 and 0.1
        The symmetric Dirichlet distributions that memberships (γ) and topics (β) are drawn from.
    rng : int, default 0
        The seed.

    Returns
    -------
    AnnData
        Sparse counts, with ``obsm["true_memberships"]``, ``varm["true_topics"]`` and the settings in
        ``uns["simulation"]``. `truth` gives the true model.
    """
    generator, depths, memberships, topics = _draw_model(
        n_samples, n_features, k, depth, membership_prior, topic_prior, rng
    )
    counts = draw_counts(generator, depths, memberships, topics)
    return to_anndata(counts, memberships, topics, _names(k), kind="lda", k=k, depth=depth, rng=rng)


def background(
    alpha: float = 0.5,
    *,
    n_samples: int = 250,
    n_features: int = 1000,
    k: int = 5,
    depth: float = 10_000,
    membership_prior: float = 0.5,
    topic_prior: float = 0.1,
    rng: int = 0,
) -> "AnnData":
    """Draw counts from a topic model that is blurred by each sample's own noise.

    Sample i is drawn from α·βᵀγ_i + (1 − α)·ν_i, with ν_i ~ Dir(0.5). The other parameters and the result are those
    of `lda`.

    Parameters
    ----------
    alpha : float, default 0.5
        The topics' part (α): 1 is a pure topic model, and 0 has no topics at all.
    """
    if not isinstance(alpha, Real) or not 0 <= float(alpha) <= 1:
        raise InputError(f"alpha is the topics' part of each sample, so it must lie between 0 and 1, not {alpha!r}.")
    generator, depths, memberships, topics = _draw_model(
        n_samples, n_features, k, depth, membership_prior, topic_prior, rng
    )
    parts = []
    for rows in blocks(n_samples, n_features):
        noise = generator.dirichlet(np.full(n_features, BACKGROUND_PRIOR), len(depths[rows]))
        parts.append(draw_rows(generator, depths[rows], alpha * memberships[rows] @ topics + (1 - alpha) * noise))
    counts = sparse.vstack(parts, format="csr")
    return to_anndata(counts, memberships, topics, _names(k), kind="background", k=k, depth=depth, rng=rng, alpha=alpha)


def strain_switching(
    n_switched: int = 230,
    *,
    n_samples: int = 250,
    n_features: int = 1000,
    k: int = 5,
    depth: float = 10_000,
    membership_prior: float = 0.5,
    topic_prior: float = 0.1,
    rng: int = 0,
) -> "AnnData":
    """Draw counts in which topics 1 and 2 each come in two variants, and each sample has one variant of each.

    The true model has K + 2 topics: ``true_1a``, ``true_1b``, ``true_2a``, ``true_2b``, ``true_3`` and so on.
    ``obs["variant_1"]`` and ``obs["variant_2"]`` hold "a" or "b". The other parameters are those of `lda`.

    Parameters
    ----------
    n_switched : int, default 230
        The variants differ in this many leading features (S), which are redrawn from Dir(0.3) at the same total weight.
    """
    generator, depths, memberships, topics = _draw_model(
        n_samples, n_features, k, depth, membership_prior, topic_prior, rng
    )
    check_whole("k", k, 2, MAX_K)
    check_whole("n_switched", n_switched, 1, n_features)
    parents = [0, 0, 1, 1, *range(2, k)]
    topics, memberships = topics[parents], memberships[:, parents]
    switched = topics[:4, :n_switched]
    switched[:] = switched.sum(axis=1, keepdims=True) * generator.dirichlet(np.full(n_switched, VARIANT_PRIOR), 4)
    variants = generator.integers(2, size=(n_samples, 2))
    memberships[:, :4] *= np.eye(2)[variants].reshape(n_samples, 4)
    counts = draw_counts(generator, depths, memberships, topics)
    names = ["true_1a", "true_1b", "true_2a", "true_2b", *_names(k)[2:]]
    adata = to_anndata(
        counts, memberships, topics, names, kind="strain_switching", k=k, depth=depth, rng=rng, n_switched=n_switched
    )
    for number, variant in enumerate(variants.T, 1):
        adata.obs[f"variant_{number}"] = pd.Categorical.from_codes(variant, ["a", "b"])
    return adata


def truth(adata: "AnnData") -> TopicModel:
    """The true model of simulated counts, for the samples and features that they still have."""
    if "true_memberships" not in getattr(adata, "obsm", ()) or "true_topics" not in adata.varm:
        raise InputError("This is not an AnnData from topicbraid.simulate, so it holds no true model.")
    topics = adata.varm["true_topics"]
    return TopicModel(adata.obsm["true_memberships"], (topics / topics.sum()).T, samples=adata.obs, features=adata.var)


def _draw_model(
    n_samples: int, n_features: int, k: int, depth: float, membership_prior: float, topic_prior: float, rng: int
) -> tuple[np.random.Generator, np.ndarray, np.ndarray, np.ndarray]:
    check_whole("n_samples", n_samples, 1)
    check_whole("n_features", n_features, 1)
    check_whole("k", k, 1, MAX_K)
    check_whole("rng", rng, 0)
    check_shape(n_samples, n_features)
    for name, value in {"depth": depth, "membership_prior": membership_prior, "topic_prior": topic_prior}.items():
        if not isinstance(value, Real) or not 0 < float(value) <= MAX_DEPTH:
            raise InputError(f"{name} must be a number above 0 and at most {MAX_DEPTH:,.0f}, not {value!r}.")
    generator = np.random.default_rng(rng)
    topics = generator.dirichlet(np.full(n_features, topic_prior), k)
    memberships = generator.dirichlet(np.full(k, membership_prior), n_samples)
    return generator, generator.poisson(depth, n_samples), memberships, topics


def _names(k: int) -> list[str]:
    return [f"true_{number}" for number in range(1, k + 1)]


def to_anndata(
    counts: sparse.csr_array, memberships: np.ndarray, topics: np.ndarray, names: list[str], **settings: Any
) -> "AnnData":
    from anndata import AnnData

    samples = [f"sample_{number}" for number in range(1, counts.shape[0] + 1)]
    features = [f"feature_{number}" for number in range(1, counts.shape[1] + 1)]
    return AnnData(
        sparse.csr_matrix(counts),
        obs=pd.DataFrame(index=samples),
        var=pd.DataFrame(index=features),
        obsm={"true_memberships": pd.DataFrame(memberships, samples, names)},
        varm={"true_topics": pd.DataFrame(topics.T, features, names)},
        uns={"simulation": settings},
    )
