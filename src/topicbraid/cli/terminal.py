"""Progress, messages, errors and Ctrl-C, as a command's user sees them."""

import logging
import os
import signal
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, NoReturn

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from .._errors import InputError, TopicbraidWarning
from .._parallel import thread_count
from .._second_process import second_process
from .options import Messages

GRACE_SECONDS = 1.0  # for tidying up after Ctrl-C
DRAWING = "topicbraid.analysis.analysis", "topicbraid.plot._standard_figures"
ANALYSING = "topicbraid.analysis.warm_up:compile_kernels", "scipy.stats", *DRAWING


def plain_console(**options: Any) -> Console:
    """Labels and paths are the user's text, so nothing in them is read as markup or broken across lines."""
    return Console(markup=False, emoji=False, highlight=False, soft_wrap=True, **options)


class _Display(logging.Handler):
    """Shows the library's log: a progress bar on a terminal, and otherwise a line for each record."""

    def __init__(self, console: Console, quiet: bool) -> None:
        super().__init__()
        columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
        hidden = quiet or not console.is_interactive
        self.bar = Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=hidden)
        self.task = self.bar.add_task("Starting", total=None)

    def emit(self, record: logging.LogRecord) -> None:
        if self.bar.disable or not hasattr(record, "progress"):
            self.bar.console.print(record.getMessage(), style="dim")
            return
        done, total = record.progress
        self.bar.remove_task(self.task)
        self.task = self.bar.add_task(record.getMessage(), completed=done, total=total)


@contextmanager
def session(messages: Messages, threads: int | None = None, helped: Sequence[str] = ()) -> Iterator[None]:
    """Run a command's work. Bad input exits with 2, a failure of the system with 1, and Ctrl-C with 130.

    ``helped`` lists what a second process should prepare, where the command has work for one.
    """
    if threads is not None and threads > 0:
        os.environ["ZARR_THREADING__MAX_WORKERS"] = str(threads)  # Zarr decompresses in a pool of its own
    console, logger = plain_console(stderr=True), logging.getLogger("topicbraid")
    display, level = _Display(console, messages.quiet), logger.level

    def fail(message: str, status: int) -> NoReturn:
        console.print(f"Error: {message}", style="red")
        raise SystemExit(status)

    def show_warning(message: Warning | str, *_: object) -> None:
        console.print(f"Warning: {message}", style="yellow")

    def stop() -> NoReturn:
        display.bar.stop()
        console.print("Stopped. A run keeps its finished fits, and the same command goes on from them.")
        os._exit(130)  # an ordinary exit would wait for threads that are still compiling

    logger.setLevel(logging.DEBUG if messages.verbose else logging.WARNING if messages.quiet else logging.INFO)
    logger.addHandler(display)
    try:
        helper = second_process(*helped) if helped and thread_count(threads) > 1 else nullcontext()
        with _interruptible(stop), helper, warnings.catch_warnings(), display.bar:
            warnings.simplefilter("always", TopicbraidWarning)
            warnings.showwarning = show_warning  # type: ignore[assignment]
            yield
    except InputError as error:
        fail(str(error), 2)
    except OSError as error:
        fail(f"{error}. Earlier results are as they were. Once that is put right, run the same command again.", 1)
    except MemoryError:
        fail("There is not enough memory. Filter the counts, fit fewer Ks, or give an h5ad file with --backed.", 1)
    finally:
        logger.removeHandler(display)
        logger.setLevel(level)


@contextmanager
def _interruptible(stop: Callable[[], NoReturn]) -> Iterator[None]:
    """Ctrl-C unwinds as usual, but calls ``stop`` in time even where a library swallows it or a thread is busy."""

    def interrupt(*_: object) -> NoReturn:
        threading.Timer(GRACE_SECONDS, stop).start()
        raise KeyboardInterrupt

    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    except KeyboardInterrupt:
        stop()
    finally:
        signal.signal(signal.SIGINT, previous)
