"""An alignment, and the tables that follow from it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._errors import InputError, examples
from ..limits import check_whole
from ..model import TopicModel
from ..model.notebook import html_summary


@dataclass(frozen=True, eq=False, repr=False)
class Alignment:
    """How the topics of several models relate. Make one with `align`.

    Attributes
    ----------
    models : dict
        The models by name, in order of K. No two of their topics have the same ID.
    method : str
        "product" or "transport".
    reg : float
        The entropic regularisation of transport.
    topics : DataFrame
        A row a topic: ``model, topic, share, path, coherence, refinement, no_mass``. The last model has no refinement.
    edges : DataFrame
        A row for each topic and each topic of every later model:
        ``model, topic, next_model, next_topic, weight, weight_out, weight_in``.
    """

    models: dict[Any, TopicModel]
    method: str
    reg: float
    topics: pd.DataFrame
    edges: pd.DataFrame

    @property
    def n_paths(self) -> pd.Series:
        """The number of paths that pass through each model."""
        return self.topics.groupby("model", sort=False)["path"].nunique().rename("n_paths")

    @property
    def scored_topics(self) -> pd.DataFrame:
        """`topics` without the last model's coherence, for curves and colours.

        Each topic of the last model starts a path, and a new path has a coherence of 0 however sound its topic is.
        """
        is_last = self.topics["model"].isin(list(self.models)[-1:])
        return self.topics.assign(coherence=self.topics["coherence"].mask(is_last))

    def by_model(self) -> pd.DataFrame:
        """A row a model: ``model, k, n_paths``, and the mean and the lowest coherence and refinement of its topics.

        The last model has neither score.
        """
        scores = {f"{how}_{score}": (score, how) for score in ("coherence", "refinement") for how in ("mean", "min")}
        by_model = self.scored_topics.groupby("model", sort=False)
        return by_model.agg(k=("topic", "size"), n_paths=("path", "nunique"), **scores).reset_index()

    def switching(self, model: Any, *, lookback: int = 2) -> pd.DataFrame:
        """Score each pair of a model's topics as two variants of one earlier topic, such as two strains.

        Parameters
        ----------
        model : int or str
            The model's name. In an ensemble that is its K.
        lookback : int, default 2
            How many of the models before it are searched for the common parent v.

        Returns
        -------
        DataFrame
            ``topic, other_topic, score, parent_model, parent_topic``, highest score first. The score of a and b is the
            largest refinement(v) · weight_in(v, a) · weight_in(v, b). It ranks pairs, and is not a test.
        """
        names = self._model(model).memberships.columns
        check_whole("lookback", lookback, 1)
        before = list(self.models)[: list(self.models).index(model)][-lookback:]
        if not before:
            raise InputError(f"Model {model!r} is the first, so its topics have no parents. Name a later model.")
        parents = self.topics[self.topics["model"].isin(before)]
        inflow = self.edges[self.edges["model"].isin(before) & self.edges["next_model"].isin([model])]
        weight_in = inflow["weight_in"].to_numpy().reshape(len(parents), len(names))
        first, second = np.triu_indices(len(names), 1)
        scores = parents[["refinement"]].to_numpy() * weight_in[:, first] * weight_in[:, second]
        best = parents.iloc[scores.argmax(axis=0)]
        table = {
            "topic": names[first],
            "other_topic": names[second],
            "score": scores.max(axis=0),
            "parent_model": best["model"].to_numpy(),
            "parent_topic": best["topic"].to_numpy(),
        }
        return pd.DataFrame(table).sort_values("score", ascending=False, kind="stable", ignore_index=True)

    def memberships(self, models: Any = None) -> pd.DataFrame:
        """Every membership in one long table: ``sample, model, topic, path, membership``.

        Parameters
        ----------
        models : name or list of names, optional
            The models to include. By default, all.
        """
        if models is None:
            models = self.models
        parts = []
        for name in models if isinstance(models, Iterable) and not isinstance(models, str) else [models]:
            wide = self._model(name).memberships
            topics = self.topics.loc[self.topics["model"].isin([name]), ["model", "topic", "path"]]
            part = topics.iloc[np.tile(np.arange(len(topics)), len(wide))]
            part.insert(0, "sample", wide.index.repeat(len(topics)))
            parts.append(part.assign(membership=wide.to_numpy().ravel()))
        if not parts:
            raise InputError("Name at least one model, or leave models out for all of them.")
        return pd.concat(parts, ignore_index=True)

    def paths(self, n: int = 5) -> pd.DataFrame:
        """Each path's topics, from the first model to the last, with the labels of their ``n`` heaviest features.

        Returns
        -------
        DataFrame
            ``path``, the other columns of `topics`, and ``top_features`` where the models have topics.
        """
        overviews = pd.concat([model.overview(n) for model in self.models.values()], ignore_index=True)
        table = self.topics.join(overviews.filter(["top_features"]))
        table.insert(0, "path", table.pop("path"))
        last = list(self.models.values())[-1].memberships.columns
        return table.iloc[np.argsort(last.get_indexer(table["path"]), kind="stable")].reset_index(drop=True)

    def _model(self, name: Any) -> TopicModel:
        if name not in list(self.models):
            raise InputError(f"There is no model {name!r}. The models are: {examples(self.models, 30)}.")
        return self.models[name]

    def __repr__(self) -> str:
        method = f"{self.method}, reg={self.reg:g}" if self.reg else self.method
        return f"Alignment({method}, {len(self.models)} models, {len(self.topics)} topics)"

    def _repr_html_(self) -> str:
        return html_summary(self, self.by_model())
