"""run.json: what a folder's results are, and which files belong to them."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from .._errors import InputError
from ..storage.ensemble_file import FORMAT_VERSION, check_version

MANIFEST_FILE = "run.json"
_FORMAT = "topicbraid run"


@dataclass(frozen=True)
class Manifest:
    identity: str  # a digest of all that the results depend on
    fit_key: str  # a digest of all that a fit depends on, apart from its K
    results: dict[str, Any]  # the fields of Results that JSON can hold
    files: dict[str, str]  # each file's SHA-256

    def write(self, folder: Path) -> None:
        content = {"format": _FORMAT, "format_version": FORMAT_VERSION} | asdict(self)
        (folder / MANIFEST_FILE).write_text(json.dumps(content, indent=1) + "\n")

    @classmethod
    def read(cls, folder: Path) -> "Manifest | None":
        """None where the file is absent, damaged or another program's."""
        try:
            content = json.loads((folder / MANIFEST_FILE).read_bytes())
            if content["format"] != _FORMAT:
                return None
            check_version(content["format_version"], folder / MANIFEST_FILE)
            manifest = cls(content["identity"], content["fit_key"], dict(content["results"]), dict(content["files"]))
        except InputError:
            raise
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError, KeyError, TypeError):
            return None
        # Listed files may be deleted, so none may lie outside the folder.
        paths = map(PurePosixPath, manifest.files)
        return None if any(path.is_absolute() or ".." in path.parts for path in paths) else manifest

    def vouches_for(self, folder: Path, name: str) -> bool:
        """Whether the file is as the run wrote it."""
        return name in self.files and (folder / name).is_file() and self.files[name] == file_digest(folder / name)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
