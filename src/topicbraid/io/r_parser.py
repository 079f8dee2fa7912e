"""Parse a file that R saved: rdata's parser, extended to the objects that Bioconductor and Seurat make."""

import codecs
import struct
import warnings
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
from rdata.parser import RObject, RObjectInfo, RObjectType
from rdata.parser._ascii import ParserASCII
from rdata.parser._parser import Parser
from rdata.parser._xdr import ParserXDR

from .._errors import InputError
from .files import Damaged, check_unpacked, open_bytes

# Type codes and flags, from serialize.c in R's source.
_ONE_TEXT, _TEXT, _WEAK_REFERENCE, _RAW = 9, 16, 23, 24
_HAS_ATTRIBUTES, _LATIN1, _UTF8 = 1 << 9, 1 << 14, 1 << 15
_BYTE_CODE = (2, 6, 21, 239, 240, 243, 244)  # pairlists, calls, code, and references to repeated calls
# Types that rdata lacks, and others that are stored in the same way. All are parts of functions.
_STAND_INS = {239: 240, 248: 249, 250: 253, 252: 253}
_INTEGER = struct.Struct(">i")


def parse_r(path: Path) -> Any:
    """The object of an .rds file, or the objects of an .RData file as a pairlist."""
    with open_bytes(path) as stream, warnings.catch_warnings(action="ignore"):  # about parts of functions
        if (start := stream.readline(5)).startswith(b"RD"):
            start = stream.readline(2)
        parser = _Binary(stream, path) if start == b"X\n" else _Text(stream.read())
        try:
            value = parser.parse_all().object
        except RecursionError:
            raise InputError(f"{path.name} nests objects too deeply. In R, saveRDS() the counts alone.") from None
        if stream.read(1):  # this also makes gzip verify its checksum
            raise Damaged("more follows the end of its object")
        return value


class _Extended(Parser):
    """Adds the types on which rdata fails, and keeps a vector of text as one array, not as an object for each text."""

    encoding = "utf-8"
    unread: int | None = None

    def parse_extra_info(self, versions: Any) -> Any:
        extra = super().parse_extra_info(versions)
        with suppress(LookupError, ValueError):  # under a plain ASCII locale, R passes UTF-8 through
            self.encoding = codecs.lookup(extra.encoding or "ascii").name.replace("ascii", "utf-8")
        return extra

    def parse_int(self) -> int:
        number, self.unread = self.next_int() if self.unread is None else self.unread, None
        return number

    def parse_R_object(self, references: Any = None, repeats: Any = None, info_int: int | None = None) -> Any:
        if info_int in _BYTE_CODE:  # these have no flags beyond the type, which has been read
            return super().parse_R_object(references, repeats, _STAND_INS.get(info_int, info_int))
        references, flags = [] if references is None else references, self.next_int()
        kind = flags & 0xFF
        if kind not in (_TEXT, _RAW, _WEAK_REFERENCE):
            self.unread = _STAND_INS.get(kind, flags)
            return super().parse_R_object(references)  # a function inside byte code has repeats of its own
        found = RObject(RObjectInfo(RObjectType(kind), False, False, False, 0, 0), None, None)
        if kind == _TEXT:
            found.value = np.array([self.next_text() for _ in range(self.next_int())], dtype=object)
        elif kind == _RAW:
            self.skip_raw(self.next_int())
        else:
            references.append(found)
        if flags & _HAS_ATTRIBUTES:
            found.attributes = self.parse_R_object(references)
        return found

    def next_text(self) -> str | None:
        flags, length = self.next_int(), self.next_int()
        if flags & 0xFF != _ONE_TEXT or length < -1:
            raise Damaged("a vector of text holds something else")
        encoding = "cp1252" if flags & _LATIN1 else "utf-8" if flags & _UTF8 else self.encoding
        return None if length == -1 else self.parse_string(length).decode(encoding, "backslashreplace")


class _Binary(_Extended, ParserXDR):
    """Reads from a stream, so that the file's bytes are not held in memory beside its values."""

    def __init__(self, stream: IO[bytes], path: Path) -> None:
        super().__init__(memoryview(b""), expand_altrep=False, altrep_constructor_dict={})
        self.file: Any = stream
        self.name, self.size = path.name, path.stat().st_size

    def next_int(self) -> int:
        try:
            return _INTEGER.unpack(self.file.read(4))[0]
        except struct.error:
            raise Damaged("it ends inside an object") from None

    def skip_raw(self, length: int) -> None:
        self._parse_array_values(np.uint8, length)

    def _parse_array_values(self, dtype: Any, length: int) -> np.ndarray:
        if length < 0:
            raise Damaged("a vector's length is negative, or past the limit of 2,147,483,647")
        check_unpacked(self.name, length * np.dtype(dtype).itemsize, self.size)
        values = np.empty(length, dtype)
        if self.file.readinto(values.view(np.uint8)) != values.nbytes:
            raise Damaged("it ends inside a vector")
        return values.byteswap(inplace=True) if np.little_endian else values


class _Text(_Extended, ParserASCII):
    """For ``ascii = TRUE``."""

    def __init__(self, data: bytes) -> None:
        super().__init__(memoryview(data), expand_altrep=False, altrep_constructor_dict={})

    def next_int(self) -> int:
        return int(self._parse_array_values(np.int32, 1)[0])

    def skip_raw(self, length: int) -> None:
        for _ in range(length):
            self.file.readline()
