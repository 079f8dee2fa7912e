"""Write a model into an AnnData, and rebuild it from there."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._errors import InputError, examples
from ..features.matching import feature_places
from ..labels import as_labels
from ..model import FitRecord, Run, TopicModel
from .fitted_samples import fitted_samples
from .stored_weights import add_weights, read_weights

_SETTINGS = ("alpha", "eta", "rng", "layer", "estimated", "depth_cap", "balance")
_OUTCOME = ("restart", "objective", "passes", "converged")


def annotate(
    adata: AnnData,
    model: TopicModel,
    *,
    key_added: str = "topics",
    layer: str | None = None,
    threads: int | None = None,
) -> None:
    """Write a model into an AnnData.

    A sample gets its memberships from the fit only if it has both the label and the counts of a sample in the fit.
    The others are projected. Features match by label, gene ID or symbol. Nothing is written unless all of it can be.

    Parameters
    ----------
    adata : AnnData
        Changed in place; a view becomes a copy. It gains ``obsm["X_topics"]`` (samples × topics), ``varm["topics"]``
        (features × topics, 0 for features that the model lacks), ``uns["topics"]`` (the topics' names and the fit's
        settings), a column of ``obs`` for each topic, and ``obs["topics_source"]``: "fitted", "projected", or
        "empty" for a sample with no usable counts, whose memberships are uniform.
    model : TopicModel
    key_added : str, default "topics"
        Stands for "topics" in those names.
    layer : str, optional
        The raw counts to project. By default, the layer that the model was fitted to.
    threads : int, optional
        For projecting. By default, every core.
    """
    if not isinstance(adata, AnnData) or not isinstance(model, TopicModel):
        raise InputError("annotate takes an AnnData and then one TopicModel, such as ensemble[5].")
    check_free({slot: getattr(adata, slot) for slot in ("obsm", "varm", "uns", "obs")}, key_added)
    places = None if model.topics is None else _feature_places(model, adata.var)
    samples = as_labels(adata.obs_names, "sample")
    fitted = fitted_samples(model, adata, layer)
    placed = model.memberships.loc[samples[fitted]]
    if not fitted.all():
        placed = pd.concat([placed, _project(model, adata, ~fitted, layer, threads)])
    sources = np.select([fitted, samples.isin(placed.index)], ["fitted", "projected"], "empty")

    settings: dict[str, Any] = {"k": model.k, "names": model.memberships.columns.to_numpy(object)}
    if model.record is not None:
        fit = {name: getattr(model.record, name) for name in _SETTINGS}
        fit |= {name: getattr(model.record.best, name) for name in _OUTCOME}
        settings["params"] = {name: value for name, value in fit.items() if value is not None}
    adata.obsm[f"X_{key_added}"] = placed.reindex(samples, fill_value=1 / model.k).to_numpy(copy=True)
    if model.topics is not None and places is not None:
        adata.varm[key_added] = np.where(places[:, None] >= 0, model.topics.to_numpy().T[places], 0)
    elif key_added in adata.varm:
        del adata.varm[key_added]
    settings["columns"] = np.array(_add_columns(adata, key_added, model.memberships.columns), object)
    settings |= add_weights(adata, model, key_added, places)
    adata.obs[f"{key_added}_source"] = pd.Categorical(sources)
    adata.uns[key_added] = settings


def from_anndata(adata: AnnData, key: str = "topics") -> TopicModel:
    """Rebuild the model that `annotate` wrote, for the samples and features that the AnnData has.

    Empty samples are left out, as are those of batches that a corrected fit had not seen. Where features have gone,
    the topics are rescaled over the rest.

    Parameters
    ----------
    adata : AnnData
    key : str, default "topics"
        The ``key_added`` of `annotate`.
    """
    if not isinstance(adata, AnnData) or not _is_ours(adata.uns, key) or f"X_{key}" not in adata.obsm:
        raise InputError(f"There is no model under the key {key!r}. Give an AnnData that annotate has written to.")
    settings = adata.uns[key]
    names = as_labels(settings["names"], "topic")
    kept = np.asarray(adata.obs.get(f"{key}_source", np.full(adata.n_obs, "fitted")) != "empty")
    weights, has_factors = read_weights(adata, key, kept)
    empty, kept = ~kept, kept & has_factors
    memberships = pd.DataFrame(np.array(adata.obsm[f"X_{key}"])[kept], adata.obs_names[kept], names)
    topics = pd.DataFrame(np.array(adata.varm[key]).T, names, adata.var_names) if key in adata.varm else None
    model = TopicModel(memberships, topics, samples=adata.obs[kept], features=adata.var.copy())
    if model.topics is not None and "params" in settings:
        fit = {name: np.asarray(value).item() for name, value in settings["params"].items()}
        run = Run(topics=model.topics, best=True, **{name: fit[name] for name in _OUTCOME})
        options: dict[str, Any] = {"layer": None} | {name: fit[name] for name in _SETTINGS if name in fit}
        model.record = FitRecord(runs=(run,), dropped_samples=tuple(adata.obs_names[empty]), **options, **weights)
    return model


def check_free(slots: Mapping[str, Any], key: str, option: str = "key_added") -> None:
    """An earlier annotation may be replaced, but not another tool's results. The slots may be groups of a file."""
    if not isinstance(key, str) or not key or "/" in key:
        raise InputError(f"{option} must be a name without '/', such as 'topics_k5', not {key!r}.")
    names = {"obsm": f"X_{key}", "varm": key, "uns": key, "obs": f"{key}_source"}
    taken = [f"{slot}[{name!r}]" for slot, name in names.items() if name in slots.get(slot, ())]
    if taken and not _is_ours(slots.get("uns", {}), key):
        raise InputError(f"The AnnData already has {taken[0]}, from another tool. Choose another name with {option}.")


def _is_ours(uns: Mapping[str, Any], key: str) -> bool:
    return {"k", "names"} <= set(getattr(uns.get(key), "keys", tuple)())


def _add_columns(adata: AnnData, key: str, topics: pd.Index) -> list[str]:
    """A column of ``obs`` for each topic, for scanpy's ``color=``. They replace those of an earlier annotation."""
    earlier = list(adata.uns[key].get("columns", [])) if _is_ours(adata.uns, key) else []
    obs = adata.obs.drop(columns=earlier, errors="ignore")
    taken = obs.columns.append(adata.var_names)
    names = [topic.replace("/", "_") for topic in topics]
    while any(name in taken for name in names):
        names = [f"{key}_{name}" for name in names]
    adata.obs = pd.concat([obs, pd.DataFrame(adata.obsm[f"X_{key}"], obs.index, names, copy=True)], axis=1)
    return names


def _project(
    model: TopicModel, adata: AnnData, wanted: np.ndarray, layer: str | None, threads: int | None
) -> pd.DataFrame:
    """The memberships of those wanted samples that have counts in the model's features."""
    from ..fitting import project

    unknown = wanted & ~adata.obs_names.isin(model.dropped_samples)
    try:
        model.require_topics("projecting")
        found = model.validate(adata, layer)
    except InputError as error:
        if not unknown.any():  # they had no counts in the fit either
            return model.memberships.iloc[:0]
        raise InputError(
            f"{unknown.sum():,} sample(s) were not in the fit ({examples(adata.obs_names[unknown])}), so they are "
            f"projected from their counts. {error}"
        ) from None
    found = found.select(wanted & (found.depths > 0))
    if not found.shape[0]:
        return model.memberships.iloc[:0]
    placed = project(model, found, threads=threads)
    return placed.drop(index=placed.attrs["empty_samples"])


def _feature_places(model: TopicModel, features: pd.DataFrame) -> np.ndarray:
    places = feature_places(model.features, features)
    if not (places >= 0).any():
        raise InputError(
            f"None of the AnnData's features ({examples(features.index)}) is in the model "
            f"({examples(model.features.index)}), by ID or by symbol. Give both the same labels."
        )
    return places
