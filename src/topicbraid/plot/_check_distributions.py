"""The distribution of a statistic over the samples, against that in the model's replicates."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._errors import InputError
from ..diagnostics.predictive_check import PredictiveCheck
from ..results import Results
from . import canvas
from .canvas import INK, shown, write
from .colours import PALETTE, REPLICATED
from .ticks import log_ticks, mark_x, mark_y

WIDTH, HEIGHT, ACROSS, DOWN = 1.8, 1.2, 0.5, 0.8  # inches


def check_distributions(source: PredictiveCheck | Results | pd.DataFrame) -> Figure:
    """Draw a histogram of each statistic that has a value for each sample, over that of its replicates.

    Parameters
    ----------
    source : PredictiveCheck, Analysis or DataFrame
        The result of `predictive_check`, an analysis with its default checks, or rows of either's distributions.

    Returns
    -------
    Figure
    """
    table = (
        source.tables.get("check_distributions")
        if isinstance(source, Results)
        else getattr(source, "distributions", source)
    )
    if not isinstance(table, pd.DataFrame) or table.empty or not {"check", "start", "stop", "observed"} <= set(table):
        raise InputError(
            "There are no distributions to draw. Pass the result of topicbraid.predictive_check for a statistic with a "
            "value for each sample, such as checks.set_fraction or checks.depth."
        )
    by_check = table.groupby("check", sort=False)
    per_row = canvas.per_row(len(by_check), 3)
    with canvas.sheet() as figure:
        for at, (check, bins) in enumerate(by_check):
            row, column = divmod(at, per_row)
            ax = canvas.panel(figure, column * (WIDTH + ACROSS), row * (HEIGHT + DOWN), WIDTH, HEIGHT)
            _draw_histograms(ax, bins)
            mark_y(ax, 3, "" if column else "Samples", integer=True)
            write(ax, 0, 1, canvas.wrapped(shown(check), WIDTH), ax.transAxes, (0, 0.06), va="bottom", weight="bold")
        text = "Black line: the observed samples. Blue: replicates drawn from the model, their mean and a band for 95%."
        canvas.caption(figure.axes[row * per_row], text, 0.45, per_row * (WIDTH + ACROSS) - ACROSS)
    return figure


def _draw_histograms(ax: Axes, bins: pd.DataFrame) -> None:
    x = bins[["start", "stop"]].to_numpy(float).ravel()
    logged = bins["scale"].iloc[0] == "log"
    x = np.log10(x) if logged else x
    observed, mean, low, high = bins[["observed", "replicated", "low", "high"]].to_numpy(float).repeat(2, axis=0).T
    ax.fill_between(x, low, high, color=REPLICATED, linewidth=0)
    ax.plot(x, mean, color=PALETTE[0], linewidth=0.7)
    ax.plot(x, observed, color=INK, linewidth=1)
    ax.set(xlim=(x[0], x[-1] if x[-1] > x[0] else x[0] + 1), ylim=(0, 1.05 * max(observed.max(), high.max())))
    mark_x(ax, log_ticks(x[0], x[-1], 3) if logged else 3, shown(bins["quantity"].iloc[0]))
