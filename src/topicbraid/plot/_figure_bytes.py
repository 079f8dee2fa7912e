"""Figures as files, with text that can be searched and edited, and the same bytes on every run."""

from io import BytesIO
from threading import Lock
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from .._errors import InputError
from .canvas import DPI
from .glyphs import without_glyph_warnings

MOST_PIXELS_A_SIDE = 8000
FORMATS: dict[str, dict[str, Any]] = {
    "svg": {"metadata": dict.fromkeys(["Creator", "Date", "Format", "Type"])},
    "pdf": {"metadata": {"CreationDate": None}},
    "png": {"pil_kwargs": {"compress_level": 2}},
}
# savefig has no arguments for these. They are global, so they are set around each save, under a lock.
_SETTINGS: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "topicbraid",
    "svg.image_inline": True,
    "pdf.fonttype": 42,
    "savefig.bbox": None,
    "text.hinting": "no_hinting",  # hinting is slow, and gains nothing at this resolution
}
_saving = Lock()


def figure_bytes(figure: Figure, format: str) -> bytes:
    """The contents of a figure's file.

    Parameters
    ----------
    figure : Figure
        For a plot that returns axes, pass their ``figure``.
    format : {"svg", "pdf", "png"}
        SVG and PDF keep text as text. PNG has 200 dots an inch.
    """
    if format not in FORMATS:
        raise InputError(f"format must be 'svg', 'pdf' or 'png', not {format!r}.")
    buffer = BytesIO()
    dpi = min(DPI, MOST_PIXELS_A_SIDE / max(figure.get_size_inches()))
    with _saving, rc_context(_SETTINGS), without_glyph_warnings():
        figure.savefig(buffer, format=format, dpi=dpi, **FORMATS[format])
    return buffer.getvalue()
