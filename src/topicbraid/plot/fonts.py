"""How text is measured and rendered, and one warning for the characters that the font lacks."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from threading import Lock
from typing import Any

from matplotlib import rc_context, rcParams
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from .._errors import examples, warn

_SETTINGS: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "topicbraid",
    "svg.image_inline": True,
    "pdf.fonttype": 42,
    "savefig.bbox": None,
    "text.hinting": "no_hinting",  # hinting is slow, and gains nothing at this resolution
}
_lock = Lock()


@contextmanager
def _without_glyph_warnings() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support", UserWarning)
        yield


@contextmanager
def rendering() -> Iterator[None]:
    """The settings for measuring and for saving a figure. They are global, so one thread has them at a time."""
    with _lock, rc_context(_SETTINGS), _without_glyph_warnings():
        yield


@lru_cache(maxsize=1024)
def advance(character: str) -> float:
    """A character's width in ems. Summing these is much quicker than laying out each text."""
    font, measure = FontProperties(size=100), text_to_path.get_text_width_height_descent
    with _without_glyph_warnings():
        return (measure(f"|{character}|", font, False)[0] - measure("||", font, False)[0]) / 100


def missing_glyphs(figures: Iterable[Figure]) -> set[str]:
    texts: list[Text] = []
    for ax in (ax for figure in figures for ax in figure.axes):
        texts += [*ax.texts, *(legend.get_texts() if (legend := ax.get_legend()) else ())]
        texts += ax.get_xticklabels() if ax.xaxis.get_visible() else []
    unusual = {character for text in texts for character in text.get_text() if not character.isascii()}
    fonts = [get_font(findfont(FontProperties(family=[family]))) for family in rcParams["font.family"]]
    return {one for one in unusual if not any(font.get_char_index(ord(one)) for font in fonts)}


def warn_of_glyphs(characters: set[str]) -> None:
    if missing := sorted(characters):
        warn(
            f"The figures' font lacks {len(missing):,} of their characters ({examples(missing)}), so PNG and PDF files "
            "show boxes for them. SVG and the report do not. Set matplotlib's font.family to a font that has them."
        )
