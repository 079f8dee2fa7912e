"""How each topic's prevalence depends on the threshold."""

from matplotlib.axes import Axes

from ..diagnostics.prevalence import prevalence_curve as curve_table
from . import canvas
from .canvas import INK, SMALL, write
from .styling import Names, Source, styled_model, threshold_of
from .ticks import mark_x, mark_y


def prevalence_curve(
    source: Source,
    *,
    k: int | str | None = None,
    threshold: float | None = None,
    names: Names = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the fraction of samples whose membership of each topic is above each threshold.

    Parameters
    ----------
    source : Analysis, Alignment, Ensemble or TopicModel
    k : int or str, optional
        The model's K or name. By default, the K that an analysis examined.
    threshold : float, optional
        The one to mark. By default the analysis's, or else 0.1.
    names : dict, optional
        Display names by topic.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    styled, threshold = styled_model(source, k, names), threshold_of(source, threshold)
    # Every membership is above 0, so the curves start at the next step.
    curves = curve_table(styled.model).query("threshold > 0").groupby("topic", sort=False)
    with canvas.one_panel(ax, 3.4, 2.4) as ax:
        lines = [
            ax.plot(curve["threshold"], curve["prevalence"], **style)[0]
            for (_, curve), style in zip(curves, styled.line_styles(), strict=True)
        ]
        ax.axvline(threshold, color=INK, linewidth=0.8, linestyle=canvas.DASHED)
        ax.set(xlim=(0, 1), ylim=(0, 1.01))
        write(ax, threshold, 1, f"threshold {threshold:g}", ax.transData, (0, 0.1), size=SMALL, ha="center")
        mark_x(ax, 5, "Threshold on membership")
        mark_y(ax, {at: f"{at:.0%}" for at in (0, 0.5, 1)}, "Samples above it")
        canvas.topic_key(ax, lines, styled.labels())
        text = "Where a curve is flat, its topic is either present or absent, and the threshold hardly matters."
        canvas.caption(ax, text, 0.45, 4.2)
    return ax
