"""Replace a set of files in a folder together, leaving its other files alone.

A folder cannot be renamed over another, and renaming files one by one would show a mixture on the way. So each file
first becomes a link through one further link, ``current``, which leads to the old contents. One rename turns
``current`` to the new contents, and then the real files take the links' places. A switch that was cut short reads as
all old or all new, and `finish_switch` completes it.
"""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .atomic import flush


@contextmanager
def staging(work: Path) -> Iterator[Path]:
    """Yield an empty folder for the new files. ``work`` is a private folder inside the one that is to change."""
    try:
        (work / "staging/new").mkdir(parents=True)
        yield work / "staging/new"
    finally:
        shutil.rmtree(work / "staging", ignore_errors=True)


def switch(work: Path, remove: list[str]) -> None:
    """Put the staged files in place, and remove those named."""
    (work / "staging/remove.json").write_text(json.dumps(remove))
    for name in files_in(work / "staging"):
        flush(work / "staging" / name)
    try:
        (work / "staging").rename(work / "switching")
        # Where there are no links (FAT, most of Windows), the old files go before the first new one comes.
        with suppress(OSError):
            _show_through_links(work, remove)
    finally:
        finish_switch(work)


def is_switching(work: Path) -> bool:
    return (work / "switching/remove.json").exists()


def finish_switch(work: Path) -> None:
    """Complete a switch that has begun, and discard files that were staged for one that has not."""
    folder, switching = work.parent, work / "switching"
    if is_switching(work):
        waiting, current = files_in(switching / "new"), switching / "current"
        shown = current.is_symlink() and current.readlink() == Path("new")
        for name in json.loads((switching / "remove.json").read_text()) + ([] if shown else waiting):
            (folder / name).unlink(missing_ok=True)
        for name in waiting:
            (folder / name).parent.mkdir(exist_ok=True)
            (switching / "new" / name).replace(folder / name)
    for leftover in switching, work / "staging":
        shutil.rmtree(leftover, ignore_errors=True)


def files_in(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def _show_through_links(work: Path, remove: list[str]) -> None:
    folder, switching = work.parent, work / "switching"

    def link(path: Path, target: Path) -> None:
        (switching / "link").symlink_to(os.path.relpath(target, path.parent))
        (switching / "link").replace(path)

    link(switching / "current", switching / "old")
    for name in files_in(switching / "new") + remove:
        if (folder / name).exists():
            (switching / "old" / name).parent.mkdir(parents=True, exist_ok=True)
            (switching / "old" / name).hardlink_to(folder / name)
        (folder / name).parent.mkdir(exist_ok=True)
        link(folder / name, switching / "current" / name)
    link(switching / "current", switching / "new")
