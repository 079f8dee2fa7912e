"""One colour for a path, the same in every figure."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, LinearSegmentedColormap, Normalize

from ..alignment import Alignment
from ..diagnostics.directions import ALIKE
from . import canvas
from .ticks import round_ticks

# The first eight differ in hue, and none is yellow. Most of the first ten are Okabe and Ito's or Paul Tol's. The rest
# were picked one by one to lie farthest, in Oklab, from all the others, with normal vision and the three dichromacies.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#882255", "#d55e00", "#cc79a7", "#5a3c00", "#87d2a5", "#332288", "#56b4e9"),
    *("#78873c", "#8778e1", "#b43c00", "#00d2d2", "#5a0f5a", "#b4964b", "#004b3c", "#a55a87", "#69c35a", "#5a4b87"),
    *("#875a3c", "#5a96ff", "#96b487", "#963c5a", "#004ba5", "#8796c3", "#4b3c78", "#a5d24b", "#d2c3ff", "#a5e1d2"),
)
REPLICATED = "#9ecae1"  # counts drawn from the model
SCORE_MAP = "viridis"  # for coherence and refinement
FRACTION_MAP = LinearSegmentedColormap.from_list("fraction", ["#dedede", "#7fb4d4", "#2a5ea8", "#2d0b4e"])
RECURRING, NOT_RECURRING = "#08458a", "#b43c00"
STEPS = 1000  # in a colour scale


def path_colours(alignment: Alignment) -> dict[str, str]:
    """Give each path its colour.

    Paths take the palette in the order in which they start, so that the few topics of a small model get the colours
    that differ most. Colours repeat after 30 paths.

    Returns
    -------
    dict
        Path to hex colour, in the order of the last model's topics.
    """
    last = list(alignment.models.values())[-1].memberships.columns
    colours = dict(zip(dict.fromkeys([*alignment.topics["path"], *last]), cycle(PALETTE)))
    return {path: colours[path] for path in last}


def score_scale(score: str, topics: pd.DataFrame) -> ScalarMappable:
    """The colours for a table's column of coherence, refinement or replication. A topic without the score is grey."""
    shades: Colormap = colormaps[SCORE_MAP]
    if score == "replication":
        # The colour jumps at the bar for recurring, which is higher than usual where features are few.
        failed = topics[score][topics["recurs"].eq(False).fillna(False)]
        bar = min(np.nanmax([ALIKE, *failed + 1 / STEPS]), 0.999)
        stops = [(0, NOT_RECURRING), (bar, "#fdc692"), (bar, "#a9cfe8"), (1, RECURRING)]
        shades = LinearSegmentedColormap.from_list(score, stops, STEPS)
    most = float(np.fmax(1, topics[score].max())) if score == "refinement" else 1
    return ScalarMappable(Normalize(0, most), shades.with_extremes(bad=canvas.RULE))


def colour_scale(ax: Axes, scale: ScalarMappable, title: str, above: float = 0.3) -> None:
    """Draw a colour bar above the left end of the axes."""
    width, height = canvas.inches(ax)
    place = ax.inset_axes((0, 1 + above / height, 1.5 / width, 0.08 / height))
    bar = ax.figure.colorbar(scale, cax=place, orientation="horizontal", ticks=list(round_ticks(*scale.get_clim(), 5)))
    place.tick_params(labelsize=canvas.SMALL, labelcolor=canvas.MUTED, color=canvas.MUTED, length=2, pad=1)
    bar.set_label(title, size=canvas.SIZE, color=canvas.INK)
    place.xaxis.set_label_position("top")
    place.spines["outline"].set_visible(False)
