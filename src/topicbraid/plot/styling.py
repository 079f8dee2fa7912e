"""From what a user passes to a plot, to the models, colours and labels that it draws."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from .._errors import InputError, examples
from ..alignment import Alignment, align
from ..columns.kinds import is_batch_name
from ..counts.record import plural
from ..diagnostics.top_features import top_features
from ..labels import levels
from ..model import Ensemble, TopicModel
from ..results import Results
from .canvas import shown
from .colours import path_colours

Source: TypeAlias = Results | Alignment | Ensemble | TopicModel
Names: TypeAlias = Mapping[str, str] | None
MISSING = "(missing)"


@dataclass(frozen=True, eq=False)
class Styled:
    """A model, with each topic's ID, display name ("" for none) and colour."""

    name: Any
    model: TopicModel
    ids: list[str]
    names: list[str]
    colours: list[str]

    def labels(self, between: str = "  ") -> list[str]:
        return [f"{topic}{between}{name}" if name else topic for topic, name in zip(self.ids, self.names, strict=True)]


def alignment_of(source: Source) -> Alignment:
    if isinstance(source, Results):
        return source.alignment
    if isinstance(source, Alignment):
        return source
    if isinstance(source, Ensemble | TopicModel):
        return align(source)
    raise InputError(f"This plot needs an Analysis, Alignment, Ensemble or TopicModel, not a {type(source).__name__}.")


def styled_models(source: Source, names: Names, ks: Iterable[Any] | None = None) -> list[Styled]:
    """The models that ``ks`` lists by name or by K, and by default all."""
    if names is not None and not isinstance(names, Mapping | pd.Series):
        raise InputError("names must be a dict from topic to display name, such as {'k4_t1': 'B cells'}.")
    given = (source.names if isinstance(source, Results) else {}) | dict({} if names is None else names)
    alignment = alignment_of(source)
    colours = path_colours(alignment)
    styled = []
    for name in alignment.models if ks is None else [_find(alignment, k) for k in ks]:
        topics = alignment.topics[alignment.topics["model"].isin([name])]
        ids, display = [shown(t) for t in topics["topic"]], [shown(given.get(t, "")) for t in topics["topic"]]
        styled.append(Styled(name, alignment.models[name], ids, display, [colours[path] for path in topics["path"]]))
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


def _find(alignment: Alignment, k: Any) -> Any:
    found = [name for name in alignment.models if name == k]
    found += [name for name, model in alignment.models.items() if model.k == k]
    if not found:
        raise InputError(f"There is no model {k!r}. The models are: {examples(alignment.models, 30)}.")
    return found[0]


def setting(source: Source, name: str, given: Any) -> Any:
    """The given value, or else the one that an analysis was run with."""
    return source.settings.get(name) if given is None and isinstance(source, Results) else given


def study_groups(source: Source) -> list[str]:
    """An analysis's groups, less those that are batches."""
    groups, batches = (setting(source, name, None) or () for name in ("groups", "batch"))
    return [name for name in groups if name not in batches and not is_batch_name(name)]


def top_labels(model: TopicModel) -> dict[str, str]:
    """Each topic's most distinctive feature. A topic in which no feature is highest has none."""
    rows = top_features(model, 1, score="distinctive").set_index("feature")
    top = dict(zip(rows["topic"], told_apart(rows["label"], model.features.index), strict=True))
    return {topic: shown(top.get(topic, "(none distinctive)")) for topic in model.memberships.columns}


def told_apart(labels: pd.Series, features: pd.Index) -> pd.Series:
    """Add to a repeated label its feature's ID or, if that is long, its number in the table."""
    numbers = features.get_indexer(labels.index) + 1
    tags = [shown(name) if len(name) <= 16 else f"#{n}" for name, n in zip(labels.index, numbers, strict=True)]
    return labels.where(~labels.duplicated(keep=False), labels + " (" + pd.Series(tags, labels.index) + ")")


def model_title(name: Any) -> str:
    return f"K={name}" if isinstance(name, int | np.integer) else shown(name)


def shown_levels(values: pd.Series) -> tuple[np.ndarray, list[str]]:
    """`levels`, with a last one for missing values."""
    codes, names = levels(values)
    titles = [shown(name) for name in names]
    return np.where(codes < 0, len(names), codes), [*titles, MISSING] if (codes < 0).any() else titles


def crossed_levels(columns: Sequence[pd.Series], n: int, named: bool = False) -> tuple[np.ndarray, list[str]]:
    """`shown_levels` of the combinations that occur in ``n`` samples, in order of the first column, then the next."""
    codes = np.zeros(n, int)
    parts: list[tuple[str, ...]] = [()]
    for column in columns:
        own, titles = shown_levels(column)
        titles = [f"{shown(column.name)}: {title}" for title in titles] if named else titles
        found, codes = np.unique(codes * len(titles) + own, return_inverse=True)
        parts = [(*parts[code // len(titles)], titles[code % len(titles)]) for code in found]
    return codes, [", ".join(part) for part in parts]


def usable_rows(model: TopicModel, wanted: np.ndarray, complete: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """The wanted samples that have the metadata needed and are not shallow, and a sentence on those left out."""
    shallow = np.asarray(getattr(model, "shallow", False))
    reasons = {"with missing metadata": wanted & ~complete, "with very few counts": wanted & complete & shallow}
    left_out = [f"{plural(int(mask.sum()), 'sample')} {reason}" for reason, mask in reasons.items() if mask.any()]
    return np.flatnonzero(wanted & complete & ~shallow), [f"Left out: {', and '.join(left_out)}."] if left_out else []
