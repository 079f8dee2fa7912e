"""How a topic's weight is spread over its features."""

import numpy as np
from matplotlib.axes import Axes

from .._errors import InputError, examples
from ..diagnostics.top_features import top_features
from . import canvas
from .canvas import MUTED, SMALL, shown, write
from .styling import Names, Source, Styled, alignment_of, styled_model, told_apart
from .ticks import mark_x, mark_y

ROW = 0.16  # inches
LIGHTEST = 1e-5


def ranked_weights(
    source: Source,
    topic: str | None = None,
    *,
    n: int = 20,
    k: int | str | None = None,
    names: Names = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw topics' weights from the heaviest down, with their concentration, the sum of the squared weights.

    Parameters
    ----------
    source : Analysis, Alignment, Ensemble or TopicModel
    topic : str, optional
        Draws this topic's heaviest features as named bars. By default, each topic of a model is a curve.
    n : int, default 20
        How many bars to draw.
    k : int or str, optional
        The model's K or name. By default the topic's, or the K that an analysis examined.
    names : dict, optional
        Display names by topic.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    if topic is not None:
        topics = alignment_of(source).topics
        if topic not in list(topics["topic"]):
            raise InputError(f"There is no topic {topic!r}. The topics are: {examples(topics['topic'], 30)}.")
        k = topics["model"][topics["topic"] == topic].iloc[0]
    styled = styled_model(source, k, names)
    weights = styled.model.require_topics("this plot").to_numpy()
    concentrations = (weights**2).sum(axis=1)
    if topic is not None:
        return _bars(styled, topic, n, concentrations, ax)

    ranks = np.unique(np.geomspace(1, weights.shape[1], 150).round().astype(int))
    curves = np.log10(np.maximum(-np.sort(-weights)[:, ranks - 1], 1e-300))
    with canvas.one_panel(ax, 3, 2.4) as ax:
        lines = [
            ax.plot(np.log10(ranks), curve, **style)[0]
            for curve, style in zip(curves, styled.line_styles(), strict=True)
        ]
        ax.set(xlim=(0, max(1, np.log10(ranks[-1]))), ylim=(np.log10(LIGHTEST), 0))
        powers = np.arange(int(ax.get_xlim()[1]) + 1)
        mark_x(ax, {power: f"{10**power:,}" for power in powers}, "Rank of feature")
        mark_y(ax, {power: f"{10.0 ** (power + 2):g}%" for power in range(-5, 1)}, "Weight in the topic")
        facts = zip(styled.labels(), concentrations, strict=True)
        canvas.topic_key(
            ax, lines, [f"{label}  ({value:.2g}; {1 / value:,.{int(value > 0.1)}f})" for label, value in facts]
        )
        text = (
            "In brackets: the concentration, which is the sum of the squared weights, and its reciprocal, the "
            "effective number of features. Both scales are logarithmic."
        )
        canvas.caption(ax, text, 0.45, 4.6)
    return ax


def _bars(styled: Styled, topic: str, n: int, concentrations: np.ndarray, ax: Axes | None) -> Axes:
    model, at = styled.model, styled.model.memberships.columns.get_loc(topic)
    rows = top_features(model, n).query("topic == @topic").set_index("feature")
    labels = told_apart(rows["label"].map(shown), model.features.index)
    with canvas.one_panel(ax, 3, ROW * max(len(rows), 3)) as ax:
        ax.barh(range(len(rows)), 100 * rows["weight"], 0.75, color=styled.colours[at])
        ax.set(xlim=(0, 105 * rows["weight"].max()), ylim=(len(rows) - 0.4, -0.6))
        canvas.hide_axis(ax, "left")
        mark_x(ax, 5, "Weight in the topic (%)")
        for y, label in enumerate(labels):
            write(ax, 0, y, label, ax.transData, (-0.05, 0), size=SMALL, ha="right")
        write(ax, 0, 1, styled.labels()[at], ax.transAxes, (0, 0.2), va="bottom", weight="bold")
        facts = f"Concentration {concentrations[at]:.2g}: effectively {1 / concentrations[at]:,.1f} features"
        write(ax, 0, 1, facts, ax.transAxes, (0, 0.05), va="bottom", size=SMALL, color=MUTED)
        canvas.caption(ax, f"These {len(rows)} features hold {rows['weight'].sum():.1%} of the topic.", 0.45)
    return ax
