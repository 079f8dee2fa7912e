"""An analysis of other tools' models, which come without counts."""

from ..alignment import align
from ..alignment._align import Models
from ..diagnostics.examination import examine_without_counts
from ..model import TopicModel
from .analysis import Analysis
from .plan import digest, plain, versions
from .progress import KeptWarnings, stage


def analyze_models(
    models: Models, *, method: str = "product", reg: float = 0.0, title: str, threads: int | None = None
) -> Analysis:
    """Align other tools' models, by both methods where they have topics, and describe each topic."""
    with KeptWarnings() as warnings, stage("Aligning"):
        first = align(models, method=method, reg=reg if method == "transport" else 0, threads=threads)
        named, alignments = first.models, {method: first}
        if method == "transport":
            alignments = {"product": align(named)} | alignments
        elif reg or _same_features(list(named.values())):
            alignments["transport"] = align(named, method="transport", reg=reg, threads=threads)
        described = examine_without_counts(named)
    last = list(named.values())[-1]
    settings = plain({"ks": [model.k for model in named.values()], "method": method, "reg": reg})
    tables = [table for model in named.values() for table in (model.memberships, model.topics)]
    n_features = None if last.topics is None else last.topics.shape[1]
    return Analysis(
        alignments=alignments,
        method=method,
        k=last.k,
        tables={"by_k": first.by_model()} | described,
        settings=settings | {"versions": versions()},
        about={"title": title, "n_samples": len(last.memberships), "n_features": n_features, "simulated": False},
        warnings=warnings,
        identity=digest(settings, list(named), *tables),
    )


def _same_features(models: list[TopicModel]) -> bool:
    labels = {None if model.topics is None else frozenset(model.topics.columns) for model in models}
    return len(labels) == 1 and None not in labels
