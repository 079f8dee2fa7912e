"""Figures as files, with text that can be searched and edited, and the same bytes on every run."""

from io import BytesIO
from typing import Any

from matplotlib.figure import Figure

from .._errors import InputError
from .canvas import DPI
from .fonts import rendering

MOST_PIXELS_A_SIDE = 8000
FORMATS: dict[str, dict[str, Any]] = {
    "svg": {"metadata": dict.fromkeys(["Creator", "Date", "Format", "Type"])},
    "pdf": {"metadata": {"CreationDate": None}},
    "png": {"pil_kwargs": {"compress_level": 2}},
}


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
    with rendering():
        figure.savefig(buffer, format=format, dpi=dpi, **FORMATS[format])
    return buffer.getvalue()
