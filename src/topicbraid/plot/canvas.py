"""Figures laid out in inches, with text that stays as typed. Matplotlib's layout engines are too slow for this."""

import math
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.transforms import Bbox, BboxTransformFrom, ScaledTranslation, Transform

from .fonts import advance, missing_glyphs, rendering, warn_of_glyphs

SIZE, SMALL = 8, 7  # points
LINE = 0.135  # inches that a line of text needs
INK, MUTED, RULE, WASH, ALERT = "#1a1a1a", "#595959", "#bdbdbd", "#f2f2f2", "#d55e00"
SECOND = "#8c8c8c"  # the second of two curves
DPI = 200
MARGIN = 0.1
PAGE = 6.9  # inches across, within the margins, that print at full size
LONGEST_TEXT = 60
AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}
DASHED = (0, (3, 2))

_use_pyplot = ContextVar("use_pyplot", default=True)


@contextmanager
def without_pyplot() -> Iterator[None]:
    """Make figures that pyplot does not know of: they open no window, and need no closing."""
    token = _use_pyplot.set(False)
    try:
        yield
    finally:
        _use_pyplot.reset(token)


@contextmanager
def sheet() -> Iterator[Figure]:
    """A new figure to put panels on, which is then resized to hold all that was drawn."""
    if _use_pyplot.get():
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=(1, 1), facecolor="white")
    else:
        figure = FigureCanvasAgg(Figure((1, 1), DPI, facecolor="white")).figure
    figure.set_layout_engine("none")
    yield figure
    with rendering():
        _reframe(figure, figure.get_tightbbox().padded(MARGIN))
    if _use_pyplot.get():
        warn_of_glyphs(missing_glyphs([figure]))


def add_heading(figure: Figure, text: str) -> None:
    width, height = figure.get_size_inches()
    _reframe(figure, Bbox.from_bounds(0, 0, width, height + 1.5 * LINE))
    figure.text(
        MARGIN / width, height / (height + 1.5 * LINE), text, size=SIZE, color=MUTED, style="italic", **AS_TYPED
    )


def _reframe(figure: Figure, frame: Bbox) -> None:
    """Make the figure this box of inches, leaving each panel its size."""
    for ax in figure.axes:
        place = ax.get_position(original=True).transformed(figure.transFigure - figure.dpi_scale_trans)
        ax.set_position(place.transformed(BboxTransformFrom(frame)))
    figure.set_size_inches(frame.width, frame.height)


def panel(figure: Figure, left: float, top: float, width: float, height: float) -> Axes:
    """Add axes to a sheet, in inches from its top left."""
    return _styled(figure.add_axes((left, -top - height, width, height)))


def lower(axes: Iterable[Axes], distance: float) -> None:
    """Move panels down a sheet by this many inches."""
    for ax in axes:
        ax.set_position(ax.get_position().translated(0, -distance))


def per_row(n: int, most: int) -> int:
    """How many of ``n`` panels to put in a row, so that the rows are as few and as even as can be."""
    return math.ceil(n / math.ceil(n / most))


@contextmanager
def one_panel(ax: Axes | None, width: float, height: float) -> Iterator[Axes]:
    """The caller's axes, or else new ones of this size on a sheet of their own."""
    if ax is not None:
        yield _styled(ax)
        return
    with sheet() as figure:
        yield panel(figure, 0, 0, width, height)


def _styled(ax: Axes) -> Axes:
    ax.set_facecolor("none")
    for side, spine in ax.spines.items():
        spine.set(visible=side in ("left", "bottom"), color=MUTED, linewidth=0.6)
    ax.tick_params(labelsize=SMALL, labelcolor=MUTED, color=MUTED, length=2.5, width=0.6, pad=2, grid_alpha=0)
    return ax


def hide_axis(ax: Axes, *sides: str) -> None:
    for side in sides:
        ax.spines[side].set_visible(False)
        (ax.xaxis if side == "bottom" else ax.yaxis).set_visible(False)


def inches(ax: Axes) -> tuple[float, float]:
    return ax.bbox.width / ax.figure.dpi, ax.bbox.height / ax.figure.dpi


def write(
    ax: Axes, x: float, y: float, text: str, on: Transform, offset: tuple[float, float] = (0, 0), **style: Any
) -> Text:
    """Write text at (x, y) in the coordinates ``on``, moved by ``offset`` inches."""
    style = {"size": SIZE, "color": INK, "va": "center", **AS_TYPED, **style}
    return ax.text(x, y, text, transform=on + ScaledTranslation(*offset, ax.figure.dpi_scale_trans), **style)


def caption(ax: Axes, text: str, below: float, width: float = 0, left: float = 0) -> None:
    """Say how to read a figure, starting ``below`` inches under the axes and ``left`` inches along them."""
    lines = wrapped(text, max(width, inches(ax)[0], 3), SMALL)
    write(ax, 0, 0, lines, ax.transAxes, (left, -below), size=SMALL, color=MUTED, va="top", linespacing=1.35)


def key(ax: Axes, handles: Sequence[Artist], labels: Sequence[str], **options: Any) -> Legend:
    """A legend, by default to the right of the axes."""
    place = {"loc": "upper left", "bbox_to_anchor": (1, 1), "borderaxespad": 0.0, "borderpad": 0.8}
    # The labels are set afterwards, because some releases of matplotlib drop those that begin with an underscore.
    legend = ax.legend(handles, ["?"] * len(handles), frameon=False, **{"fontsize": SIZE, **place, **options})
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, color=INK, **AS_TYPED)
    return legend


def topic_key(ax: Axes, handles: Sequence[Artist], labels: Sequence[str]) -> None:
    """A legend of topics, in as many columns as keep it about as tall as the axes."""
    columns = math.ceil(len(handles) / max(1, (inches(ax)[1] + 0.3) // 0.17))
    key(ax, handles, labels, ncols=columns, handlelength=1.4, handleheight=1)


def q_text(q: float) -> str:
    return "q < 0.0001" if q < 1e-4 else f"q = {q:.{3 if 0.049 < q < 0.05 else 2}g}"


def shown(value: object, longest: int = LONGEST_TEXT) -> str:
    """A user's value as one line of text, without the control characters that SVG cannot hold."""
    text = re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", " ", str(value))
    return text if len(text) <= longest else f"{text[: longest - 16]}…{text[-15:]}"


def wrapped(text: str, width: float, size: float = SIZE) -> str:
    """Break a text into lines of about this many inches."""
    letters = max(8, int(0.97 * len(text) * width / (widest([text], size) or 1)))
    # A word is broken only if it is far too long.
    return textwrap.fill(text, letters, break_long_words=widest(text.split(), size) > 1.2 * width)


def widest(texts: Iterable[str], size: float = SIZE) -> float:
    """The width of the longest line, in inches."""
    lines = [line for text in texts for line in text.splitlines()]
    return max((sum(map(advance, line)) for line in lines), default=0) * size / 72


def tallest(texts: Iterable[str]) -> float:
    """The height of the text with the most lines, in inches."""
    return LINE * max((text.count("\n") + 1 for text in texts), default=0)


def spaced(centres: Iterable[float], widths: Iterable[float]) -> list[int]:
    """Which labels to keep, from left to right, so that none overlap."""
    kept, edge = [], -float("inf")
    for place, (centre, width) in enumerate(zip(centres, widths, strict=True)):
        if centre - width / 2 >= edge - 1e-9:
            kept.append(place)
            edge = centre + width / 2
    return kept


def label_columns(
    ax: Axes, places: Iterable[float], texts: Sequence[str], above: bool = False, gap: float = 0, **style: Any
) -> float:
    """Label places along the x axis, ``gap`` inches off, turned if they would overlap. Give the inches they take."""
    style = {"size": SMALL, "ha": "center", "va": "bottom" if above else "top", **style}
    x, width = np.fromiter(places, float), inches(ax)[0]
    centres = x * width / np.ptp(ax.get_xlim())
    widths = [widest([text], style["size"]) + 0.05 for text in texts]
    level = len(spaced(centres, widths)) == len(texts) and max(widths, default=0) < width + 0.2
    lines = list(texts) if level else [text.replace("\n", " ") for text in texts]
    for at in spaced(centres, [0.11] * len(lines)):
        offset = (0, 0.05 + gap if above else -0.06 - gap)
        write(ax, x[at], int(above), lines[at], ax.get_xaxis_transform(), offset, rotation=0 if level else 90, **style)
    return 0.1 + (tallest(lines) if level else widest(lines, style["size"]))
