"""The distribution of each topic's memberships."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from ..diagnostics.prevalence import prevalence
from . import canvas
from .canvas import INK, MUTED, RULE, SMALL, write
from .styling import Names, Source, setting, styled_model

BINS = 50


def memberships(
    source: Source,
    *,
    k: int | str | None = None,
    threshold: float | None = None,
    names: Names = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a histogram of each topic's memberships, with the threshold and the prevalence that it gives.

    Parameters
    ----------
    source : Analysis, Alignment, Ensemble or TopicModel
    k : int or str, optional
        The model's K or name. By default, the K that an analysis examined.
    threshold : float, optional
        A sample counts towards prevalence if its membership is above this. By default the analysis's, or else 0.1.
    names : dict, optional
        Display names by topic.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    styled = styled_model(source, k, names)
    threshold = setting(source, "threshold", threshold)
    threshold = 0.1 if threshold is None else threshold
    table, values = prevalence(styled.model, threshold=threshold), styled.model.memberships.to_numpy()
    counts = np.array([np.bincount(np.minimum(v * BINS, BINS - 1).astype(int), minlength=BINS) for v in values.T])
    # Most samples hold almost none of a topic, so on a linear scale only the first bar would show.
    heights = 0.85 * np.sqrt(counts / counts.max())
    x = np.linspace(0, 1, BINS + 1).repeat(2)
    bases = np.arange(1, len(counts) + 1)
    outlines = [np.c_[x, base - np.pad(row.repeat(2), 1)] for base, row in zip(bases, heights, strict=True)]
    with canvas.one_panel(ax, 4.2, len(bases) * np.clip(3.6 / len(bases), 0.3, 0.7)) as ax:
        ax.set(xlim=(0, 1), ylim=(len(bases), 0))
        canvas.hide_axis(ax, "left")
        ax.hlines(bases, 0, 1, colors=RULE, linewidths=0.5, zorder=0)
        ax.add_collection(PolyCollection(outlines, facecolors=styled.colours, linewidths=0), autolim=False)
        ax.axvline(threshold, color=INK, linewidth=0.8, linestyle=(0, (3, 2)))
        write(ax, threshold, 0, f"threshold {threshold:g}", ax.transData, (0, 0.09), size=SMALL, ha="center")
        write(ax, 1, 0, f"Above it, of {len(values):,} samples", ax.transData, (0.1, 0.25 if threshold > 0.8 else 0.09))
        for base, label, row in zip(bases, styled.labels("\n"), table.itertuples(), strict=True):
            write(ax, 0, base - 0.4, label, ax.transData, (-0.08, 0), ha="right")
            above = f"{row.n_above:,}  ({row.prevalence:.1%})"
            write(ax, 1, base - 0.4, above, ax.transData, (0.1, 0), color=MUTED)
        ax.set_xlabel("Membership", size=canvas.SIZE, color=INK)
        canvas.caption(ax, f"Height: number of samples, on a square-root scale up to {counts.max():,}.", 0.45)
    return ax
