import os
import time
from pathlib import Path

import pytest

from topicbraid._second_process import second_process, shared_map

WORK = """
import os, warnings

def process_of(parent, item):
    if item == "fatal" and os.getpid() != parent[0]:
        parent[1].touch()
        os._exit(1)
    if os.getpid() != parent[0]:
        parent[1].touch()
    if item == "plain":
        warnings.warn("from the last item")
    return item, os.getpid()
"""


@pytest.mark.parametrize("last", ["plain", "fatal"])
def test_work_is_shared_and_comes_back_in_order_even_if_the_process_dies(tmp_path, monkeypatch, recwarn, last):
    Path(tmp_path, "shared_work.py").write_text(WORK)
    monkeypatch.syspath_prepend(tmp_path)
    from shared_work import process_of

    items, began = [*"abcdef", last], tmp_path / "began"
    with second_process("shared_work"):
        answers = shared_map(process_of, (os.getpid(), began), items)
        for _ in range(3000):
            if began.exists():
                break
            time.sleep(0.01)
        found, processes = zip(*answers, strict=True)
    assert began.exists() and list(found) == items
    assert (processes[-1] == os.getpid()) == (last == "fatal")
    assert [str(each.message) for each in recwarn] == ["from the last item"] * (last == "plain")
