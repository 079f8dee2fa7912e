"""Bytes to text."""

import io
from collections.abc import Iterator
from pathlib import Path

import charset_normalizer

from .._errors import InputError
from ..limits import MAX_LINE_LENGTH
from .files import PathLike, existing, open_bytes, read_bytes

_SAMPLE_BYTES = 2**20
RUN_LENGTH = 2**17  # characters


def read_text(path: PathLike) -> str:
    """A whole text file, gzipped or not, with ``\\n`` for every kind of line end."""
    path = existing(path)
    data = read_bytes(path)
    return io.TextIOWrapper(io.BytesIO(data), _encoding(data, path)).read().removeprefix("\ufeff")


def read_runs(path: Path) -> Iterator[str]:
    """`read_text` in runs of whole lines, for files of any size."""
    with open_bytes(path) as stream:
        # The file may not fit in memory, so its first run of lines that is not plain ASCII stands for it.
        runs = iter(lambda: stream.read(_SAMPLE_BYTES) + stream.readline(MAX_LINE_LENGTH), b"")
        sample = max(runs, key=lambda run: not run.isascii(), default=b"")
    sample = sample.removesuffix(b"\n" * (len(sample) % 2))  # in UTF-16, that would be half a character
    with open_bytes(path) as stream, io.TextIOWrapper(stream, _encoding(sample, path)) as text:
        while run := text.read(RUN_LENGTH):
            run += text.readline(MAX_LINE_LENGTH)
            if len(run) - run.rfind("\n", 0, -1) > MAX_LINE_LENGTH:
                raise InputError(
                    f"{path.name} has a line past the limit of {MAX_LINE_LENGTH:,} characters. Save it as h5ad."
                )
            if "\0" * 32 in run:
                raise InputError(f"{path.name} is damaged: a stretch of it is blank bytes. Copy or export it again.")
            yield run.replace("\ufeff", "") or "\n"


def read_lines(path: Path) -> Iterator[str]:
    for run in read_runs(path):
        yield from run.removesuffix("\n").split("\n")


def _encoding(data: bytes, path: Path) -> str:
    # Tables are not prose: judged as such, a few accents in valid UTF-8 are often taken for another code page.
    # So offer three encodings, which must decode every byte, and next to nothing to judge the language by.
    match = charset_normalizer.from_bytes(
        data, steps=1, chunk_size=1, threshold=10, cp_isolation=["utf_8", "utf_16", "cp1252"]
    ).best()
    if match is None:
        raise InputError(f"{path.name} is not text, nor a format that topicbraid reads. Save it as CSV in UTF-8.")
    return match.encoding
