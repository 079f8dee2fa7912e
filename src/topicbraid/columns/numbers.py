"""Numbers as people write them, with either decimal mark and with or without thousands separators."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from .._errors import InputError

MISSING = re.compile(
    r"|nan?|n/a|<na>|null|none|n\.?[ad]\.?|[-–.?]+|#[a-z/0]+[!?]?|missing(?::.*)?|unknown"
    r"|not[ _](?:applicable|available|collected|provided|recorded)",
    re.IGNORECASE,
)
_FLAGS = re.IGNORECASE | re.ASCII
_PLAIN = re.compile(r"[+-]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[+-]?\d++)?|inf(?:inity)?)", _FLAGS)
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(?:[{mark} '’]\d{{3}})+(?:{re.escape(decimal)}\d+)?", re.ASCII)
    for mark, decimal in (",.", ".,")
}
_PLAIN_CHARACTERS = re.compile(r"[\d.e+-]*", _FLAGS)
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_ANY = re.compile(
    "|".join([_PLAIN.pattern.replace(r"\.", "[.,]"), *(form.pattern for form in _GROUPED.values())]), _FLAGS
)


def parse_numbers(texts: Sequence[str], doubtful: str = "") -> np.ndarray:
    """Read texts that follow one convention, giving NaN for those that are not numbers.

    Where all of them fit both conventions (``1.234``, ``1,234``), a point is a decimal mark and a comma is not,
    unless that mark is in ``doubtful``, which is then an error.
    """
    # Most tables are written by programs, and one number such as 0.5 shows that a point is a decimal mark.
    joined = "".join(texts)
    pointed = (text for text in texts if "." in text)
    if _PLAIN_CHARACTERS.fullmatch(joined) and ("." not in joined or not all(map(_EITHER.fullmatch, pointed))):
        with suppress(ValueError):
            return np.fromiter(map(float, texts), float, len(texts))
    texts = [_ascii(text) for text in texts]
    with_point = np.array([_parse(text, ".", ",") for text in texts], dtype=float)
    either = [found for text in texts if (found := _EITHER.fullmatch(text))]
    if not either and not np.isnan(with_point).any():
        return with_point
    with_comma = np.array([_parse(text, ",", ".") for text in texts], dtype=float)
    lead = int(np.isnan(with_comma).sum() - np.isnan(with_point).sum())
    if lead or not either:
        return with_point if lead >= 0 else with_comma
    example, mark = either[0][0], either[0][1]
    if any(re.fullmatch(r"[+-]?\d{4,}", text) for text in texts):  # thousands are not separated here
        return with_point if mark == "." else with_comma
    if mark in doubtful:
        raise InputError(
            f"{example!r} may mean {example.replace(mark, '')} or a number with three decimals. "
            "Save the table without thousands separators, and with commas between cells."
        )
    return with_point


def is_number(text: str) -> bool:
    """Whether the text is a number in either convention."""
    return bool(_ANY.fullmatch(_ascii(text)))


def _ascii(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text).replace("−", "-")


def _parse(text: str, decimal: str, thousands: str) -> float:
    if _GROUPED[thousands].fullmatch(text):
        text = re.sub(f"[{thousands} '’]", "", text)
    elif thousands in text:
        return np.nan
    text = text.replace(decimal, ".")
    return float(text) if _PLAIN.fullmatch(text) else np.nan
