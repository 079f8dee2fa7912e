"""The distribution of each topic's memberships."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from .._errors import InputError, examples
from ..diagnostics._arguments import Columns
from . import canvas
from .canvas import INK, MUTED, RULE, SMALL, shown, widest, write
from .grouping import crossed_levels
from .periods import grouping_columns
from .styling import Names, Source, styled_model, threshold_of
from .ticks import mark_x

BINS = 50
MOST_GROUPS = 24
STEP = 1.22  # from one group's 0 to the next one's


def memberships(
    source: Source,
    *,
    k: int | str | None = None,
    by: Columns = None,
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
    by : str or Series, or a list of them, optional
        Gives a column of histograms for each value or combination.
    threshold : float, optional
        A sample counts towards prevalence if its membership is above this. By default the analysis's, or else 0.1.
    names : dict, optional
        Display names by topic.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    styled, threshold = styled_model(source, k, names), threshold_of(source, threshold)
    values, grouping = styled.model.memberships.to_numpy(), grouping_columns(source, styled.model.samples, by)
    groups, titles = crossed_levels(grouping, len(values))
    if len(titles) > MOST_GROUPS:
        found = examples(column.name for column in grouping)
        raise InputError(f"by: {found} gives {len(titles):,} groups, and at most {MOST_GROUPS} fit. Use plot.groups.")
    sizes, n_bins = np.bincount(groups), BINS // 2 if grouping else BINS
    bins = (groups * n_bins + np.minimum(own * n_bins, n_bins - 1).astype(int) for own in values.T)
    counts = np.array([np.bincount(own, minlength=len(sizes) * n_bins).reshape(-1, n_bins) for own in bins])
    above = np.array([np.bincount(groups, own > threshold) for own in values.T])
    fractions = counts / sizes[:, None]
    # Most samples hold almost none of a topic, so on a linear scale only the first bar would show.
    heights = 0.85 * np.sqrt(fractions / fractions.max())
    x, lefts = np.linspace(0, 1, n_bins + 1).repeat(2), STEP * np.arange(len(sizes))
    bases = np.arange(1, len(counts) + 1)
    outlines = [
        np.c_[left + x, base - np.pad(row.repeat(2), 1)]
        for base, rows in zip(bases, heights, strict=True)
        for left, row in zip(lefts, rows, strict=True)
    ]
    room = canvas.PAGE - widest(styled.stacked_labels()) - 0.1
    width = np.clip(room, 0.7 * len(sizes), 2 * len(sizes)) if grouping else np.clip(room - 1.7, 2.5, 4.2)
    lane = np.clip(3.6 / len(bases), max(0.3, canvas.tallest(styled.stacked_labels())), 0.7)
    with canvas.one_panel(ax, width, len(bases) * lane) as ax:
        ax.set(xlim=(0, lefts[-1] + 1), ylim=(len(bases), 0))
        canvas.hide_axis(ax, "left")
        starts = np.tile(lefts, len(bases))
        ax.hlines(bases.repeat(len(lefts)), starts, starts + 1, colors=RULE, linewidths=0.5, zorder=0)
        colours = np.repeat(styled.colours, len(lefts))
        ax.add_collection(PolyCollection(outlines, facecolors=colours, linewidths=0), autolim=False)
        ax.vlines(lefts + threshold, 0, len(bases), colors=INK, linewidths=0.8, linestyles=canvas.DASHED)
        for base, label in zip(bases, styled.stacked_labels(), strict=True):
            write(ax, 0, base - 0.4, label, ax.transData, (-0.08, 0), ha="right")
        if grouping:
            ax.spines["bottom"].set_visible(False)
            mark_x(ax, {left + end: str(end) for left in lefts for end in (0, 1)}, "Membership")
            texts = [f"{title}\n({size:,})".replace(", ", ",\n") for title, size in zip(titles, sizes, strict=True)]
            canvas.label_columns(ax, lefts + 0.5, texts, above=True)
            for (topic, group), n in np.ndenumerate(above):
                percent = f"{n / sizes[group]:.0%}"
                write(ax, STEP * group + 0.6, topic + 0.4, percent, ax.transData, size=SMALL, color=MUTED, ha="center")
            text = f"Samples by {' and '.join(shown(column.name) for column in grouping)}. Height: fraction of the "
            text += f"group, on a square-root scale. Percentages: its samples above {threshold:g}, the dashed line."
        else:
            mark_x(ax, 5, "Membership")
            _write_prevalence(ax, above[:, 0], len(values), threshold)
            text = f"Height: number of samples, on a square-root scale up to {counts.max():,}."
        canvas.caption(ax, text, 0.45)
    return ax


def _write_prevalence(ax: Axes, above: np.ndarray, n_samples: int, threshold: float) -> None:
    write(ax, threshold, 0, f"threshold {threshold:g}", ax.transData, (0, 0.09), size=SMALL, ha="center")
    write(ax, 1, 0, f"Above it, of {n_samples:,} samples", ax.transData, (0.1, 0.25 if threshold > 0.8 else 0.09))
    for topic, n in enumerate(above):
        write(ax, 1, topic + 0.6, f"{n:,.0f}  ({n / n_samples:.1%})", ax.transData, (0.1, 0), color=MUTED)
