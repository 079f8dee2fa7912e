"""Share work that holds the GIL, such as drawing figures or fitting small tables, with one more process.

multiprocessing would not do: forking is unsafe beside threads, and its spawned workers outlive a killed parent. This
one ends when its pipe closes. If it fails or is slow to start, the first process does the work.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pkgutil import resolve_name
from queue import SimpleQueue
from typing import IO, Any, NamedTuple, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Job(NamedTuple):
    work: tuple[Callable[..., Any], Any]  # the function, and what all its calls have in common
    items: Sequence[Any]
    waiting: deque[int]  # the positions of the items that neither process has begun
    answers: list[Future[Any]]


_jobs: ContextVar[SimpleQueue[_Job | None] | None] = ContextVar("second_process", default=None)
_is_second = False


@contextmanager
def second_process(*preparations: str) -> Iterator[None]:
    """Start a process for `shared_map`. While it has no work, it imports each ``module`` and calls each
    ``module:function``.
    """
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", f"import {__name__} as own; own._serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=environment,
    )
    jobs: SimpleQueue[_Job | None] = SimpleQueue()
    threading.Thread(target=_feed, args=(jobs, deque(preparations), process.stdin, process.stdout), daemon=True).start()
    token = _jobs.set(jobs)
    try:
        yield
    finally:
        _jobs.reset(token)
        jobs.put(None)
        with suppress(OSError, ValueError), process:
            process.kill()


def has_second_process() -> bool:
    return _jobs.get() is not None


def own_threads(threads: int) -> int:
    """This process's part of the threads, while both are at work."""
    return 1 if _is_second else max(1, threads - has_second_process())


def shared_map(function: Callable[[Any, Item], Result], common: Any, items: Sequence[Item]) -> Iterator[Result]:
    """``function(common, item)`` for each item, in order, with its warnings.

    The second process, if there is one, starts at once from the last item. This one works from the first when iterated.
    """
    job = _Job((function, common), items, deque(range(len(items))), [Future() for _ in items])
    if (jobs := _jobs.get()) is not None:
        jobs.put(job)

    def results() -> Iterator[Result]:
        for item, answer in zip(items, job.answers, strict=True):
            with suppress(IndexError):
                job.answers[job.waiting.popleft()].cancel()
            if answer.cancelled() or answer.exception():
                yield function(common, item)
                continue
            result, caught = answer.result()
            for warning in caught:
                warnings.warn(warning, stacklevel=1)
            yield result

    return results()


def _feed(jobs: SimpleQueue[_Job | None], preparations: deque[str], requests: IO[bytes], replies: IO[bytes]) -> None:
    def ask(kind: str, value: object) -> Any:
        _send((kind, value), requests)
        return pickle.load(replies)

    answer: Future[Any] = Future()
    try:
        while True:
            while preparations and jobs.empty():
                ask("prepare", preparations.popleft())
            if (job := jobs.get()) is None:
                return
            if job.waiting:
                ask("work", job.work)
            while True:
                try:
                    answer = job.answers[at := job.waiting.pop()]
                except IndexError:  # nothing is left
                    break
                answer.set_result(ask("item", job.items[at]))
    except Exception as error:  # the process has gone
        if not answer.done():
            answer.set_exception(error)


def _send(value: object, pipe: IO[bytes]) -> None:
    pickle.dump(value, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _serve() -> None:
    global _is_second
    requests, replies, sys.stdout, _is_second = sys.stdin.buffer, sys.stdout.buffer, sys.stderr, True
    gc.disable()
    while True:
        (kind, value), reply = pickle.load(requests), None
        if kind == "work":
            function, common = value
        elif kind == "item":
            with warnings.catch_warnings(record=True, action="always") as caught:
                result = function(common, value)
            reply = result, [each.message for each in caught or []]
        elif callable(preparation := resolve_name(value)):
            preparation()
        _send(reply, replies)
