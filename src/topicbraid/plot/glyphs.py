"""The widths of characters, and one warning for those that the font lacks in place of matplotlib's many."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache

from matplotlib import rcParams
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from .._errors import examples, warn


@contextmanager
def without_glyph_warnings() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support", UserWarning)
        yield


@lru_cache(maxsize=1024)
def advance(character: str) -> float:
    """A character's width in ems. Summing these is much quicker than laying out each text."""
    font, measure = FontProperties(size=100), text_to_path.get_text_width_height_descent
    with without_glyph_warnings():
        return (measure(f"|{character}|", font, False)[0] - measure("||", font, False)[0]) / 100


def warn_of_missing_glyphs(figures: Iterable[Figure]) -> None:
    texts: list[Text] = []
    for ax in (ax for figure in figures for ax in figure.axes):
        texts += [*ax.texts, *(legend.get_texts() if (legend := ax.get_legend()) else ())]
        texts += ax.get_xticklabels() if ax.xaxis.get_visible() else []
    unusual = {character for text in texts for character in text.get_text() if not character.isascii()}
    fonts = [get_font(findfont(FontProperties(family=[family]))) for family in rcParams["font.family"]]
    if missing := sorted(one for one in unusual if not any(font.get_char_index(ord(one)) for font in fonts)):
        warn(
            f"The figures' font lacks {len(missing):,} of their characters ({examples(missing)}), so PNG and PDF files "
            "show boxes for them. SVG and the report do not. Set matplotlib's font.family to a font that has them."
        )
