"""Open users' files as bytes, within the stated limits, and turn a reader's failure into a message."""

import bz2
import errno
import gzip
import io
import lzma
import os
import re
import traceback
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import IO, Any, Literal, TypeAlias

from .._errors import InputError
from ..limits import MAX_HELD_BYTES, MAX_PACKING_RATIO, MAX_UNPACKED_BYTES, RATIO_FREE_BYTES

PathLike: TypeAlias = str | os.PathLike[str]
Kind: TypeAlias = Literal["hdf5", "qza", "xlsx", "rds", "mtx", "json", "text"]

# Each key is a pattern for a file's first bytes.
_UNPACKERS: dict[bytes, Any] = {rb"\x1f\x8b": gzip.open, rb"BZh[1-9]1AY&SY": bz2.open, rb"\xfd7zXZ": lzma.open}
_KINDS: dict[bytes, Kind] = {
    rb"(?s:.{512})?\x89HDF": "hdf5",  # MuData puts 512 bytes of its own first
    rb"(RD[XA][23]\n)?(X\n\0\0\0|A\n[23]\n)": "rds",
    rb"(\xef\xbb\xbf)?%%MatrixMarket": "mtx",
    rb"(\xef\xbb\xbf)?\s*\{": "json",
}
_UNREADABLE = {
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Excel file. Save it as plain .xlsx or CSV",
    rb"PAR1[\0\x15]": "a Parquet file. Save it as CSV or h5ad",
    rb"ARROW1\0": "a Feather file. Save it as CSV or h5ad",
    rb"\x0b\x0e\x0a[\x0c\xc1\xcd]": "an R object saved by the qs package. In R, save it with saveRDS()",
    rb"\x28\xb5\x2f\xfd": "compressed with Zstandard. Decompress it, or in R use saveRDS() with its defaults",
    rb"\x80[\x04\x05]\x95": "a Python pickle, which is not safe to open. Save the table as CSV or h5ad",
    rb"\x93NUMPY": "a NumPy array, which has no labels. Save it as CSV or h5ad, or pass the array itself in Python",
    rb"MATLAB \d\.\d MAT-file": "a MATLAB file. Export the table as CSV",
    rb"%PDF-": "a PDF document. Export the table as CSV",
    rb"(?s:.{257})ustar[\0 ]": "a tar archive. Unpack it and name the folder or table inside",
}
# Modules that decode a file's bytes. They fail on a damaged file with errors of every type.
_DECODERS = re.compile(r"(gzip|bz2|lzma|zipfile|json|h5py|zarr|openpyxl|rdata|anndata\._io|scipy\.io)\b")


class Damaged(Exception):
    """What a reader found wrong with a file. `reading` turns it into a message."""


def existing(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Expected the path of a file, not this {type(path).__name__}.")
    found = Path(path).expanduser()
    with reading(found):
        if not os.fspath(path) or not found.exists():
            raise InputError(f"There is no file or folder {os.fspath(path)!r}. Check the path.")
    return found


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report what is wrong with the file as an InputError that names it. Our own faults pass through unchanged."""
    try:
        yield
    except InputError:
        raise
    except UnicodeDecodeError as error:
        raise InputError(f"{path.name} is damaged, or mixes text encodings. Save it again as UTF-8.") from error
    except MemoryError as error:
        raise InputError(f"{path.name} does not fit in memory. For h5ad or Zarr, pass backed=True.") from error
    except Exception as error:
        if isinstance(error, OSError) and error.errno not in (None, 0, errno.EINVAL):  # EINVAL: a seek out of range
            raise InputError(f"Cannot read {error.filename or path}: {error.strerror}. Check the path.") from error
        if not isinstance(error, Damaged) and not _raised_by_decoder(error):
            raise
        cause = str(error) if isinstance(error, Damaged) else f"{type(error).__name__}: {str(error)[:200]}"
        raise InputError(
            f"{path.name} is damaged, cut short, or not laid out as its format requires ({cause}). "
            "Copy or export it again."
        ) from error


def _raised_by_decoder(error: Exception) -> bool:
    """Whether the error arose inside a library that decodes files, with no code of ours in between."""
    modules = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)]
    return any(map(_DECODERS.match, takewhile(lambda name: not name.startswith("topicbraid."), reversed(modules))))


def check_unpacked(name: str, unpacked: int, packed: int, limit: int = MAX_UNPACKED_BYTES) -> None:
    if unpacked > min(limit, max(RATIO_FREE_BYTES, MAX_PACKING_RATIO * packed)):
        raise InputError(
            f"{name} unpacks to at least {unpacked:,} bytes from {packed:,}, past the limit of {limit:,} bytes or "
            f"{MAX_PACKING_RATIO} times the packed size. If it is sound, unpack it first or save it as sparse h5ad."
        )


class _SmallReads:
    """Limits read-ahead, so that the position in the compressed file gives the true compression ratio so far."""

    def __init__(self, packed: IO[bytes]) -> None:
        self.packed = packed

    def read(self, size: int) -> bytes:
        return self.packed.read(min(size, max(512, self.packed.tell() // 64)))


class _Metered(io.RawIOBase):
    """A decompressed stream that stops at the size limit."""

    def __init__(self, name: str, unpacked: IO[bytes], packed: IO[bytes], limit: int) -> None:
        self.name, self.unpacked, self.packed, self.limit = name, unpacked, packed, limit

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.unpacked.read(min(len(buffer), 2**20))
        buffer[: len(data)] = data
        check_unpacked(self.name, self.unpacked.tell(), self.packed.tell(), self.limit)
        return len(data)


@contextmanager
def open_bytes(path: Path, limit: int = MAX_UNPACKED_BYTES) -> Iterator[IO[bytes]]:
    """The file's bytes, unpacked if it is compressed, whatever its name."""
    with reading(path), path.open("rb") as stream:
        for magic, unpack in _UNPACKERS.items():
            if re.match(magic, stream.peek(10)):
                with unpack(_SmallReads(stream)) as unpacked:
                    yield io.BufferedReader(_Metered(path.name, unpacked, stream, limit), 2**18)
                return
        yield stream


def read_bytes(path: Path) -> bytes:
    with open_bytes(path, MAX_HELD_BYTES) as stream:
        return stream.read()


@contextmanager
def open_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    with reading(path), zipfile.ZipFile(path) as archive:
        check_unpacked(path.name, sum(part.file_size for part in archive.filelist), path.stat().st_size, MAX_HELD_BYTES)
        yield archive


def kind_of(path: Path) -> Kind:
    """The file's format, by content: names such as ``table.biom`` and ``counts.xls`` do not tell."""
    with open_bytes(path) as stream:
        start = stream.read(520)
    if start.startswith(b"PK\x03\x04"):
        with open_zip(path) as archive:
            names = archive.namelist()
        if "xl/workbook.xml" in names:
            return "xlsx"
        if any(name.endswith("/metadata.yaml") for name in names):
            return "qza"
        raise InputError(f"{path.name} is a zip archive, but not .xlsx or .qza. Unpack it and name the table inside.")
    for magic, what in _UNREADABLE.items():
        if re.match(magic, start):
            raise InputError(f"{path.name} is {what}.")
    return next((kind for magic, kind in _KINDS.items() if re.match(magic, start)), "text")


def read_artifact(path: Path, member: str, what: str) -> bytes:
    """One data file of a QIIME 2 artifact."""
    with open_zip(path) as archive:
        inside = {name.partition("/")[2]: name for name in archive.namelist() if not name.startswith("__MACOSX")}
        if "metadata.yaml" not in inside:
            raise InputError(f"{path.name} is a zip archive, but not .qza. Unpack it and name the table inside.")
        if not (declared := re.search(r"^type: *(.+)", archive.read(inside["metadata.yaml"]).decode(), re.MULTILINE)):
            raise Damaged("its metadata.yaml gives no type")
        found = declared[1].strip()
        if re.match(r"\W*FeatureTable\[(?!Frequency\b)", found):
            raise InputError(
                f"{path.name} is a QIIME 2 artifact of type {found}, which does not hold counts. "
                "Name the FeatureTable[Frequency] that it was made from."
            )
        if f"data/{member}" not in inside:
            raise InputError(f"{path.name} is a QIIME 2 artifact of type {found}, not {what}. Name that one instead.")
        return archive.read(inside[f"data/{member}"])
