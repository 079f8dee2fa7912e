"""Find the saved model that new samples are to be projected onto, and a safe place for the result."""

from pathlib import Path

from .._errors import InputError
from ..model import TopicModel
from ..storage.ensemble_file import load
from .analysis import Analysis
from .folder import is_among


def saved_model(path: Path, k: int | None) -> TopicModel:
    """The model with this K in a run's folder or a saved ensemble. By default, the one examined, or the only one."""
    if path.is_dir():
        analysis = Analysis.open(path)
        models, k = list(analysis.models.values()), analysis.k if k is None else k
    else:
        models = list(load(path).values())
    found = [model for model in models if k in (None, model.k)]
    if len(found) != 1:
        sizes = ", ".join(str(model.k) for model in models)
        raise InputError(f"{path} holds models with K={sizes}. Name one that it holds once, with -k.")
    return found[0]


def check_target(path: Path, overwrite: bool, inputs: list[Path]) -> None:
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"Cannot write {path}. Name a file, such as memberships.tsv, in a folder that exists.")
    if is_among(path, inputs):
        raise InputError(f"{path} is an input, and the result would replace it. Name another file.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Name another file, or pass --overwrite to replace it.")
