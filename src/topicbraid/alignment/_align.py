"""Put models in order, check that they describe the same data, and align them."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from .._errors import InputError, examples, warn
from ..labels import positions
from ..limits import MAX_ALIGNED_TOPICS
from ..model import TopicModel
from .alignment import Alignment
from .scores import score_topics
from .weights import product_weights, transport_weights

Models: TypeAlias = Mapping[Any, TopicModel] | Iterable[TopicModel] | TopicModel

NO_MASS = 1e-12  # a share below this is rounding error
MIN_REG = 1e-6


def align(models: Models, *, method: str = "product", reg: float = 0.0) -> Alignment:
    """Weigh how much each topic passes on to each topic of every later model, and trace paths through them.

    Parameters
    ----------
    models : Ensemble, list of TopicModel, or mapping from name to TopicModel
        Models of the same samples, which are matched by label. They are ordered by K, and as given within a K.
        In a list they are named by K, or "5_1", "5_2" where a K repeats.
    method : {"product", "transport"}, default "product"
        "product" links topics that the same samples belong to. "transport" links topics with similar features; its
        plans are always sparse, so its scores look high even for unrelated models.
    reg : float, default 0
        The entropic regularisation of transport. 0 gives the exact plan.

    Returns
    -------
    Alignment
    """
    check_method(method, reg)
    named = _named(models)
    rows = _shared_order({name: model.memberships.index for name, model in named.items()}, "sample")
    shares = np.concatenate([model.shares.to_numpy() for model in named.values()])
    no_mass = shares < NO_MASS
    sizes = [model.k for model in named.values()]
    if method == "product":
        weights = product_weights([model.memberships.to_numpy() for model in named.values()], rows)
        weights[no_mass], weights[:, no_mass] = 0, 0
    else:
        margins = np.split(np.where(no_mass, 0, shares), np.cumsum(sizes)[:-1])
        weights = transport_weights(_matched_topics(named), margins, reg)

    owner = np.repeat(np.arange(len(named)), sizes)
    scores = score_topics(weights, owner)
    model_names = pd.Index(list(named), tupleize_cols=False).to_numpy()[owner]
    names = np.concatenate([model.memberships.columns.to_numpy(object) for model in named.values()])
    if no_mass.any():
        empty = examples(
            f"{topic} of model {model}" for model, topic in zip(model_names[no_mass], names[no_mass], strict=True)
        )
        warn(f"No sample belongs to {empty}. Such topics get zero weights, and are flagged in the column no_mass.")
    topics = {
        "model": model_names,
        "topic": names,
        "share": shares,
        "path": names[scores.path],
        "coherence": scores.coherence,
        "refinement": scores.refinement,
        "no_mass": no_mass,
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
    ensembles: Mapping[Any, Models] | Iterable[Models], *, method: str = "product", reg: float = 0.0
) -> pd.DataFrame:
    """Align each of several independent ensembles, to see whether a drop in coherence or refinement repeats.

    Parameters
    ----------
    ensembles : list of Ensemble, or mapping from name to Ensemble
        Such as ``[sweep(counts, ks, rng=seed) for seed in range(5)]``. In a list they are numbered from 1.
    method, reg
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
    tables = {name: align(ensemble, method=method, reg=reg).by_model() for name, ensemble in ensembles.items()}
    return pd.concat(tables, names=["replicate"]).reset_index("replicate").reset_index(drop=True)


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


def _shared_order(labels: dict[Hashable, pd.Index], kind: str) -> list[np.ndarray | None]:
    """For each model, the positions that put its labels in the first model's order; None where they already are."""
    first_name, first = next(iter(labels.items()))
    orders: list[np.ndarray | None] = []
    for name, own in labels.items():
        if own.equals(first):
            orders.append(None)
            continue
        positions(own, first, kind, wanted_by=f"model {name}", found_in=f"model {first_name}")
        orders.append(positions(first, own, kind, wanted_by=f"model {first_name}", found_in=f"model {name}"))
    return orders


def _matched_topics(models: dict[Hashable, TopicModel]) -> list[np.ndarray]:
    topics = {name: model.topics for name, model in models.items() if model.topics is not None}
    if len(topics) < len(models):
        raise InputError(
            "Transport compares topics' features, but these models have only memberships: "
            f"{examples(name for name in models if name not in topics)}. Use method='product'."
        )
    orders = _shared_order({name: table.columns for name, table in topics.items()}, "feature")
    arrays = [table.to_numpy(np.float64) for table in topics.values()]
    return [array if order is None else array[:, order] for array, order in zip(arrays, orders, strict=True)]
