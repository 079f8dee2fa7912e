"""The alignment as a Sankey diagram."""

import re
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PathCollection, PolyCollection
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.path import Path

from .._errors import InputError
from ..results import Results
from . import canvas
from .canvas import LINE, RULE, SMALL, widest, write
from .colours import SCORE_MAP, colour_scale
from .sankey_layout import sankey_layout
from .styling import Names, Source, Styled, alignment_of, model_title, styled_model, styled_models, top_labels

NODE_WIDTH, STEP = 0.17, 0.62  # inches
THINNEST = 3e-4  # of the height; a thinner ribbon cannot be seen
_RIBBON = [Path.MOVETO, *[Path.CURVE4] * 3, Path.LINETO, *[Path.CURVE4] * 3, Path.CLOSEPOLY]


def alignment(
    source: Source, *, colour_by: str = "path", labels: str | None = "ids", names: Names = None, ax: Axes | None = None
) -> Axes:
    """Draw how topics split as K grows. Columns are models, and rectangles are topics sized by share.

    Parameters
    ----------
    source : Analysis, Alignment or Ensemble
        An ensemble is aligned by product.
    colour_by : {"path", "coherence", "refinement"}, default "path"
    labels : {"ids", "features", "all", None}, default "ids"
        "ids" numbers the topics and labels the last model's. "features" adds the most distinctive feature to the last
        model's labels, and "all" to every topic's.
    names : dict, optional
        Display names by topic, such as ``{"k4_t1": "B cells"}``. A name takes the feature's place.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    if colour_by not in ("path", "coherence", "refinement"):
        raise InputError(f"colour_by must be 'path', 'coherence' or 'refinement', not {colour_by!r}.")
    if labels not in ("ids", "features", "all", None):
        raise InputError(f"labels must be 'ids', 'features', 'all' or None, not {labels!r}.")
    aligned = alignment_of(source)
    models = styled_models(source, names)
    layout = sankey_layout(aligned)
    styles = [_node_styles(styled, labels, styled is models[-1]) for styled in models]
    nodes = layout.nodes.merge(pd.concat(styles, keys=range(len(models)), names=["column"]), on=["column", "topic"])
    scores = ScalarMappable(Normalize(0, 1 if colour_by != "refinement" else max(1, nodes[colour_by].max())), SCORE_MAP)
    colours = to_rgba_array(nodes["colour"].tolist()) if colour_by == "path" else scores.to_rgba(nodes[colour_by])
    if colour_by != "path":
        colours[nodes[colour_by].isna()] = to_rgba_array(RULE)

    step = min(STEP, max(0.42, 12 / len(models))) if len(models) > 5 else 1.1
    steps = [max(step, widest(style["label"], SMALL) + NODE_WIDTH + 0.2) for style in styles[:-1]]
    lefts = np.cumsum([0, *steps])
    with canvas.one_panel(ax, lefts[-1] + NODE_WIDTH, np.clip(0.38 * models[-1].model.k, 3.4, 30)) as ax:
        ax.set(xlim=(0, lefts[-1] + NODE_WIDTH), ylim=(1, 0))
        canvas.hide_axis(ax, "left", "bottom")
        _draw_ribbons(ax, layout.ribbons, nodes, colours, lefts)
        _draw_nodes(ax, nodes, colours, lefts)
        examined = styled_model(source, None, None).name if isinstance(source, Results) else None
        below = _title_columns(ax, [styled.name for styled in models], examined, lefts + NODE_WIDTH / 2)
        method = f"{aligned.method} weights" + (f", reg={aligned.reg:g}" if aligned.reg else "")
        text = f"Height: share of memberships. Ribbons: {method}. Colour: {colour_by}."
        if colour_by == "refinement":
            text += " Grey: the last model has no refinement."
        if labels in ("features", "all"):
            text += " Labels: the most distinctive feature, or the given name."
        if examined is not None and len(models) > 1:
            text += " Bold: the model examined."
        canvas.caption(ax, text, below)
        if colour_by != "path":
            colour_scale(ax, scores, colour_by.capitalize())
    return ax


def _node_styles(styled: Styled, labels: str | None, last: bool) -> pd.DataFrame:
    topics, texts = styled.model.memberships.columns, styled.names
    if labels == "all" or (last and labels == "features"):
        texts = [name or top for name, top in zip(texts, top_labels(styled.model).values(), strict=True)]
    if last and labels:
        texts = [f"{topic}  {text}".rstrip() for topic, text in zip(styled.ids, texts, strict=True)]
    # The column's title and this number make the ID: 3 under K=5 is k5_t3.
    numbers = [found[1] if labels and (found := re.search(r"(?<!\d)(\d{1,2})$", topic)) else "" for topic in styled.ids]
    return pd.DataFrame({"topic": topics, "colour": styled.colours, "label": texts, "number": numbers})


def _draw_ribbons(ax: Axes, ribbons: pd.DataFrame, nodes: pd.DataFrame, colours: np.ndarray, lefts: np.ndarray) -> None:
    ribbons = ribbons[ribbons["bottom"] - ribbons["top"] > THINNEST].sort_values("weight", kind="stable")
    keys = ["column", "topic"]
    start = pd.MultiIndex.from_frame(nodes[keys]).get_indexer(pd.MultiIndex.from_frame(ribbons[keys]))
    left, right = lefts[ribbons["column"]] + NODE_WIDTH, lefts[ribbons["column"] + 1]
    middle = (left + right) / 2
    x = np.column_stack([left, middle, middle, right, right, middle, middle, left, left])
    y = ribbons[["top", "top", "next_top", "next_top", "next_bottom", "next_bottom", "bottom", "bottom", "top"]]
    paths = [Path(corners, _RIBBON) for corners in np.dstack([x, y])]
    faces = np.column_stack([colours[start, :3], ribbons["opacity"]])
    ax.add_collection(PathCollection(paths, facecolors=faces, linewidths=0, clip_on=False), autolim=False)


def _draw_nodes(ax: Axes, nodes: pd.DataFrame, colours: np.ndarray, lefts: np.ndarray) -> None:
    left = lefts[nodes["column"]]
    boxes = np.dstack([left[:, None] + [0, NODE_WIDTH, NODE_WIDTH, 0], nodes[["top", "top", "bottom", "bottom"]]])
    rectangles = PolyCollection(list(boxes), facecolors=colours, edgecolors=colours, linewidths=0.3, clip_on=False)
    ax.add_collection(rectangles, autolim=False)
    width, height = canvas.inches(ax)
    wide_enough = width > 0.7 * ax.get_xlim()[1]
    dark = colours[:, :3] @ [0.3, 0.59, 0.11] < 0.52
    backing = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1}
    middles = (nodes["top"] + nodes["bottom"]) / 2
    for node, x, y, is_dark in zip(nodes.itertuples(), left, middles, dark, strict=True):
        if node.number and wide_enough and (node.bottom - node.top) * height > 0.09:
            ink = "white" if is_dark else canvas.INK
            write(ax, x + NODE_WIDTH / 2, y, node.number, ax.transData, size=6, color=ink, ha="center")
    for column, labelled in nodes.assign(y=middles)[nodes["label"] != ""].groupby("column"):
        style = {} if column == len(lefts) - 1 else {"size": SMALL, "bbox": backing}
        for node in labelled.iloc[canvas.spaced(labelled["y"] * height, [0.11] * len(labelled))].itertuples():
            write(ax, lefts[column] + NODE_WIDTH, node.y, node.label, ax.transData, (0.05, 0), **style)


def _title_columns(ax: Axes, names: list[Any], examined: Any, centres: np.ndarray) -> float:
    """Name the columns, and give the inches that this takes."""
    titles = [model_title(name) for name in names]
    room = np.diff(centres).min(initial=np.inf) * canvas.inches(ax)[0] / ax.get_xlim()[1]
    upright = widest(titles) + 0.03 < room
    for centre, name, title in zip(centres, names, titles, strict=True):
        style = {"ha": "center", "va": "top", "rotation": 0 if upright else 90}
        write(ax, centre, 1, title, ax.transData, (0, -0.07), weight="bold" if name == examined else "normal", **style)
    return 0.18 + (LINE if upright else widest(titles))
