"""Run serial, GIL-free work in our own threads, in a fixed order, and stop promptly on Ctrl-C."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from numbers import Integral
from typing import TypeVar

from threadpoolctl import threadpool_limits

from ._errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

_worker = threading.local()


def thread_count(threads: int | None) -> int:
    """The number asked for, or else the cores that this process may use."""
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not isinstance(threads, Integral) or threads < 1:
        raise InputError(f"threads must be a whole number of at least 1, not {threads!r}.")
    return int(threads)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Limit BLAS to one thread. Its idle threads busy-wait, and would take the cores from our own."""
    with threadpool_limits(1, "blas"):
        yield


def stop_if_cancelled() -> None:
    """Long loops call this, so that a worker ends soon after its caller has given up."""
    if any(event.is_set() for event in getattr(_worker, "stops", ())):
        raise CancelledError


def map_threads(function: Callable[[Item], Result], items: Iterable[Item], threads: int | None) -> Iterator[Result]:
    """Yield ``function(item)`` in the order of ``items``, holding only a few results at a time."""
    workers = thread_count(threads)
    if workers == 1:
        yield from map(function, items)
        return
    stop = threading.Event()
    stops = (*getattr(_worker, "stops", ()), stop)
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(workers, initializer=setattr, initargs=(_worker, "stops", stops))
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
