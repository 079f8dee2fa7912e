"""Put models in order, check that they describe the same data, and align them."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from copy import copy
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from .._errors import InputError, examples, warn
from .._parallel import thread_count
from ..labels import as_labels, positions
from ..limits import MAX_ALIGNED_TOPICS
from ..model import TopicModel
from .alignment import Alignment
from .scores import score_topics
from .shared_features import shared_topics
from .weights import product_weights, transport_weights

Models: TypeAlias = Mapping[Any, TopicModel] | Iterable[TopicModel] | TopicModel

NO_MASS = 0.01  # a topic has no mass if no sample's membership reaches this
ROUNDING = 1e-12  # a share below this is zero but for rounding
MIN_REG = 1e-6


def align(models: Models, *, method: str = "product", reg: float = 0.0, threads: int | None = None) -> Alignment:
    """Weigh how much each topic passes on to each topic of every later model, and trace paths through them.

    Parameters
    ----------
    models : Ensemble, list of TopicModel, or mapping from name to TopicModel
        They are ordered by K, and as given within a K. In a list they are named by K, or "5_1", "5_2" where a K
        repeats. Where models share a topic's ID, their IDs get the model's name in front, as in ``5_2_k5_t1``.
    method : {"product", "transport"}, default "product"
        "product" links topics that the same samples belong to, and needs models of the same samples. "transport" links
        topics with similar features, on those that all the models have, and takes models of any samples. Its plans are
        always sparse, so its scores look high even for unrelated models.
    reg : float, default 0
        The entropic regularisation of transport. 0 gives the exact plan.
    threads : int, optional
        For transport's divergences. By default, every core.

    Returns
    -------
    Alignment
    """
    check_method(method, reg)
    threads, named = thread_count(threads), _with_unique_ids(_named(models))
    shares = np.concatenate([model.shares.to_numpy() for model in named.values()])
    is_zero = shares < ROUNDING
    sizes = [model.k for model in named.values()]
    if method == "product":
        weights = product_weights([model.memberships.to_numpy() for model in named.values()], _sample_orders(named))
        weights[is_zero], weights[:, is_zero] = 0, 0
    else:
        margins = np.split(np.where(is_zero, 0, shares), np.cumsum(sizes)[:-1])
        weights = transport_weights(_comparable_topics(named), margins, reg, threads)

    owner = np.repeat(np.arange(len(named)), sizes)
    scores = score_topics(weights, owner)
    model_names = pd.Index(list(named), tupleize_cols=False).to_numpy()[owner]
    names = np.concatenate([model.memberships.columns.to_numpy(object) for model in named.values()])
    if is_zero.any():
        warn(f"No sample belongs to {examples(names[is_zero])}. Such topics get zero weights, and no_mass=True.")
    topics = {
        "model": model_names,
        "topic": names,
        "share": shares,
        "path": names[scores.path],
        "coherence": scores.coherence,
        "refinement": scores.refinement,
        "no_mass": np.concatenate([has_no_mass(model) for model in named.values()]),
    }
    pairs = earlier, later = np.nonzero(owner[:, None] < owner)
    edges = {
        "model": model_names[earlier],
        "topic": names[earlier],
        "next_model": model_names[later],
        "next_topic": names[later],
        "weight": weights[pairs],
        "weight_out": scores.weight_out[pairs],
        "weight_in": scores.weight_in[pairs],
    }
    return Alignment(named, method, float(reg), pd.DataFrame(topics), pd.DataFrame(edges))


def align_replicates(
    ensembles: Mapping[Any, Models] | Iterable[Models],
    *,
    method: str = "product",
    reg: float = 0.0,
    threads: int | None = None,
) -> pd.DataFrame:
    """Align each of several independent ensembles, to see whether a drop in coherence or refinement repeats.

    Parameters
    ----------
    ensembles : list of Ensemble, or mapping from name to Ensemble
        Such as ``[sweep(counts, ks, rng=seed) for seed in range(5)]``. In a list they are numbered from 1.
    method, reg, threads
        As in `align`.

    Returns
    -------
    DataFrame
        A row for each replicate and model: ``replicate``, then the columns of `Alignment.by_model`.
    """
    if not isinstance(ensembles, Mapping):
        ensembles = dict(enumerate(ensembles, 1)) if isinstance(ensembles, Iterable) else {}
    if not ensembles or any(isinstance(ensemble, TopicModel) for ensemble in ensembles.values()):
        raise InputError(
            "align_replicates needs a list of ensembles, each fitted with its own rng. For one, use align."
        )
    tables = {
        name: align(ensemble, method=method, reg=reg, threads=threads).by_model()
        for name, ensemble in ensembles.items()
    }
    return pd.concat(tables, names=["replicate"]).reset_index("replicate").reset_index(drop=True)


def has_no_mass(model: TopicModel) -> np.ndarray:
    """Which topics no sample belongs to. A model with no samples has none."""
    memberships = model.memberships.to_numpy()
    return memberships.max(axis=0) < NO_MASS if len(memberships) else np.zeros(model.k, bool)


def check_method(method: str, reg: float) -> None:
    if method not in ("product", "transport"):
        raise InputError(f"method must be 'product' or 'transport', not {method!r}.")
    if not isinstance(reg, Real) or not (reg == 0 or MIN_REG <= float(reg) < np.inf):
        raise InputError(f"reg must be 0, for the exact plan, or a number of at least {MIN_REG:g}, not {reg!r}.")
    if reg and method == "product":
        raise InputError("reg applies only to transport. Pass method='transport', or leave reg at 0.")


def _named(models: Models) -> dict[Hashable, TopicModel]:
    if isinstance(models, Mapping):
        listed = list(models.values())
    else:
        listed = list(models) if isinstance(models, Iterable) else [models]
    if not listed:
        raise InputError("There are no models to align.")
    for model in listed:
        if not isinstance(model, TopicModel):
            raise InputError(
                f"Only TopicModels can be aligned, not this {type(model).__name__}. Wrap another tool's model in "
                "TopicModel(memberships, topics), or read its files with read_models."
            )
    if (n_topics := sum(model.k for model in listed)) > MAX_ALIGNED_TOPICS:
        raise InputError(
            f"These models have {n_topics:,} topics in all, past the limit of {MAX_ALIGNED_TOPICS:,}. "
            "Every pair of topics gets a weight, so align fewer models, such as every fifth K."
        )
    names = list(models) if isinstance(models, Mapping) else _default_names([model.k for model in listed])
    return dict(sorted(zip(names, listed, strict=True), key=lambda pair: pair[1].k))


def _default_names(ks: list[int]) -> list[Any]:
    if len(set(ks)) == len(ks):
        return ks
    totals = Counter(ks)
    return [f"{k}_{ks[: at + 1].count(k)}" if totals[k] > 1 else str(k) for at, k in enumerate(ks)]


def _with_unique_ids(models: dict[Hashable, TopicModel]) -> dict[Hashable, TopicModel]:
    """Where models share a topic's ID, copies of them whose IDs start with the model's name."""
    uses = Counter(topic for model in models.values() for topic in model.memberships.columns)
    renamed = dict(models)
    for name, model in models.items():
        if any(uses[topic] > 1 for topic in model.memberships.columns):
            prefix = f"k{name}_" if name == model.k else f"{name}_"
            if prefix.endswith(size := f"_k{model.k}_") and model.memberships.columns.str.startswith(size[1:]).all():
                prefix = prefix.removesuffix(size[1:])  # site_k5_t1, and not site_k5_k5_t1
            renamed[name] = twin = copy(model)
            twin.memberships = model.memberships.add_prefix(prefix)
            twin.topics = None if model.topics is None else model.topics.add_prefix(prefix, axis=0)
    as_labels([topic for model in renamed.values() for topic in model.memberships.columns], "topic")
    return renamed


def _sample_orders(models: dict[Hashable, TopicModel]) -> list[np.ndarray | None]:
    """For each model, the positions that put its samples in the first model's order; None where they already are."""
    labels = {name: model.memberships.index for name, model in models.items()}
    first_name, first = next(iter(labels.items()))
    orders: list[np.ndarray | None] = []
    for name, own in labels.items():
        if own.empty:
            raise InputError(f"Model {name} has topics but no samples. Align it with method='transport'.")
        if own.equals(first):
            orders.append(None)
            continue
        try:
            positions(own, first, "sample", wanted_by=f"model {name}", found_in=f"model {first_name}")
            orders.append(positions(first, own, "sample", wanted_by=f"model {first_name}", found_in=f"model {name}"))
        except InputError as error:
            raise InputError(f"{error} Models of different samples need method='transport'.") from None
    return orders


def _comparable_topics(models: dict[Hashable, TopicModel]) -> list[np.ndarray]:
    """Each model's topics, as distributions over the features that all the models have."""
    if lacking := [name for name, model in models.items() if model.topics is None]:
        raise InputError(
            f"Transport compares topics' features, but these models have only memberships: {examples(lacking)}. "
            "Use method='product'."
        )
    tables = shared_topics({f"model {name}": model for name, model in models.items()})
    # A topic with no weight on the shared features stays zero, and is then equally far from all the others.
    return [table / np.maximum(table.sum(axis=1, keepdims=True), ROUNDING) for table in tables]
