"""A run's figures as files, drawn by two processes where a command has started a second."""

from collections.abc import Iterator
from typing import NamedTuple

from .._second_process import shared_map
from ..results import Results

# Named here, so that a second process can start to draw before the first has imported matplotlib.
FIGURES = (
    *("alignment", "replication", "choice", "topics", "ranked_weights", "markers", "structure"),
    *("groups", "groups_2", "groups_3", "effects", "timeseries", "transitions", "embedding", "memberships"),
    *("prevalence_curve", "predictive_check", "check_distributions", "checks_by_k"),
)


class _Drawn(NamedTuple):
    files: dict[str, bytes]  # by file name
    missing_glyphs: set[str]


def figure_files(results: Results) -> Iterator[tuple[str, bytes]]:
    """The name and contents of each SVG and PNG file. A second process starts on them before this is iterated."""
    return _files(shared_map(_draw, results, FIGURES))


def _files(figures: Iterator[_Drawn]) -> Iterator[tuple[str, bytes]]:
    from .fonts import warn_of_glyphs

    missing: set[str] = set()
    for drawn in figures:
        yield from drawn.files.items()
        missing |= drawn.missing_glyphs
    warn_of_glyphs(missing)


def _draw(results: Results, name: str) -> _Drawn:
    from ._figure_bytes import figure_bytes
    from ._standard_figures import standard_figure
    from .fonts import missing_glyphs

    figure = standard_figure(results, name)
    files = {f"{name}.{kind}": figure_bytes(figure, kind) for kind in ("svg", "png")} if figure else {}
    return _Drawn(files, missing_glyphs([figure] if figure else []))
