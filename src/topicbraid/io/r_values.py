"""Look inside R's objects, converting only the parts that are asked for."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from rdata.parser import RObjectType

from ..limits import MAX_SAMPLES
from .r_parser import parse_r


def read_r(path: Path) -> "RValue":
    return RValue(parse_r(path))


class RValue:
    """An R object. ``value["name"]`` is a slot or an attribute. One that is absent is NULL, which is false."""

    def __init__(self, parsed: Any = None) -> None:
        parsed = parsed and (parsed.referenced_object or parsed)
        self.type = "NILVALUE" if parsed is None else parsed.info.type.name
        self._parsed = parsed

    def __bool__(self) -> bool:
        return self.type not in ("NILVALUE", "NIL", "SYM")  # a slot that is NULL holds a symbol

    def __getitem__(self, name: str) -> "RValue":
        return self.attributes.get(name, RValue())

    @cached_property
    def attributes(self) -> dict[str, "RValue"]:
        return dict(
            _pairs(self._parsed.value[2] if self.type == "ALTREP" else self._parsed and self._parsed.attributes)
        )

    @property
    def kind(self) -> str:
        """Its class, as R would name it."""
        plain = (
            "matrix"
            if self["dim"]
            else {"VEC": "list", "LIST": "workspace", "CLO": "function"}.get(self.type, "vector")
        )
        return next(iter(self["class"].texts()), plain)

    def inherits(self, name: str) -> bool:
        return name in self["class"].texts() + self[".S3Class"].texts()

    @cached_property
    def content(self) -> Any:
        """An array for a vector, masked where whole numbers are NA; a list for a list; else None."""
        if self.type == "ALTREP":
            return _expanded(*self._parsed.value[:2])
        if self.type == "VEC":
            return list(map(RValue, self._parsed.value))
        return self._parsed.value if self.type in ("LGL", "INT", "REAL", "STR") else None

    def array(self) -> np.ndarray:
        """Its values, with NaN for an NA among numbers. Empty unless it is a vector."""
        values = self.content if isinstance(self.content, np.ndarray) else np.empty(0)
        return np.ma.filled(values.astype(float), np.nan) if np.ma.isMaskedArray(values) else values

    def texts(self) -> list[str]:
        return ["NA" if text is None else str(text) for text in self.array().tolist()]

    def elements(self) -> list["RValue"]:
        return self.content if isinstance(self.content, list) else []

    def items(self) -> dict[str, "RValue"]:
        """The parts of a list, workspace or environment, by name or else by number."""
        if self.type == "LIST":
            return dict(_pairs(self._parsed))
        if self.type == "ENV":
            buckets = self._parsed.value.hash_table.value or [self._parsed.value.frame]
            return {name: value for bucket in buckets for name, value in _pairs(bucket)}
        names = self["names"].texts()
        if len(set(names) - {""}) != len(self.elements()):
            names = [str(number) for number in range(1, len(self.elements()) + 1)]
        return dict(zip(names, self.elements(), strict=True))

    def item(self, name: str) -> "RValue":
        return self.items().get(name, RValue())


def _pairs(link: Any) -> list[tuple[str, RValue]]:
    """The entries of a pairlist, R's linked list."""
    pairs = []
    while link is not None and link.info.type is RObjectType.LIST:
        pairs.append((_symbol(link.tag), RValue(link.value[0])))
        link = link.value[1]
    return pairs


def _symbol(parsed: Any) -> str:
    symbol = parsed and (parsed.referenced_object or parsed)
    name = symbol.value.value if symbol and symbol.info.type is RObjectType.SYM else None
    return name.decode(errors="backslashreplace") if isinstance(name, bytes) else ""


def _expanded(info: Any, state: Any) -> Any:
    """The content of an ALTREP object, which R stores as a recipe."""
    recipe = _symbol(info.value[0]) if info.info.type is RObjectType.LIST else ""
    if recipe.startswith("compact_") and len(parts := RValue(state).array()) == 3 and 0 <= parts[0] <= MAX_SAMPLES:
        length, first, step = parts
        return (first + step * np.arange(length)).astype(int if recipe == "compact_intseq" else float)
    if state.info.type is RObjectType.LIST and recipe.startswith("wrap_"):
        return RValue(state.value[0]).content
    if state.info.type is RObjectType.LIST and recipe == "deferred_string":
        return np.array([_as_character(number) for number in RValue(state.value[0]).array().tolist()], dtype=object)
    return None


def _as_character(number: float) -> str | None:
    """As R writes a number: in 15 digits, and with an exponent only if that is shorter."""
    if number != number:
        return None
    if isinstance(number, int):
        return str(number)
    fixed = np.format_float_positional(number, 15, fractional=False, trim="-")
    return min(fixed, np.format_float_scientific(number, 14, trim="-"), key=len)
