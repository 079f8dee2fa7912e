"""Save each fit as it finishes, so that a run that was stopped can go on from there."""

import logging
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .._errors import InputError
from ..counts import Counts
from ..diagnostics.choice import Choice
from ..model import TopicModel
from ..storage import ensemble_file
from .folder import OutputFolder
from .manifest import Manifest
from .results_file import read_choice, write_choice

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class SavedFits:
    """The fits in a claimed folder. Each is under a key: a digest of the counts and settings that gave it."""

    folder: OutputFolder

    def find(self, key: str, ks: list[int], counts: Counts) -> dict[int, TopicModel]:
        """Those of these Ks that an earlier run fitted, whether it finished or not, with today's annotations."""
        paths = [path for k in ks if (path := self._path(f"k{k}", key)).exists()]
        manifest = Manifest.read(self.folder.path)
        if manifest and manifest.fit_key == key and manifest.vouches_for(self.folder.path, ensemble_file.ENSEMBLE_FILE):
            paths.append(self.folder.path / ensemble_file.ENSEMBLE_FILE)
        models: dict[int, TopicModel] = {}
        for path in paths:
            try:
                models |= ensemble_file.load(path)
            except InputError:
                logger.info("The saved fit %s is damaged, so it will be fitted again.", path.name)
        if not models:
            return {}
        annotations = {"samples": counts.samples[counts.depths > 0], "features": counts.features}
        return {
            k: TopicModel(model.memberships, model.topics, record=model.record, **annotations)
            for k, model in sorted(models.items())
            if k in ks
        }

    def add(self, key: str, model: TopicModel) -> None:
        self._directory.mkdir(exist_ok=True)
        ensemble_file.save(
            TopicModel(model.memberships, model.topics, record=model.record), self._path(f"k{model.k}", key)
        )

    def choice(self, key: str, choose: Callable[[], Choice]) -> Choice:
        """The saved choice of K, or else a new one, which is saved."""
        path = self._path("choice", key)
        with suppress(InputError), ensemble_file.opened(path, "choice") as file:
            return read_choice(file)
        choice = choose()
        self._directory.mkdir(exist_ok=True)
        with ensemble_file.create(path, "choice") as file:
            write_choice(file, choice)
        return choice

    def clear(self) -> None:
        shutil.rmtree(self._directory, ignore_errors=True)

    @property
    def _directory(self) -> Path:
        return self.folder.work / "fits"

    def _path(self, name: str, key: str) -> Path:
        return self._directory / f"{name}-{key[:20]}.h5"
