"""A run's fits. Each is saved as it finishes, so that a run that was stopped can go on from there."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from .._errors import InputError
from .._second_process import has_second_process, shared_map
from ..counts import Counts
from ..diagnostics.choice import Choice, choose
from ..diagnostics.halves import HalfFits
from ..diagnostics.replication import replicate
from ..fitting import FitOptions, fit_models
from ..fitting.weighting import Weighting
from ..model import Ensemble, TopicModel
from ..storage import ensemble_file
from ..storage.hdf5_values import read_frame, write_frame
from .folder import OutputFolder
from .manifest import Manifest
from .plan import EXTENDED_KS, Plan, digest, plain
from .progress import announce
from .results_file import read_choice, write_choice

logger = logging.getLogger(__name__)

# Non-zeros, with ten for each feature. In a larger table, or with more topics than the default list, threads do better.
SMALL_TABLE, USUAL_TOPICS = 250_000, 55


@dataclass(frozen=True)
class Fits:
    """Fits of one table of counts. With a folder, which must be claimed, those saved in it are reused."""

    counts: Counts
    options: FitOptions
    threads: int
    client: Any
    folder: OutputFolder | None

    @cached_property
    def key(self) -> str:
        """A digest of all that a fit depends on, apart from its K."""
        batches = [self.counts.samples[name] for name in self.options.correct]
        return digest(self.counts.fingerprint, self.counts.layer, plain(asdict(self.options)), *batches)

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

    def begin_halves(self, plan: Plan) -> Iterator[HalfFits] | None:
        """Have a second process fit the halves of a small table, whose threads would only wait for the GIL."""
        size = (self.counts.nonzeros.sum() + 10 * self.counts.shape[1]) * max(1, sum(plan.ks) / USUAL_TOPICS)
        if not (plan.choose_k and has_second_process() and self.counts.in_memory and size <= SMALL_TABLE):
            return None
        if (path := self._choice_checkpoint(plan)) and path.exists():
            return None
        return shared_map(_fit_halves, self._halves(plan, 1, None), [plan.ks])

    def choice(
        self, plan: Plan, ensemble: Ensemble, begun: Iterator[HalfFits] | None
    ) -> tuple[Choice, pd.DataFrame, Ensemble]:
        """The choice of K, each topic's replication, and the ensemble with any further Ks that the choice calls for."""
        if path := self._choice_checkpoint(plan):
            with suppress(InputError), ensemble_file.opened(path, "choice") as file:
                choice, replication = read_choice(file), read_frame(file["replication"])
                return choice, replication, self._completed(ensemble, choice)
        halves = next(begun) if begun else self._halves(plan, self.threads, Weighting.of(ensemble[plan.ks[0]]))
        halves.threads = self.threads
        choice = choose(halves, plan.ks)
        for last in EXTENDED_KS if plan.may_extend else ():
            if choice.at_limit:
                announce(f"K={choice.k} is the largest tried, so going on to K={min(last, halves.largest_k)}")
                choice = choose(halves, sorted({*plan.ks, *range(1, min(last, halves.largest_k) + 1)}))
        ensemble = self._completed(ensemble, choice)
        replication, n_splits = replicate(halves, ensemble)
        choice = choice.counting(replication)
        if n_splits > len(halves.splits(choice.table["k"].tolist())):
            choice.notes.append(f"Replication rests on {n_splits} splits, as fewer left many topics in doubt.")
        if path:
            with ensemble_file.create(path, "choice") as file:
                write_choice(file, choice)
                write_frame(file, "replication", replication)
        return choice, replication, ensemble

    def clear(self) -> None:
        if self.folder:
            shutil.rmtree(self.folder.work / "fits", ignore_errors=True)

    def _halves(self, plan: Plan, threads: int, weighting: Weighting | None) -> HalfFits:
        subject, independent = plan.design.subject, plan.design.independent
        return HalfFits(
            self.counts, self.options, subject=subject, independent=independent, threads=threads, weighting=weighting
        )

    def _choice_checkpoint(self, plan: Plan) -> Path | None:
        design = plan.design.subject, plan.design.independent
        return self._checkpoint("choice", plan.ks, plan.may_extend, *design, self.counts.samples)

    def _completed(self, ensemble: Ensemble, choice: Choice) -> Ensemble:
        missing = sorted({choice.k, *choice.table["k"].tolist()} - set(ensemble))
        return Ensemble([*ensemble.values(), *self.ensemble(missing).values()]) if missing else ensemble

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


def _fit_halves(halves: HalfFits, ks: list[int]) -> HalfFits:
    halves.splits(ks)
    halves.heldout(ks)
    return halves
