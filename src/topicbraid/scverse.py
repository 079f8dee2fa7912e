"""Keep a model in an AnnData, where scanpy can use it."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ._errors import InputError, examples, warn
from .features.matching import feature_places
from .labels import as_labels
from .model import FitRecord, Run, TopicModel

USUAL_BASES = ("umap", "spatial", "tsne")
_SETTINGS = ("alpha", "eta", "rng", "layer", "estimated")
_OUTCOME = ("restart", "objective", "passes", "converged")


def annotate(
    adata: AnnData,
    model: TopicModel,
    *,
    key_added: str = "topics",
    layer: str | None = None,
    threads: int | None = None,
) -> None:
    """Write a model into an AnnData, matching samples and features by label.

    Features also match where one side is keyed by gene symbol and the other by ID. Samples that were not in the fit
    are projected, and only they need counts. Nothing is written unless all of it can be.

    Parameters
    ----------
    adata : AnnData
        Changed in place; a view becomes a copy. It gains ``obsm["X_topics"]`` (samples × topics), ``varm["topics"]``
        (features × topics, 0 for features that the model lacks), ``uns["topics"]`` (the topics' names and the fit's
        settings) and ``obs["topics_source"]``: "fitted", "projected", or "empty" for a sample with no usable counts,
        whose memberships are uniform.
    model : TopicModel
    key_added : str, default "topics"
        Stands for "topics" in those four names.
    layer : str, optional
        The raw counts to project. By default, the layer that the model was fitted to.
    threads : int, optional
        For projecting. By default, every core.
    """
    if not isinstance(adata, AnnData) or not isinstance(model, TopicModel):
        raise InputError("annotate takes an AnnData and then one TopicModel, such as ensemble[5].")
    if not isinstance(key_added, str) or not key_added or "/" in key_added:
        raise InputError(f"key_added must be a name without '/', such as 'topics_k5', not {key_added!r}.")
    _check_free(adata, key_added)
    places = None if model.topics is None else _feature_places(model, adata.var)
    samples = as_labels(adata.obs_names, "sample")
    fitted = samples.isin(model.memberships.index)
    placed = model.memberships
    if (new := ~fitted & ~samples.isin(model.dropped_samples)).any():
        placed = pd.concat([placed, _project(model, adata, new, layer, threads)])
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
    adata.obs[f"{key_added}_source"] = pd.Categorical(sources)
    adata.uns[key_added] = settings


def from_anndata(adata: AnnData, key: str = "topics") -> TopicModel:
    """Rebuild the model that `annotate` wrote, for the samples and features that the AnnData has.

    Empty samples are left out. Where features have gone, the topics are rescaled over the rest.

    Parameters
    ----------
    adata : AnnData
    key : str, default "topics"
        The ``key_added`` of `annotate`.
    """
    if not isinstance(adata, AnnData) or not _is_ours(adata, key) or f"X_{key}" not in adata.obsm:
        raise InputError(f"There is no model under the key {key!r}. Give an AnnData that annotate has written to.")
    settings = adata.uns[key]
    names = as_labels(settings["names"], "topic")
    kept = np.asarray(adata.obs.get(f"{key}_source", np.full(adata.n_obs, "fitted")) != "empty")
    memberships = pd.DataFrame(np.array(adata.obsm[f"X_{key}"])[kept], adata.obs_names[kept], names)
    topics = pd.DataFrame(np.array(adata.varm[key]).T, names, adata.var_names) if key in adata.varm else None
    model = TopicModel(memberships, topics, samples=adata.obs[kept], features=adata.var.copy())
    if model.topics is not None and "params" in settings:
        fit = {name: np.asarray(value).item() for name, value in settings["params"].items()}
        run = Run(topics=model.topics, best=True, **{name: fit[name] for name in _OUTCOME})
        options: dict[str, Any] = {name: fit.get(name) for name in _SETTINGS}
        model.record = FitRecord(runs=(run,), dropped_samples=tuple(adata.obs_names[~kept]), **options)
    return model


def basis_keys(keys: Iterable[str], basis: str | None = None) -> list[str]:
    """The keys that mean this basis, with or without "X_" and in any case. By default, those for the usual bases."""
    by_name = {key.lower().removeprefix("x_"): key for key in keys}
    wanted = USUAL_BASES if basis is None else [str(basis).lower().removeprefix("x_")]
    return [by_name[name] for name in wanted if name in by_name]


def embeddings(adata: AnnData, basis: str | None = None) -> dict[str, pd.DataFrame]:
    """The first two coordinates of each sample, for each matrix of ``obsm`` that `basis_keys` finds."""
    arrays = {key: np.asarray(adata.obsm[key]) for key in basis_keys(adata.obsm, basis)}
    return {
        key: pd.DataFrame(array[:, :2], adata.obs_names, copy=True).infer_objects()
        for key, array in arrays.items()
        if array.ndim == 2
    }


def _is_ours(adata: AnnData, key: str) -> bool:
    return {"k", "names"} <= set(getattr(adata.uns.get(key), "keys", tuple)())


def _check_free(adata: AnnData, key: str) -> None:
    """An earlier annotation may be replaced, but not another tool's results."""
    slots = {"obsm": f"X_{key}", "varm": key, "uns": key, "obs": f"{key}_source"}
    taken = [f"{slot}[{name!r}]" for slot, name in slots.items() if name in getattr(adata, slot)]
    if taken and not _is_ours(adata, key):
        raise InputError(
            f"The AnnData already has {taken[0]}, not from annotate. Delete it, or choose another key_added."
        )


def _project(
    model: TopicModel, adata: AnnData, wanted: np.ndarray, layer: str | None, threads: int | None
) -> pd.DataFrame:
    """The memberships of those wanted samples that have counts in the model's features."""
    from .fitting import project

    topics = model.require_topics(f"placing the samples that it lacks ({examples(adata.obs_names[wanted])})")
    try:
        found = model.validate(adata, layer)
    except InputError as error:
        raise InputError(
            f"{wanted.sum():,} sample(s) were not in the fit ({examples(adata.obs_names[wanted])}), so they are "
            f"projected from their counts. {error}"
        ) from None
    places = _feature_places(model, found.features)
    found = found.select(wanted & (found.depths > 0))
    if not found.shape[0]:
        return model.memberships.iloc[:0]
    if (lost := 1 - model.shares.to_numpy() @ topics.to_numpy()[:, places[places >= 0]].sum(axis=1)) > 0.5:
        warn(
            f"The AnnData lacks features that hold {lost:.0%} of the model's weight, and projection takes them as "
            "never counted. If they were filtered out, annotate before filtering."
        )
    # Unmatched features keep their counts, for the warning on what was unused, under labels that cannot match.
    labels = [topics.columns[place] if place >= 0 else f"\0{at}" for at, place in enumerate(places)]
    placed = project(model, found.labelled(found.samples, pd.DataFrame(index=labels)), threads=threads)
    return placed.drop(index=placed.attrs["empty_samples"])


def _feature_places(model: TopicModel, features: pd.DataFrame) -> np.ndarray:
    places = feature_places(model.features, features)
    if not (places >= 0).any():
        raise InputError(
            f"None of the AnnData's features ({examples(features.index)}) is in the model "
            f"({examples(model.features.index)}), by ID or by symbol. Give both the same labels."
        )
    return places
