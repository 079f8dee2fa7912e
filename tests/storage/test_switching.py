import itertools
import os
import signal
import subprocess
import sys

import pytest

from topicbraid.storage import switching

OLD = {"report.html": b"old report", "models/k2.tsv": b"old 2", "models/k3.tsv": b"old 3"}
NEW = {"report.html": b"new report", "models/k2.tsv": b"new 2", "figures/a.svg": b"new figure"}
FOREIGN = {"notes.txt": b"mine", "models/mine.txt": b"also mine"}

# Kills itself just before its nth change to the disk.
PROGRAM = f"""
import os, signal, sys
from pathlib import Path
from topicbraid.storage import switching

work, left = Path(sys.argv[1]), int(sys.argv[2])

def count(event, arguments):
    global left
    if event in ("os.rename", "os.symlink", "os.link", "os.remove", "os.mkdir", "os.rmdir"):
        left -= 1
        if left == -1:
            os.kill(os.getpid(), signal.SIGKILL)

with switching.staging(work) as staged:
    for name, content in {NEW!r}.items():
        (staged / name).parent.mkdir(exist_ok=True)
        (staged / name).write_bytes(content)
    sys.addaudithook(count)
    switching.switch(work, ["models/k3.tsv"])
"""


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


@pytest.mark.skipif(os.name != "posix", reason="needs signals and links")
def test_a_kill_before_any_step_leaves_all_the_old_files_or_all_the_new(tmp_path, contents):
    outcomes = []
    for step in itertools.count():
        folder = tmp_path / str(step)
        fill(folder, OLD | FOREIGN)
        arguments = [folder / ".topicbraid", step]
        status = subprocess.run([sys.executable, "-c", PROGRAM, *map(str, arguments)]).returncode
        outcomes.append([OLD | FOREIGN, NEW | FOREIGN].index(contents(folder)))

        switching.finish_switch(folder / ".topicbraid")
        assert contents(folder) == (NEW if step else OLD) | FOREIGN
        assert not any(path.is_symlink() for path in folder.rglob("*"))
        assert not list((folder / ".topicbraid").iterdir())
        if status == 0:
            break
        assert status == -signal.SIGKILL
    assert outcomes == sorted(outcomes) and outcomes.count(0) > 10 and outcomes.count(1) > 5


def test_without_links_old_and_new_files_are_never_side_by_side(tmp_path, monkeypatch, contents):
    fill(tmp_path, OLD)
    seen, replace = [], switching.Path.replace

    def refuse(*_):
        raise PermissionError

    def watch(source, target):
        replace(source, target)
        seen.append(contents(tmp_path))

    monkeypatch.setattr(switching.Path, "symlink_to", refuse)
    monkeypatch.setattr(switching.Path, "replace", watch)
    with switching.staging(tmp_path / ".topicbraid") as staged:
        fill(staged, NEW)
        switching.switch(tmp_path / ".topicbraid", ["models/k3.tsv"])
    assert seen[-1] == NEW and all(state.items() <= NEW.items() for state in seen)
