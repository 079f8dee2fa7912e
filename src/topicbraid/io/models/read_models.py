"""Read other tools' models: find their files, pair memberships with topics, and name the models."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ..._errors import InputError, examples
from ...counts.record import plural
from ...labels import n_shared_words
from ...model import TopicModel, topic_ids
from ...model.conversion import normalise, prepare, proportional, unlabelled
from ...storage.ensemble_file import ENSEMBLE_FILE, load
from ..files import PathLike, existing, kind_of
from .model_tables import match_numbered_topics, read_model_table

logger = logging.getLogger(__name__)

MOST_LISTED = 100  # files that a note names

# The word in a file's name that says what it holds, with its spellings. Earlier ones come first in a tie.
_WORDS = {
    "usages": "usages?",
    "tpm": "gene_spectra_tpm",
    "spectra": "spectra",
    "memberships": "memberships?|gammas?|thetas?|doc(?:ument)?s?[_. -]?topics?",
    "beta": "betas?|phi|topics?[_. -]?(?:words?|terms?)",
    "loadings": "loadings?",
    "factors": "factors?",
    "terms": "terms",
    "L": "(?-i:[LW])",
    "F": "(?-i:[FH])",
    "topics": "topics",
}
_MEMBERSHIPS = ("memberships", "usages", "loadings", "L", "")
_TOPICS = ("tpm", "spectra", "beta", "factors", "F", "terms", "topics")  # cNMF's TPM spectra cover every gene
# Files that ADMIXTURE, fastStructure and cNMF write beside their models.
_COMPANIONS = re.compile(
    r"\.(?:P|meanP|var[PQ]|Q_se|Q_bias|bed|bim|fam|log|png|pdf|npz)(?:\.gz)?$|^cnmf_tmp$|^README"
    r"|gene_spectra_score|starcat_spectra|overdispersed_genes"
)
_SUFFIX = re.compile(
    r"(?:\.consensus)?(?:\.(?:csv|tsv|txt|tab|xlsx|rds|RData|rda|h5|Q|meanQ))?(?:\.gz)?$", re.IGNORECASE
)


class FoundModels(dict[Any, TopicModel]):
    """Models by name, with the files that were used and those that were skipped."""

    def __init__(self, models: dict[Any, TopicModel], used: list[Path], skipped: list[Path]) -> None:
        super().__init__(models)
        self.used, self.skipped = used, skipped

    @property
    def notes(self) -> list[str]:
        """Sentences that name the files, without the folders that they share."""
        root = _common_folder(self.used + self.skipped)

        def listed(files: list[Path]) -> str:
            names = [file.relative_to(root).as_posix() for file in files]
            more = f", and {len(names) - MOST_LISTED:,} more" if len(names) > MOST_LISTED else ""
            return ", ".join(names[:MOST_LISTED]) + more

        notes = [f"Read {plural(len(self), 'model')} from {plural(len(self.used), 'file')}: {listed(self.used)}."]
        if self.skipped:
            notes.append(
                f"Skipped {plural(len(self.skipped), 'file')}, not named as a model's memberships or topics: "
                f"{listed(self.skipped)}. To use a table of memberships, name the file and not its folder."
            )
        return notes


def read_models(paths: PathLike | Iterable[PathLike]) -> FoundModels:
    """Read the models that fastTopics, topicmodels, alto, cNMF, ADMIXTURE, fastStructure or topicbraid saved.

    Two tables are one model where their names differ only in the word for what they hold: ``k5_gamma.csv`` and
    ``k5_beta.csv``, and likewise memberships and topics, L and F, W and H, loadings and factors, or usages and
    spectra. Any other table holds memberships alone. An ``.rds`` file may hold a whole fit, or a list of fits.

    Parameters
    ----------
    paths : path, or list of paths
        Files or folders.

    Returns
    -------
    dict of name to TopicModel
        In order of K, for `align`. The names are the Ks or, where a K repeats, the parts of the files' names that
        differ. Its ``used`` and ``skipped`` list the files, and its ``notes`` say the same in words.
    """
    given = paths if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]
    places = [existing(path).absolute() for path in given]
    files = list(dict.fromkeys(file for place in places for file in _model_files(place)))
    if not files:
        raise InputError("No models were found. Name their tables of memberships, or a folder that holds them.")
    groups = [_read_group(name, group) for name, group in _groups(files).items()]
    names, models = zip(
        *sorted((pair for found, _ in groups for pair in found), key=lambda pair: pair[1].k), strict=True
    )
    if len(set(names)) < len(names):
        raise InputError("Some of these models have the same name. Give each file, and each fit in a list, its own.")
    ks = [model.k for model in models]
    keys: Sequence[Any] = ks if len(set(ks)) == len(ks) else _shortened(names)
    used = dict.fromkeys(file for _, sources in groups for file in sources)
    skipped = dict.fromkeys(file for place in places for file in _all_files(place) if file not in used)
    found = FoundModels(dict(zip(keys, models, strict=True)), list(used), list(skipped))
    logger.info("%s", " ".join(found.notes))
    return found


def _all_files(path: Path) -> list[Path]:
    """Those that are not hidden, with numbers in their natural order: run2 before run10."""
    if not path.is_dir():
        return [path]
    files = sorted(path.rglob("*"), key=lambda file: re.sub(r"\d+", lambda number: number[0].zfill(12), str(file)))
    return [
        file for file in files if file.is_file() and not any(p.startswith(".") for p in file.relative_to(path).parts)
    ]


def _model_files(path: Path) -> list[Path]:
    """In a folder: the files whose names say what they hold or, where none does, all those at its top."""
    if _COMPANIONS.search(path.name):
        return []
    if not path.is_dir():
        return [path]
    if (path / ENSEMBLE_FILE).is_file():
        return [path / ENSEMBLE_FILE]
    if (path / "edges.tsv").is_file() and (path / "models").is_dir():  # the output of an earlier alignment
        return _model_files(path / "models")
    files = [file for file in _all_files(path) if not any(map(_COMPANIONS.search, file.relative_to(path).parts))]
    return [file for file in files if _readings(file)[0][0]] or [file for file in files if file.parent == path]


def _common_folder(files: list[Path]) -> Path:
    return Path(os.path.commonpath([file.parent for file in files]))


def _shortened(names: Sequence[str]) -> list[str]:
    """Drop the words with which all names start or end. A number keeps the word before it, as in run_2."""
    words = [re.split(r"(?=[_. -])", name) for name in names]  # each with the separator before it
    fewest = min(map(len, words))
    start = min(n_shared_words(words), fewest - 1)
    end = min(n_shared_words([own[::-1] for own in words]), fewest - 1 - start)
    while start and not all(own[start][1:2].isalpha() for own in words):
        start -= 1
    short = ["".join(own[start : len(own) - end]).lstrip("_. -") for own in words]
    return short if len(set(short) - {""}) == len(names) else list(names)


def _groups(files: list[Path]) -> dict[str, dict[str, Path]]:
    """For each model's name, its files by what they hold."""
    root = _common_folder(files)
    rests = Counter((file.parent, rest) for file in files for _, rest in _readings(file))
    groups: dict[str, dict[str, Path]] = {}
    for file in files:
        # In beta_cells_L.csv, the word that counts is the one that sets it apart from beta_cells_F.csv.
        word, rest = max(_readings(file), key=lambda reading: rests[file.parent, reading[1]] > 1)
        name = "_".join(filter(None, [*file.parent.relative_to(root).parts, rest])) or "model"
        if (other := groups.setdefault(name, {}).setdefault(word, file)) != file:
            raise InputError(f"{other.name} and {file.name} seem to hold the same table. Name only one of them.")
    return groups


def _readings(file: Path) -> list[tuple[str, str]]:
    """Each word that may say what the file holds, with the rest of its name. The word is "" where there is none."""
    stem = _SUFFIX.sub("", file.name, count=1)
    if "Q" in file.name[len(stem) :].upper():
        return [("memberships", stem)]
    return [
        (word, (stem[: found.start()].rstrip("_.- ") + stem[found.end() :]).strip("_.- "))
        for word, spellings in _WORDS.items()
        for found in re.finditer(f"(?<![a-z])(?:{spellings})(?![a-z])", stem, re.IGNORECASE)
    ] or [("", stem)]


def _read_group(name: str, files: dict[str, Path]) -> tuple[list[tuple[str, TopicModel]], list[Path]]:
    """The named models of files that belong together, and which of the files they came from."""
    first = next(iter(files.values()))
    if len(files) == 1 and kind_of(first) == "hdf5":
        return [(f"{name}_k{k}", model) for k, model in load(first).items()], [first]
    if len(files) == 1 and kind_of(first) == "rds":
        from .r_fits import read_r_fits

        if fits := read_r_fits(name, first):
            return [(own, _model(word, first.name, gamma, beta)) for own, word, gamma, beta in fits], [first]
    if files.keys() == {"topics", "terms"}:  # topicmodels' posterior() calls the memberships "topics"
        files = {"memberships": files["topics"], "terms": files["terms"]}
    words = [word for word in _MEMBERSHIPS if word in files]
    if len(words) != 1:
        raise InputError(
            f"Of {examples(file.name for file in files.values())}, {len(words)} hold memberships, by their names. Name "
            "a model's two tables alike but for one word, such as k5_memberships.csv and k5_topics.csv."
        )
    paths = [files[words[0]], *[files[word] for word in _TOPICS if word in files][:1]]
    model = _model(words[0], " with ".join(path.name for path in paths), *map(read_model_table, paths))
    return [(name, model)], paths


def _model(word: str, source: str, memberships: pd.DataFrame, topics: pd.DataFrame | None = None) -> TopicModel:
    try:
        gamma, beta = prepare(memberships, None if topics is None else match_numbered_topics(memberships, topics))
        if unlabelled(memberships.columns) and gamma.columns.tolist() == list(map(str, memberships.columns)):
            names = topic_ids(gamma.shape[1])
            gamma, beta = gamma.set_axis(names, axis=1), None if beta is None else beta.set_axis(names)
        if word == "usages":  # cNMF fits its spectra to usages that sum to 1
            return TopicModel(*normalise(gamma, beta))
        if word in ("loadings", "L") and beta is not None and not proportional(gamma):
            logger.info("%s is a factorisation, so it was scaled to a topic model.", source)
            return TopicModel.from_factors(gamma, beta)
        return TopicModel(gamma, beta)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
