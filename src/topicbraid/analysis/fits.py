"""The fits of one run: reuse those that were saved, and save the others."""

import warnings
from dataclasses import dataclass
from typing import Any

from .._errors import TopicbraidWarning, examples, warn
from ..counts import Counts
from ..diagnostics.choice import Choice, choose_k
from ..fitting import sweep
from ..model import Ensemble, TopicModel
from .progress import announce
from .request import digest
from .resuming import SavedFits


@dataclass
class Fits:
    counts: Counts
    options: dict[str, Any]  # those of `sweep` that change its result, but for rng
    resources: dict[str, Any]  # those that do not
    saved: SavedFits | None = None

    def key(self, rng: int) -> str:
        return digest(self.counts.fingerprint, self.counts.layer, self.options, int(rng))

    def ensemble(self, ks: list[int], rng: int) -> Ensemble:
        models = self.saved.find(self.key(rng), ks, self.counts) if self.saved else {}
        if models:
            announce(f"Reusing the saved fits of K={', '.join(map(str, models))}", len(models), len(ks))

        def keep(model: TopicModel) -> None:
            if self.saved:
                self.saved.add(self.key(rng), model)
            models[model.k] = model
            announce(f"Fitted K={model.k}", len(models), len(ks))

        if missing := [k for k in ks if k not in models]:
            # A saved fit raises no warning, so `warn_about` speaks for the saved and the new alike.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".*(have no counts|had not converged)", TopicbraidWarning)
                sweep(self.counts, missing, rng=rng, on_fit=keep, **self.options, **self.resources)
        return Ensemble(models.values())

    def choice(self, ks: list[int], rng: int, subject: str | None) -> Choice:
        options = {name: value for name, value in self.options.items() if name != "restarts"}

        def choose() -> Choice:
            return choose_k(self.counts, ks, subject=subject, rng=rng, **options, **self.resources)

        subjects = None if subject is None else self.counts.samples[subject]
        return self.saved.choice(digest(self.key(rng), ks, subjects), choose) if self.saved else choose()


def warn_about(ensemble: Ensemble) -> None:
    if dropped := next(iter(ensemble.values())).dropped_samples:
        warn(f"{len(dropped):,} sample(s) have no counts and were left out: {examples(dropped)}.")
    if capped := [str(k) for k, model in ensemble.items() if not model.converged]:
        warn(f"The fit did not converge at K={', '.join(capped)}. Raise max_passes (--max-passes).")
