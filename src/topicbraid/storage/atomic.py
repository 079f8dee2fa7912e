"""Write a file so that it is either whole or absent, even where the disk fills."""

import errno
import io
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

NO_LOCKS = errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP  # from flock, on Lustre and some NFS mounts


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to. It takes the place of ``path`` only if the block finishes."""
    draft = path.with_name(f".{uuid.uuid4().hex[:12]}.part{path.suffix}")
    try:
        yield draft
        flush(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def flush(path: Path) -> None:
    """Wait until the file is on the disk, so that a power cut cannot leave its name without its contents."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def writing_hdf5(path: Path, mode: str, **options: Any) -> Iterator[h5py.File]:
    """Open for writing. HDF5 crashes the process when a write fails, so the error waits until it has closed."""
    with _QuietFile(path, "w+" if mode == "w" else "r+") as stream:
        try:
            with h5py.File(stream, mode, **options) as file:
                yield file
        finally:
            if stream.error:
                raise stream.error


class _QuietFile(io.FileIO):
    error: OSError | None = None

    def write(self, data: Any) -> int:
        left = memoryview(data)
        try:
            while left:
                left = left[super().write(left) :]
        except OSError as error:
            self.error = error
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = error
            return 0
