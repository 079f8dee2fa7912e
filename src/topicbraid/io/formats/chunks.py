"""Read long HDF5 arrays in several threads. The HDF5 library runs one call at a time, unpacking included."""

import os
import zlib
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from h5py.h5z import FILTER_DEFLATE, FILTER_SHUFFLE

from ..._parallel import map_threads

BYTES_A_TASK = 2**22
_CHUNKS_A_CALL = 512  # with their gaps, within the 1,024 buffers that preadv takes
_SMALL_GAP = 2**16  # bytes between chunks, where HDF5 keeps its index
_KNOWN_FILTERS = [[FILTER_DEFLATE], [FILTER_SHUFFLE, FILTER_DEFLATE]] + [[]] * hasattr(os, "preadv")  # not on Windows


@dataclass
class Chunks:
    """A one-dimensional array, plain or deflated, read straight from its places in the file."""

    path: Path
    dtype: np.dtype
    size: int
    filters: list[int]
    chunk_bytes: int  # once unpacked
    places: np.ndarray  # each chunk's first byte in the file, and its size there

    @classmethod
    def of(cls, array: Any, path: Path) -> "Chunks | None":
        """None for an array that is small or stored in any other way."""
        if not isinstance(array, h5py.Dataset) or array.nbytes < BYTES_A_TASK or array.ndim != 1:
            return None
        settings = array.id.get_create_plist()
        filters = [settings.get_filter(at)[0] for at in range(settings.get_nfilters())]
        if filters not in _KNOWN_FILTERS or array.id.get_type() != h5py.h5t.py_create(array.dtype):
            return None
        with path.open("rb") as file:
            if file.read(4) != b"\x89HDF":  # the file is itself gzipped, or its addresses count from a later byte
                return None
        chunk_bytes = array.chunks[0] * array.dtype.itemsize if array.chunks else BYTES_A_TASK
        places = _chunk_places(array) if array.chunks else _contiguous_places(array)
        if places is None or not (filters or (places[:, 1] == chunk_bytes).all()):
            return None
        return cls(path, array.dtype, array.size, filters, chunk_bytes, places)

    def read(self) -> np.ndarray:
        values = np.empty(self.size, self.dtype)
        fill, task_bytes = (self._inflate, BYTES_A_TASK) if self.filters else (self._copy, 4 * BYTES_A_TASK)
        step = np.clip(task_bytes // self.chunk_bytes, 1, _CHUNKS_A_CALL)
        gaps = _gaps(self.places)
        firsts = np.union1d(np.arange(0, len(self.places), step), np.flatnonzero((gaps < 0) | (gaps > _SMALL_GAP)) + 1)

        def fill_run(run: tuple[int, int]) -> None:
            first, stop = run
            target = values.view(np.uint8)[first * self.chunk_bytes : stop * self.chunk_bytes]
            with self.path.open("rb") as file:
                fill(file, self.places[first:stop], target)

        list(map_threads(fill_run, pairwise([*firsts, len(self.places)]), None))
        return values

    def _copy(self, file: Any, places: np.ndarray, target: np.ndarray) -> None:
        """All in one call, as after each a thread must wait for the interpreter, which labels keep busy."""
        gaps = _gaps(places)
        before_gaps = np.flatnonzero(gaps)
        first, *others = np.split(target, (before_gaps + 1) * self.chunk_bytes)
        buffers: list[Any] = [first]
        for gap, part in zip(gaps[before_gaps], others, strict=True):
            buffers += [bytearray(gap), part]
        if os.preadv(file.fileno(), buffers, places[0, 0]) != len(target) + gaps.sum():
            raise OSError("a chunk of its matrix is cut short")

    def _inflate(self, file: Any, places: np.ndarray, target: np.ndarray) -> None:
        n_planes = self.dtype.itemsize if FILTER_SHUFFLE in self.filters else 1  # all first bytes, all second, ...
        for at, (start, size) in enumerate(places.tolist()):
            file.seek(start)
            inflater = zlib.decompressobj()
            inflated = inflater.decompress(file.read(size), self.chunk_bytes + 1)
            if not inflater.eof or len(inflated) != self.chunk_bytes:  # at its end, the checksum was right
                raise OSError("a chunk of its matrix is cut short")
            part = target[at * self.chunk_bytes : (at + 1) * self.chunk_bytes].reshape(-1, n_planes)
            for byte, plane in enumerate(np.frombuffer(inflated, np.uint8).reshape(n_planes, -1)):
                part[:, byte] = plane[: len(part)]


def _gaps(places: np.ndarray) -> np.ndarray:
    return np.diff(places[:, 0]) - places[:-1, 1]


def _chunk_places(array: h5py.Dataset) -> np.ndarray | None:
    """None unless every chunk is stored, in order, with every filter applied."""
    found: list[int] = []
    array.id.chunk_iter(
        lambda chunk: found.extend((chunk.byte_offset, chunk.size, chunk.filter_mask, *chunk.chunk_offset))
    )
    table = np.array(found, np.int64).reshape(-1, 4)
    complete = np.array_equal(table[:, 3], np.arange(0, array.size, array.chunks[0]))
    return table[:, :2] if complete and not table[:, 2].any() else None


def _contiguous_places(array: h5py.Dataset) -> np.ndarray | None:
    """None if the values were never written, or lie in another file."""
    if (first := array.id.get_offset()) is None:
        return None
    return np.array([(first + at, BYTES_A_TASK) for at in range(0, array.nbytes, BYTES_A_TASK)])
