"""An analysis of other tools' models, which come without counts."""

from collections.abc import Iterable

import pandas as pd

from ..alignment import align
from ..alignment._align import Models
from ..diagnostics.examination import examine_without_counts
from .analysis import Analysis
from .plan import digest, plain, versions
from .progress import KeptWarnings, stage


def analyze_models(
    models: Models, *, method: str = "product", reg: float = 0.0, title: str, threads: int | None = None
) -> Analysis:
    """Align other tools' models, by both methods where both apply, and describe each topic."""
    with KeptWarnings() as warnings, stage("Aligning"):
        first = align(models, method=method, reg=reg if method == "transport" else 0, threads=threads)
        named, alignments = first.models, {method: first}
        same_samples = _are_same(model.memberships.index for model in named.values())
        same_features = _are_same(None if model.topics is None else model.topics.columns for model in named.values())
        if method == "transport" and same_samples:
            alignments = {"product": align(named)} | alignments
        elif method == "product" and (reg or same_features):
            alignments["transport"] = align(named, method="transport", reg=reg, threads=threads)
        described = examine_without_counts(named)
    last = list(named.values())[-1]
    settings = plain({"ks": [model.k for model in named.values()], "method": method, "reg": reg})
    tables = [table for model in named.values() for table in (model.memberships, model.topics)]
    n_samples = len(set().union(*(model.memberships.index for model in named.values())))
    n_features = len(last.features) if same_features else None
    return Analysis(
        alignments=alignments,
        method=method,
        k=last.k,
        tables={"by_k": first.by_model()} | described,
        settings=settings | {"versions": versions()},
        about={"title": title, "n_samples": n_samples, "n_features": n_features, "simulated": False},
        warnings=warnings,
        identity=digest(settings, list(named), *tables),
    )


def _are_same(axes: Iterable[pd.Index | None]) -> bool:
    """Whether all hold the same labels, in any order, and some."""
    first, *others = {frozenset(() if labels is None else labels) for labels in axes}
    return bool(first) and not others
