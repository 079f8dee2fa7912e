"""The one decorator that holds our Numba settings."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Other fast-math flags would let the compiler assume that no value is ever infinite or NaN.
_OPTIONS = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}


class _OptionalCache(FunctionCache):
    """Numba's own cache raises an error on a damaged file or a full disk. This one compiles again instead."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        from filelock import FileLock

        # Two processes would give one file name to two signatures. The index, read first, may be damaged and read-only.
        with suppress(Exception), FileLock(Path(self.cache_path, "saving.lock"), timeout=2):
            super().save_overload(*arguments)


def kernel(function: Function) -> Function:
    """Compile on first call, and cache on disk unless nowhere is writable or TOPICBRAID_NO_CACHE is set."""
    compiled = numba.njit(no_cfunc_wrapper=True, **_OPTIONS)(function)
    if not os.environ.get("TOPICBRAID_NO_CACHE") and not numba.config.DISABLE_JIT:
        with suppress(RuntimeError):  # no folder is writable
            compiled._cache = _OptionalCache(function)  # as Numba's enable_caching() does
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A piece of a kernel, which only kernels call."""
    # It allocates nothing, so reference counting would only slow it; wrappers for Python would only slow compiling.
    pieces = {"forceinline": True, "_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(**pieces, **_OPTIONS)(function))
