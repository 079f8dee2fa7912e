"""A run's fits. Each is saved as it finishes, so that a run that was stopped can go on from there."""

import logging
import shutil
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from .._errors import InputError
from ..counts import Counts
from ..diagnostics.choice import Choice, choose_k
from ..fitting import FitOptions, fit_models
from ..model import Ensemble, TopicModel
from ..storage import ensemble_file
from .folder import OutputFolder
from .manifest import Manifest
from .plan import digest, plain
from .progress import announce
from .results_file import read_choice, write_choice

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fits:
    """Fits of one table of counts. With a folder, which must be claimed, those saved in it are reused."""

    counts: Counts
    options: FitOptions
    threads: int
    client: Any
    folder: OutputFolder | None

    @property
    def key(self) -> str:
        """A digest of all that a fit depends on, apart from its K."""
        return digest(self.counts.fingerprint, self.counts.layer, plain(asdict(self.options)))

    def with_seed(self, rng: int) -> "Fits":
        return replace(self, options=replace(self.options, rng=rng))

    def ensemble(self, ks: list[int]) -> Ensemble:
        models = self._saved_models(ks)
        if models:
            announce(f"Reusing the saved fits of K={', '.join(map(str, models))}", len(models), len(ks))

        def keep(model: TopicModel) -> None:
            self._save(model)
            models[model.k] = model
            announce(f"Fitted K={model.k}", len(models), len(ks))

        if missing := [k for k in ks if k not in models]:
            fit_models(self.counts, missing, self.options, threads=self.threads, client=self.client, on_fit=keep)
        return Ensemble(models.values())

    def choice(self, ks: list[int], subject: str | None) -> Choice:
        subjects = None if subject is None else self.counts.samples[subject]
        if path := self._checkpoint("choice", ks, subjects):
            with suppress(InputError), ensemble_file.opened(path, "choice") as file:
                return read_choice(file)
        options = {name: value for name, value in asdict(self.options).items() if name != "restarts"}
        choice = choose_k(self.counts, ks, subject=subject, threads=self.threads, client=self.client, **options)
        if path:
            with ensemble_file.create(path, "choice") as file:
                write_choice(file, choice)
        return choice

    def clear(self) -> None:
        if self.folder:
            shutil.rmtree(self.folder.work / "fits", ignore_errors=True)

    def _checkpoint(self, name: str, *depends_on: object) -> Path | None:
        if self.folder is None:
            return None
        (self.folder.work / "fits").mkdir(exist_ok=True)
        return self.folder.work / "fits" / f"{name}-{digest(self.key, *depends_on)[:20]}.h5"

    def _save(self, model: TopicModel) -> None:
        if path := self._checkpoint(f"k{model.k}"):
            ensemble_file.save(TopicModel(model.memberships, model.topics, record=model.record), path)

    def _saved_models(self, ks: list[int]) -> dict[int, TopicModel]:
        """Those of these Ks that an earlier run fitted, whether it finished or not, with today's annotations."""
        if self.folder is None:
            return {}
        paths = [path for k in ks if (path := self._checkpoint(f"k{k}")) and path.exists()]
        folder, name = self.folder.path, ensemble_file.ENSEMBLE_FILE
        if (manifest := Manifest.read(folder)) and manifest.fit_key == self.key and manifest.vouches_for(folder, name):
            paths.append(folder / name)
        models: dict[int, TopicModel] = {}
        for path in paths:
            try:
                models |= ensemble_file.load(path)
            except InputError:
                logger.info("The saved fit %s is damaged, so it will be fitted again.", path.name)
        samples, features = self.counts.samples[self.counts.depths > 0], self.counts.features
        return {
            k: TopicModel(model.memberships, model.topics, record=model.record, samples=samples, features=features)
            for k, model in sorted(models.items())
            if k in ks
        }
