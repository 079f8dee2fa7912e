"""Save and load models. docs/output.md describes the format."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from .._errors import InputError
from ..model import Correction, Ensemble, FitRecord, Run, TopicModel
from .atomic import replacing, writing_hdf5
from .hdf5_values import read_frame, read_index, read_json, write_array, write_frame, write_json, write_values

FORMAT_VERSION = 2
ENSEMBLE_FILE = "ensemble.h5"
_RECORD_ARRAYS = "frequencies", "support", "depths", "checksums", "feature_weights"


def save(ensemble: Ensemble | TopicModel, path: str | os.PathLike[str]) -> None:
    """Save models with their labels, annotations, settings and restarts, as HDF5.

    Parameters
    ----------
    ensemble : Ensemble or TopicModel
        A single model is saved as an ensemble of one.
    path : path
        The file, such as ``ensemble.h5``. One that exists is replaced only once the new one is whole.
    """
    if not isinstance(ensemble, Ensemble | TopicModel):
        raise InputError(f"save takes an Ensemble or a TopicModel, then a path, not a {type(ensemble).__name__}.")
    with create(as_path(path), "ensemble") as file:
        write_models(file, ensemble.items() if isinstance(ensemble, Ensemble) else [(ensemble.k, ensemble)])


def load(path: str | os.PathLike[str]) -> Ensemble:
    """Load what `save` wrote.

    Parameters
    ----------
    path : path
        The file, or the output folder of a run.

    Returns
    -------
    Ensemble
    """
    path = as_path(path)
    with opened(path / ENSEMBLE_FILE if path.is_dir() else path, "ensemble") as file:
        return Ensemble(read_models(file))


def as_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise InputError(f"Give the path of a file or folder, not {path!r}.")
    return Path(path).expanduser()


@contextmanager
def create(path: Path, kind: str) -> Iterator[h5py.File]:
    """Write one of our HDF5 files, atomically."""
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"Cannot save to {path}. Name a file in a folder that exists.")
    # From its 1.10 layout on, HDF5 keeps checksums of its own structure.
    with replacing(path) as draft, writing_hdf5(draft, "w", libver=("v110", "v110")) as file:
        file.attrs["format"] = np.bytes_(f"topicbraid {kind}")
        file.attrs["format_version"] = FORMAT_VERSION
        yield file


@contextmanager
def opened(path: Path, kind: str) -> Iterator[h5py.File]:
    """Read one of our HDF5 files. Whatever is wrong with it becomes an InputError."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Name a saved {kind}, or the output folder of a run.")
    with path.open("rb") as stream:
        try:
            with h5py.File(stream, "r") as file:
                is_ours = file.attrs.get("format") == f"topicbraid {kind}".encode()
                version = int(file.attrs["format_version"]) if is_ours else 0
                if is_ours and version <= FORMAT_VERSION:
                    yield file
        except (OSError, RuntimeError, LookupError, ValueError, TypeError, AttributeError, OverflowError) as error:
            raise InputError(
                f"{path} is damaged, or is not a topicbraid {kind} ({error}). Restore it from a copy, or run again."
            ) from error
    if not is_ours:
        raise InputError(f"{path} is not a topicbraid {kind}. To read counts, use topicbraid.read.")
    check_version(version, path)


def check_version(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, from a newer topicbraid: this one reads up to version "
            f"{FORMAT_VERSION}. Upgrade topicbraid to open it."
        )


def write_models(file: h5py.File, models: Iterable[tuple[object, TopicModel]]) -> None:
    """Write each model to the group ``models/<key>``."""
    parent = file.create_group("models", track_order=True)
    latest: dict[str, tuple[Any, h5py.Group]] = {}

    def write_shared(group: h5py.Group, name: str, value: Any, write: Callable[..., Any]) -> None:
        """Link to the previous model's labels, annotations and batches where they are the same."""
        if name in latest and _identical(latest[name][0], value):
            group[name] = latest[name][1]
        else:
            write(group, name, value)
            latest[name] = value, group[name]

    for key, model in models:
        group = parent.create_group(str(key))
        write_array(group, "memberships", model.memberships.to_numpy())
        write_values(group, "topic_labels", model.memberships.columns)
        write_shared(group, "sample_labels", model.memberships.index, write_values)
        write_shared(group, "samples", model.samples, write_frame)
        write_shared(group, "features", model.features, write_frame)
        if model.topics is not None:
            write_array(group, "topics", model.topics.to_numpy())
            write_shared(group, "feature_labels", model.topics.columns, write_values)
        if model.record is not None:
            _write_record(group, model.record, write_shared)


def read_models(file: h5py.File) -> list[TopicModel]:
    # Links to one object are equal, so what the models share is read once.
    labels, frame, array = cache(read_index), cache(read_frame), cache(lambda dataset: dataset[()])
    models = []
    for group in map(file["models"].__getitem__, file["models"]):
        topic_labels = read_index(group["topic_labels"])
        memberships = pd.DataFrame(group["memberships"][()], labels(group["sample_labels"]), topic_labels, copy=False)
        topics = record = None
        if "topics" in group:
            topics = pd.DataFrame(group["topics"][()], topic_labels, labels(group["feature_labels"]), copy=False)
            record = _read_record(group, topics.columns, array) if "record" in group else None
        samples, features = frame(group["samples"]), frame(group["features"])
        models.append(TopicModel(memberships, topics, samples=samples, features=features, record=record))
    return models


def _write_record(group: h5py.Group, record: FitRecord, write_shared: Callable[..., None]) -> None:
    runs = [_fields(run) | {"topics": run.topics.index.tolist()} for run in record.runs]
    settings: dict[str, Any] = _fields(record) | {"runs": runs}
    arrays = {name: settings.pop(name) for name in _RECORD_ARRAYS}
    if (correction := record.correction) is not None:
        settings["correction"] = {"columns": correction.columns, "batches": correction.batches}
        arrays |= {"batch_codes": correction.codes, "batch_factors": correction.factors}
    write_json(group, "record", settings)
    for name, array in arrays.items():
        if array is not None:
            write_shared(group, name, array, write_array)
    for position, run in enumerate(record.runs):
        write_array(group, f"runs/{position}", run.topics.to_numpy())


def _read_record(group: h5py.Group, feature_labels: pd.Index, array: Callable[..., np.ndarray]) -> FitRecord:
    record, runs = read_json(group, "record"), []
    for position, run in enumerate(record["runs"]):
        topic_labels = pd.Index(run["topics"], dtype=object)
        topics = pd.DataFrame(group[f"runs/{position}"][()], topic_labels, feature_labels, copy=False)
        runs.append(Run(**run | {"topics": topics}))
    record |= {name: array(group[name]) for name in _RECORD_ARRAYS if name in group}
    if correction := record.get("correction"):
        labels = tuple(correction["columns"]), tuple(correction["batches"])
        record["correction"] = Correction(*labels, array(group["batch_codes"]), array(group["batch_factors"]))
    return FitRecord(**record | {"runs": tuple(runs), "dropped_samples": tuple(record["dropped_samples"])})


def _fields(instance: FitRecord | Run) -> dict[str, Any]:
    return {field.name: getattr(instance, field.name) for field in fields(instance)}


def _identical(first: Any, second: Any) -> bool:
    if isinstance(first, np.ndarray):
        return np.array_equal(first, second)
    if isinstance(first, pd.Index):
        return bool(first.identical(second))
    return first is second or bool(first.equals(second) and first.index.identical(second.index))
