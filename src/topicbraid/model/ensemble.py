"""Models fitted to the same counts, one for each K."""

from collections.abc import Iterable, Iterator, Mapping

import pandas as pd

from .._errors import InputError
from .fit_record import Run
from .notebook import html_summary
from .topic_model import TopicModel


class Ensemble(Mapping[int, TopicModel]):
    """A mapping from K, in rising order, to the best model with that many topics."""

    def __init__(self, models: Iterable[TopicModel]) -> None:
        ordered = sorted(models, key=lambda model: model.k)
        self._models = {model.k: model for model in ordered}
        if len(self._models) < len(ordered):
            raise InputError("An ensemble has one model for each K. To align several of one K, pass a list or a dict.")

    def __getitem__(self, k: int) -> TopicModel:
        if k not in self._models:
            raise KeyError(f"K={k!r} was not fitted. This ensemble has K={self.ks}.")
        return self._models[k]

    def __iter__(self) -> Iterator[int]:
        return iter(self._models)

    def __len__(self) -> int:
        return len(self._models)

    @property
    def ks(self) -> list[int]:
        return list(self._models)

    def runs(self, k: int) -> list[Run]:
        """Every restart's topics and objective."""
        record = self[k].record
        return list(record.runs) if record else []

    def __repr__(self) -> str:
        return f"Ensemble(K={self.ks})"

    def _repr_html_(self) -> str:
        rows = [
            (k, model.objective, model.converged, len(self.runs(k)), model.shares.min()) for k, model in self.items()
        ]
        return html_summary(
            self, pd.DataFrame(rows, columns=["k", "objective", "converged", "restarts", "lowest_share"])
        )
