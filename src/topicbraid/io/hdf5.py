"""Open HDF5 so that a damaged file fails and does not hang."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import h5py
import numpy as np

from .._errors import InputError
from .files import Damaged


@contextmanager
def open_hdf5(stream: IO[bytes], path: Path) -> Iterator[Any]:
    try:
        with h5py.File(_HeapChecked(stream), "r", rdcc_nbytes=0) as root:  # each chunk is read once: no cache
            yield root
    except (OSError, KeyError, RuntimeError, Damaged) as error:
        if re.search("plugin|filter .* not registered", str(error)):
            raise InputError(
                f"{path.name} is compressed with a filter that h5py lacks, such as Zstandard or Blosc. In Python, "
                "import hdf5plugin before reading it, or save it again with compression='gzip'."
            ) from error
        if _is_locked(path):  # a file looks damaged until its writer closes it
            raise InputError(
                f"{path.name} is open for writing in another program, such as a notebook. Close it there first."
            ) from error
        raise


def _is_locked(path: Path) -> bool:
    try:
        h5py.File(path, "r").close()
    except Exception as error:  # any other failure has been met already
        return isinstance(error, BlockingIOError)
    return False


class _HeapChecked(io.RawIOBase):
    """HDF5 keeps text in "global heaps". On an entry of size 0 the library hangs, and Ctrl-C cannot stop it."""

    def __init__(self, stream: Any) -> None:
        self.stream, self.size = stream, stream.seek(0, io.SEEK_END)

    def seek(self, offset: int, whence: int = 0) -> int:
        if offset > self.size:
            raise Damaged("an address lies past its end")
        return self.stream.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        start, view = self.stream.tell(), memoryview(buffer).cast("B")
        size = self.stream.readinto(view)
        if view[:8] == b"GCOL\1\0\0\0":
            self.stream.seek(start)
            _check_heap(self.stream.read(min(int.from_bytes(view[8:16], "little"), 2**30)))
            self.stream.seek(start + size)
        return size


def _check_heap(heap: bytes) -> None:
    """Walk the entries as the library will. Each has 8 bytes that start with its number, then its size in 8 more."""
    words = np.frombuffer(heap, "<u8", len(heap) // 8)
    is_free_space = words[:-1] & 0xFFFF == 0  # whose size includes those 16 bytes
    steps = np.where(is_free_space, words[1:] // 8, 2 + (words[1:] + 7) // 8).data
    at, end = 2, len(steps)
    while at < end:
        if not (step := steps[at]):
            raise Damaged("a heap of text has an entry of size 0")
        at += step
