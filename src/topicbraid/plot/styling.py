"""From what a user passes to a plot, to the models, colours and labels that it draws."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from .._errors import InputError, examples
from ..alignment import Alignment, align
from ..columns.kinds import is_batch_name
from ..diagnostics.design import PREVALENCE_THRESHOLD
from ..diagnostics.topic_labels import topic_labels
from ..features.display_names import short_id
from ..limits import check_threshold
from ..model import Ensemble, TopicModel
from ..results import Results
from .canvas import shown, wrapped
from .colours import path_colours

Source: TypeAlias = Results | Alignment | Ensemble | TopicModel
Names: TypeAlias = Mapping[str, str] | None
_DASHES = ("solid", "dashed", "dotted", "dashdot")


@dataclass(frozen=True, eq=False)
class Styled:
    """A model, with each topic's ID, display name ("" for none) and colour."""

    name: Any
    model: TopicModel
    ids: list[str]
    names: list[str]
    colours: list[str]

    def line_styles(self) -> list[dict[str, Any]]:
        """Each topic's colour, with dashes to tell apart topics on one path."""
        return [
            {"color": colour, "linewidth": 1.2, "linestyle": _DASHES[self.colours[:at].count(colour) % len(_DASHES)]}
            for at, colour in enumerate(self.colours)
        ]

    def labels(self) -> list[str]:
        return [f"{topic}  {name}".rstrip() for topic, name in zip(self.ids, self.names, strict=True)]

    def stacked_labels(self, width: float = 1.6) -> list[str]:
        """Each ID over its name, which is wrapped at about this many inches."""
        return [f"{topic}\n{wrapped(name, width)}".rstrip() for topic, name in zip(self.ids, self.names, strict=True)]


def alignment_of(source: Source) -> Alignment:
    if isinstance(source, Results):
        return source.alignment
    if isinstance(source, Alignment):
        return source
    if isinstance(source, Ensemble | TopicModel):
        return align(source)
    raise InputError(f"This plot needs an Analysis, Alignment, Ensemble or TopicModel, not a {type(source).__name__}.")


def given_names(source: object, names: Names) -> dict[str, str]:
    if names is not None and not isinstance(names, Mapping | pd.Series):
        raise InputError("names must be a dict from topic to display name, such as {'k4_t1': 'B cells'}.")
    return (source.names if isinstance(source, Results) else {}) | dict({} if names is None else names)


def name_beside(topic: str, names: Mapping[str, str]) -> str:
    """A label that is made unique by its topic's ID need not repeat the ID that it stands beside."""
    return shown(str(names.get(topic, "")).removesuffix(f" ({topic})"))


def styled_models(source: Source, names: Names, ks: Iterable[Any] | None = None) -> list[Styled]:
    """The models that ``ks`` lists by name or by K, and by default all. An analysis's labels stand in for names."""
    given, alignment = given_names(source, names), alignment_of(source)
    colours = path_colours(alignment)
    styled = []
    for name in alignment.models if ks is None else [find_model(alignment, k) for k in ks]:
        model, topics = alignment.models[name], alignment.topics[alignment.topics["model"].isin([name])]
        texts = (rule_labels(source, model) if isinstance(source, Results) else {}) | given
        ids, display = [shown(t) for t in topics["topic"]], [name_beside(t, texts) for t in topics["topic"]]
        styled.append(Styled(name, model, ids, display, [colours[path] for path in topics["path"]]))
    return styled


def styled_model(source: Source, k: Any, names: Names) -> Styled:
    return styled_models(source, names, [default_k(source) if k is None else k])[0]


def default_k(source: Source) -> Any:
    if isinstance(source, Results | TopicModel):
        return source.k
    models = list(alignment_of(source).models)
    if len(models) > 1:
        raise InputError(f"This plot shows one model. Name it with k=, one of: {examples(models, 30)}.")
    return models[0]


def find_model(alignment: Alignment, k: Any) -> Any:
    found = [name for name in alignment.models if name == k]
    found += [name for name, model in alignment.models.items() if model.k == k]
    if not found:
        raise InputError(f"There is no model {k!r}. The models are: {examples(alignment.models, 30)}.")
    return found[0]


def setting(source: Source, name: str, given: Any) -> Any:
    """The given value, or else the one that an analysis was run with."""
    return source.settings.get(name) if given is None and isinstance(source, Results) else given


def threshold_of(source: Source, given: float | None) -> float:
    threshold = setting(source, "threshold", given)
    check_threshold(threshold := PREVALENCE_THRESHOLD if threshold is None else threshold)
    return threshold


def is_batch(source: Source, column: str) -> bool:
    return column in (setting(source, "batch", None) or ()) or is_batch_name(column)


def study_groups(source: Source) -> list[str]:
    """An analysis's groups, less those that are batches."""
    return [name for name in setting(source, "groups", None) or () if not is_batch(source, name)]


def rule_labels(source: Source, model: TopicModel) -> dict[str, str]:
    """Each topic's label: the one in an analysis's tables, or else by the same rule from the model alone."""
    summary = source.tables.get("summary") if isinstance(source, Results) else None
    # The first release stored labels by another rule, and no label_features.
    if summary is not None and "label_features" in summary:
        return summary.set_index("topic")["label"].dropna().filter(model.memberships.columns).to_dict()
    return {} if model.topics is None else topic_labels(model)["label"].to_dict()


def told_apart(labels: pd.Series, features: pd.Index) -> pd.Series:
    """Add to a repeated label its feature's ID or, if that is long, its number in the table."""
    places = features.get_indexer(labels.index)
    tags = [shown(short_id(name, at)) for name, at in zip(labels.index, places, strict=True)]
    return labels.where(~labels.duplicated(keep=False), labels + " (" + pd.Series(tags, labels.index) + ")")


def model_title(name: Any) -> str:
    return f"K={name}" if isinstance(name, int | np.integer) else shown(name)
