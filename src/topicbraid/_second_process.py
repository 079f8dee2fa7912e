"""Share work that holds the GIL, such as drawing figures, with one more process.

multiprocessing would not do: forking is unsafe beside threads, and its spawned workers outlive a killed parent. This
one ends when its pipe closes. If it fails or is slow to start, the first process does the work.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib import import_module
from typing import IO, Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_pipes: ContextVar[tuple[IO[bytes], IO[bytes]] | None] = ContextVar("second_process", default=None)


@contextmanager
def second_process(module: str) -> Iterator[None]:
    """Start a process for one later call of `shared_map`. Meanwhile it imports the module that it will need."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, module],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=environment,
    )
    assert process.stdin is not None and process.stdout is not None
    token = _pipes.set((process.stdin, process.stdout))
    try:
        yield
    finally:
        _pipes.reset(token)
        with suppress(OSError), process:
            process.kill()


def shared_map(function: Callable[[Any, Item], Result], common: Any, items: Sequence[Item]) -> Iterator[Result]:
    """``function(common, item)`` for each item, in order.

    The second process, if there is one, starts at once from the last item. This one works from the first when iterated.
    """
    waiting = deque(range(len(items)))
    answers: list[Future[Result]] = [Future() for _ in items]

    def feed(requests: IO[bytes], replies: IO[bytes]) -> None:
        at = None
        try:
            _send((function, common), requests)
            pickle.load(replies)  # it is ready
            while True:
                at = waiting.pop()
                _send(items[at], requests)
                answers[at].set_result(pickle.load(replies))
        except Exception as error:  # nothing is left, or the process has gone
            if at is not None and not answers[at].done():
                answers[at].set_exception(error)

    def results() -> Iterator[Result]:
        for at, item in enumerate(items):
            with suppress(IndexError):
                answers[waiting.popleft()].cancel()
            is_answered = not answers[at].cancelled() and answers[at].exception() is None
            yield answers[at].result() if is_answered else function(common, item)

    if pipes := _pipes.get():
        _pipes.set(None)
        threading.Thread(target=feed, args=pipes, daemon=True).start()
    return results()


def _send(value: object, pipe: IO[bytes]) -> None:
    pickle.dump(value, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _serve(module: str) -> None:
    requests, replies = sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr
    gc.disable()
    import_module(module)
    function, common = pickle.load(requests)
    _send(None, replies)
    while True:
        _send(function(common, pickle.load(requests)), replies)


if __name__ == "__main__":
    _serve(sys.argv[1])
