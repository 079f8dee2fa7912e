"""The standard figures, made ready to stand side by side in one page."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from markupsafe import Markup

from .compression import smallest

MOST_CHARACTERS = 2_500_000  # in all the figures, to keep the file small enough to send
# The widths, in points, inside the margins of both A4 and US Letter.
PORTRAIT, LANDSCAPE = 527, 724

_REFERENCE = re.compile(r'(?: id="|href="#|url\(#)(?=[^<>]*>)')  # in a tag, and so never in a user's text


@dataclass(frozen=True)
class Drawing:
    svg: Markup
    width: float  # points

    @property
    def paper(self) -> str:
        """The page on which the figure prints at its own size. Shrunk, its text would be under 7 pt."""
        return "portrait" if self.width <= PORTRAIT else "landscape" if self.width <= LANDSCAPE else "too-wide"


def inline_figures(figures: Mapping[str, str]) -> dict[str, Drawing | None]:
    """Each figure, with IDs that no other has. None for one that there is no room for."""
    kept = smallest({name: len(svg) for name, svg in figures.items()}, MOST_CHARACTERS)
    return {name: _drawing(name, svg) if name in kept else None for name, svg in figures.items()}


def _drawing(name: str, svg: str) -> Drawing:
    element = _REFERENCE.sub(lambda found: f"{found[0]}{name}-", svg[svg.index("<svg") :])
    width = element.split('width="', 1)[1].split('"', 1)[0]
    return Drawing(Markup(element), float(width.removesuffix("pt")))
