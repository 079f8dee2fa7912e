"""The error and the warning that users see."""

import inspect
import warnings
from collections.abc import Iterable
from itertools import islice

_OURS = __package__, "contextlib"  # contextlib wraps some of our public functions


class InputError(ValueError):
    """Bad input. The message names the cause, the place and the remedy."""


class TopicbraidWarning(UserWarning):
    """Something about the data or the fit that changes how to read a result."""


def warn(message: str) -> None:
    """Warn at the first line outside this package."""
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__name__", "").partition(".")[0] in _OURS:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, TopicbraidWarning, stacklevel=level)


def examples(labels: Iterable[object], n: int = 3) -> str:
    """Quote the first few labels for a message, cutting long ones such as DNA sequences."""
    texts = [str(label) for label in islice(labels, n + 1)]
    quoted = [repr(text if len(text) <= 40 else text[:37] + "...") for text in texts[:n]]
    return ", ".join([*quoted, "..."] if len(texts) > n else quoted) or "none"
