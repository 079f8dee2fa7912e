"""Guard an output folder: one run at a time, and nothing replaced that cannot be made again."""

import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import h5py
from filelock import FileLock, Timeout

from .._errors import InputError, examples, warn
from ..counts.record import file_key
from ..storage import switching
from ..storage.atomic import NO_LOCKS
from ..storage.ensemble_file import as_path
from .manifest import MANIFEST_FILE, Manifest, file_digest

logger = logging.getLogger(__name__)

WORK_FOLDER = ".topicbraid"


@dataclass(frozen=True)
class OutputFolder:
    """Where results go.

    Parameters
    ----------
    path : Path
    overwrite : bool
        Whether different results, and files that topicbraid did not write, may be replaced.
    inputs : frozenset of str
        The `file_key` of each file and folder that was read. They are never replaced or deleted.
    reserved : tuple of str
        Files that will be added to the results, so that a clash with them is refused at the start.
    """

    path: Path
    overwrite: bool
    inputs: frozenset[str]
    reserved: tuple[str, ...]

    @classmethod
    def at(
        cls,
        folder: "str | os.PathLike[str] | OutputFolder",
        overwrite: bool = False,
        inputs: Iterable[str] = (),
        reserved: Iterable[str] = (),
    ) -> "OutputFolder":
        if isinstance(folder, OutputFolder):
            return replace(folder, inputs=folder.inputs.union(inputs))
        return cls(as_path(folder), overwrite, frozenset(inputs), tuple(reserved))

    @property
    def work(self) -> Path:
        return self.path / WORK_FOLDER

    @contextmanager
    def claimed(self, identity: str, names: Iterable[str]) -> Iterator[None]:
        """Hold the folder, having checked that these results may be written to these files."""
        names = [*names, *self.reserved]
        if not self.work.is_dir():
            self._check(identity, names)  # so that a refusal leaves no trace
        with self.locked():
            self._check(identity, names)
            yield

    @contextmanager
    def locked(self) -> Iterator[None]:
        # The system frees the lock however its process ends. The file stays: deleting it would let two runs in.
        lock = FileLock(self.work / "lock", timeout=0, fallback_to_soft=False)
        try:
            self.work.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise InputError(
                f"Another topicbraid run is writing to {self.path}. Wait for it to end, or choose another folder."
            ) from None
        except OSError as error:
            if error.errno not in NO_LOCKS:
                raise InputError(
                    f"Cannot write to the folder {self.path} ({error.strerror}). Choose another."
                ) from None
            # A marker file in place of the lock would outlive a killed job, and stop the run that resumes it.
            logger.info("This file system has no locks, so start only one run at a time in this folder.")
        try:
            switching.finish_switch(self.work)
            yield
        finally:
            lock.release()

    @contextmanager
    def publishing(self, manifest: Manifest) -> Iterator[Path]:
        """Yield an empty folder to fill, then switch its files in. This folder must be claimed."""
        with switching.staging(self.work) as staged:
            yield staged
            files = {name: file_digest(staged / name) for name in switching.files_in(staged)}
            self._check(manifest.identity, files)
            old = Manifest.read(self.path)
            if old and old.identity == manifest.identity:
                files = old.files | files
            outdated = [name for name in old.files if name not in files and (self.path / name).exists()] if old else []
            removed = [name for name in outdated if old and self._is_ours(old, name) and not self._is_input(name)]
            replace(manifest, files=files).write(staged)
            switching.switch(self.work, remove=removed)
        if kept := [name for name in outdated if name not in removed and name not in self.reserved]:
            warn(f"These files belong to the earlier results, and were kept as edited or read: {examples(kept, 5)}.")

    def _check(self, identity: str, names: Iterable[str]) -> None:
        old, touched = Manifest.read(self.path), {MANIFEST_FILE, *names}
        differs = old is not None and old.identity != identity
        for name in sorted(touched.union(old.files if old and differs else ())):
            self._check_replaceable(self.path / name)
        for name in sorted(touched):
            # Of a folder that was read, any file may be an input, but for our own results.
            in_input = self._is_input(Path(name).parent) and (self.path / name).exists()
            if self._is_input(name) or (in_input and not (old and self._is_ours(old, name))):
                raise InputError(
                    f"{self.path / name} is an input, and the results would replace it. Choose another output folder."
                )
        if self.overwrite:
            return
        remedy = "Choose another folder, or pass --overwrite (overwrite=True) to replace them."
        if differs:
            raise InputError(
                f"{self.path} holds the results of other data or settings, or of another version of topicbraid. "
                f"{remedy} Fits that still apply are then reused."
            )
        existing = sorted(name for name in touched if os.path.lexists(self.path / name))
        if foreign := [name for name in existing if not (old and self._is_ours(old, name))]:
            raise InputError(
                f"{self.path} holds files that topicbraid did not write, or that have changed since: "
                f"{examples(foreign, 5)}. {remedy}"
            )

    def _check_replaceable(self, path: Path) -> None:
        """Refuse what even ``overwrite`` does not cover."""
        if path.parent != self.path and (path.parent.is_symlink() or path.parent.is_file()):
            raise InputError(f"{path.parent} is in the way of a folder of results. Move it, or choose another folder.")
        if path.is_dir():
            raise InputError(f"{path} is a folder, in the way of a file of results. Move it, or choose another folder.")

    def _is_input(self, name: str | Path) -> bool:
        return not self.inputs.isdisjoint(input_keys(self.path / name))

    def _is_ours(self, old: Manifest, name: str) -> bool:
        if name == MANIFEST_FILE or old.vouches_for(self.path, name):
            return True
        # One of our HDF5 files that no longer opens holds no one's work.
        return name in old.files and name.endswith(".h5") and not _opens(self.path / name)


def input_keys(*given: object) -> list[str]:
    """The `file_key` of each path that exists among these arguments, some of which may be lists of paths."""
    items = [item for one in given for item in (one if isinstance(one, list | tuple) else [one])]
    return [file_key(path) for item in items if isinstance(item, str | os.PathLike) and (path := Path(item)).exists()]


def check_target(path: Path, overwrite: bool, inputs: list[str]) -> None:
    """Guard one file of results, as `OutputFolder` guards a folder."""
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"Cannot write {path}. Name a file, such as memberships.tsv, in a folder that exists.")
    if set(input_keys(path)) & set(inputs):
        raise InputError(f"{path} is an input, and the result would replace it. Name another file.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Name another file, or pass --overwrite to replace it.")


def _opens(path: Path) -> bool:
    try:
        h5py.File(path, locking=False).close()
    except OSError:
        return False
    return True
