"""A finished analysis, in memory and in its folder."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from .._errors import InputError, examples, warn
from ..model.notebook import html_summary
from ..results import Results
from ..storage import ensemble_file
from ..storage.switching import is_switching
from . import output_files
from .folder import OutputFolder, input_keys
from .manifest import MANIFEST_FILE, Manifest
from .names import Names, topic_names
from .results_file import RESULTS_FILE, read_results

_IN_MANIFEST = ("method", "k", "settings", "about", "notes", "warnings", "names")
_OPTIONAL = ("cautions",)  # format 1 lacks them


@dataclass(eq=False, repr=False, kw_only=True)
class Analysis(Results):
    """All that `analyze` found: see `Results` for the attributes. Make one with `analyze` or `Analysis.open`."""

    identity: str  # a digest of the data and the settings
    fit_key: str = ""  # a digest of those that a fit depends on
    inputs: list[str] = field(default_factory=list)  # the keys of the files read, which `write` never replaces
    is_named: bool = False  # if not, `write` keeps the names that the folder has for the same topics

    def name_topics(self, names: Names) -> None:
        """Set the names that are shown beside the topics' IDs, in place of any earlier ones.

        Parameters
        ----------
        names : dict of topic to name, or path
            Such as ``{"k5_t1": "B cells"}``, or a table with those two columns.
        """
        topics = self.alignment.topics["topic"]
        found = topic_names(names, topics)
        if found != self.names and (shared := set(topics[topics.duplicated()]) & set(found)):  # only in format 1
            raise InputError(f"Several models here have a topic {examples(shared)}. Align them again, for unique IDs.")
        self.names = found
        self.inputs, self.is_named = [*self.inputs, *input_keys(names)], True

    def write(self, folder: str | os.PathLike[str] | OutputFolder, *, overwrite: bool = False) -> None:
        """Write the report, the tables, the figures and the models: all of them, or none.

        Parameters
        ----------
        folder : path
            Made if need be. Other files in it are left alone.
        overwrite : bool, default False
            Whether to replace different results, or files in the way that topicbraid did not write.
        """
        output = OutputFolder.at(folder, overwrite, self.inputs)
        with output.claimed(self.identity, []):
            self._publish(output, output_files.write_all)

    @classmethod
    def open(cls, folder: str | os.PathLike[str]) -> "Analysis":
        """Reopen what `write` or ``topicbraid run`` wrote. The counts are not needed.

        Parameters
        ----------
        folder : path
        """
        output = OutputFolder.at(folder)
        if is_switching(output.work):
            with output.locked():
                pass  # taking the lock completes the switch
        manifest = Manifest.read(output.path)
        if manifest is None or manifest.results.keys() - set(_OPTIONAL) != set(_IN_MANIFEST):
            raise InputError(
                f"{output.path} is not the folder of a finished run: its {MANIFEST_FILE} is absent or damaged. "
                "Name the folder that the run wrote or, if the run was stopped, start it again."
            )
        fitted = ensemble_file.ENSEMBLE_FILE in manifest.files
        ensemble = ensemble_file.load(output.path / ensemble_file.ENSEMBLE_FILE) if fitted else None
        for name in [RESULTS_FILE, ensemble_file.ENSEMBLE_FILE] if fitted else [RESULTS_FILE]:
            if not manifest.vouches_for(output.path, name):
                raise InputError(
                    f"{output.path / name} is absent, damaged or from another run. Restore it, or run again."
                )
        stored = manifest.results | read_results(output.path / RESULTS_FILE, ensemble)
        return cls(ensemble=ensemble, identity=manifest.identity, fit_key=manifest.fit_key, is_named=True, **stored)

    def _publish(self, output: OutputFolder, write: Callable[[Path, Results], None]) -> None:
        """Put the files that ``write`` makes into a claimed folder."""
        self.name_topics(self.names if self.names or self.is_named else self._earlier_names(output.path))
        results = {name: getattr(self, name) for name in (*_IN_MANIFEST, *_OPTIONAL)}
        with output.publishing(Manifest(self.identity, self.fit_key, results, {})) as staged:
            write(staged, self)

    def _earlier_names(self, folder: Path) -> dict[str, str]:
        """The names that the results in a folder give to topics that are unchanged in these."""
        earlier = Manifest.read(folder)
        if earlier is None or not (names := earlier.results.get("names")):
            return {}
        new = self._memberships_by_topic()
        kept = {topic: name for topic, name in names.items() if topic in new}
        if earlier.identity != self.identity and not (self.fit_key and earlier.fit_key == self.fit_key):
            old = {}
            with suppress(InputError):
                old = Analysis.open(folder)._memberships_by_topic()
            kept = {topic: name for topic, name in kept.items() if topic in old and old[topic].equals(new[topic])}
        if lost := ", ".join(f"{topic} ({name})" for topic, name in names.items() if topic not in kept):
            warn(f"These topics have changed or gone, so their names were dropped: {lost}.")
        return kept

    def _memberships_by_topic(self) -> dict[str, pd.Series]:
        return {topic: column for model in self.models.values() for topic, column in model.memberships.items()}

    def __repr__(self) -> str:
        suggestion = "" if self.choice is None else f", suggested K={self.choice.k}"
        examined = "" if self.ensemble is None else f", examined K={self.k}"
        return f"Analysis({self.about['n_samples']:,} samples, {len(self.models)} models{suggestion}{examined})"

    def _repr_html_(self) -> str:
        notes = (
            [f"Warning: {warning}" for warning in self.warnings]
            + self.cautions
            + (self.choice.notes if self.choice else [])
        )
        return html_summary(self, self.tables["by_k"], notes + self.notes)


def redraw(output: OutputFolder, names: Names | None = None) -> Analysis:
    """Write a finished run's tables, figures and report again, with new names if given."""
    analysis = Analysis.open(output.path)
    if names is not None:
        analysis.name_topics(names)
    output = OutputFolder.at(output, inputs=analysis.inputs)
    with output.claimed(analysis.identity, []):
        analysis._publish(output, output_files.write_views)
    return analysis
