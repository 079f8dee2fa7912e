"""A run's figures as files, drawn by two processes where a command has started a second."""

import warnings
from collections.abc import Iterator
from typing import NamedTuple

from .._second_process import shared_map
from ..results import Results
from ._figure_bytes import figure_bytes
from ._standard_figures import applicable_plots, standard_figure
from .fonts import missing_glyphs, warn_of_glyphs


class _Drawn(NamedTuple):
    files: dict[str, bytes]  # by file name
    missing_glyphs: set[str]
    warnings: list[Warning | str]


def figure_files(results: Results) -> Iterator[tuple[str, bytes]]:
    """The name and contents of each SVG and PNG file. A second process starts on them before this is iterated."""
    return _files(shared_map(_draw, results, list(applicable_plots(results))))


def _files(figures: Iterator[_Drawn]) -> Iterator[tuple[str, bytes]]:
    missing: set[str] = set()
    for drawn in figures:
        yield from drawn.files.items()
        missing |= drawn.missing_glyphs
        for warning in drawn.warnings:
            warnings.warn(warning, stacklevel=1)
    warn_of_glyphs(missing)


def _draw(results: Results, name: str) -> _Drawn:
    with warnings.catch_warnings(record=True, action="always") as caught:
        figure = standard_figure(results, name)
        files = {f"{name}.{kind}": figure_bytes(figure, kind) for kind in ("svg", "png")} if figure else {}
    return _Drawn(files, missing_glyphs([figure] if figure else []), [each.message for each in caught or []])
