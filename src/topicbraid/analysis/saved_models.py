"""Open the model that a path stands for: a run's folder, a saved ensemble, or a table of profiles."""

from pathlib import Path

import h5py
import pandas as pd

from .._errors import InputError
from ..io.models.read_profiles import read_profiles
from ..model import TopicModel
from ..storage import ensemble_file
from .analysis import Analysis
from .folder import WORK_FOLDER
from .manifest import MANIFEST_FILE, Manifest


def saved_model(path: Path, k: int | None, features: pd.DataFrame, remedy: str) -> TopicModel:
    """The model with this K; by default the one examined, or the only one. ``features`` are those that it will meet."""
    if (path / MANIFEST_FILE).exists() or (path / WORK_FOLDER).exists():
        analysis = Analysis.open(path)
        models, k = list(analysis.models.values()), analysis.k if k is None else k
    elif path.is_file() and h5py.is_hdf5(path):
        models = list(ensemble_file.load(path).values())
    else:
        models = [TopicModel.from_topics(read_profiles(path, features))]
    found = [model for model in models if k in (None, model.k)]
    if len(found) != 1:
        raise InputError(f"{path} holds models with K={', '.join(str(model.k) for model in models)}. {remedy}")
    return found[0]


def run_files(path: Path) -> list[Path]:
    """The path itself and, if it is the folder of a run, that run's files."""
    manifest = Manifest.read(path)
    return [path] if manifest is None else [path, *(path / name for name in [MANIFEST_FILE, *manifest.files])]
