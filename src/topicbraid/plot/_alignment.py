"""The alignment as a Sankey diagram."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection, PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.path import Path

from .._errors import InputError, examples
from ..results import Results
from . import canvas
from .canvas import LINE, SMALL, shown, widest, write
from .colours import colour_scale, path_colours, score_scale
from .result_tables import replication_table
from .sankey_layout import sankey_layout
from .styling import Names, Source, alignment_of, find_model, given_names, model_title, name_beside, rule_labels

COLOURINGS = {
    "path": "path.",
    "replication": "how well the topic comes back in independent halves of the data. Blue topics recur; orange do not.",
    "coherence": "coherence. Grey: the last model has none.",
    "refinement": "refinement. Grey: the last model has none.",
}
NODE_WIDTH = 0.19  # inches
THINNEST = 3e-4  # of the height; a thinner ribbon cannot be seen
_RIBBON = [Path.MOVETO, *[Path.CURVE4] * 3, Path.LINETO, *[Path.CURVE4] * 3, Path.CLOSEPOLY]


def alignment(
    source: Source,
    *,
    colour_by: str = "path",
    labels: str | None = "auto",
    replication: pd.DataFrame | None = None,
    names: Names = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw how topics split as K grows. Columns are models, and rectangles are topics sized by share.

    Parameters
    ----------
    source : Analysis, Alignment or Ensemble
        An ensemble is aligned by product.
    colour_by : {"path", "replication", "coherence", "refinement"}, default "path"
    labels : {"auto", "ids", "features", "all", None}, default "auto"
        "ids" numbers the topics and names the last model's. "features" adds the label of each of those, and "all" of
        every topic. "auto" is "features" for an analysis, and otherwise "ids".
    replication : DataFrame, optional
        From `replication`, to colour by. An analysis has its own.
    names : dict, optional
        Display names by topic, such as ``{"k4_t1": "B cells"}``. A name takes the label's place.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    if colour_by not in COLOURINGS:
        raise InputError(f"colour_by must be one of {examples(COLOURINGS, 4)}, not {colour_by!r}.")
    if labels not in ("auto", "ids", "features", "all", None):
        raise InputError(f"labels must be 'auto', 'ids', 'features', 'all' or None, not {labels!r}.")
    aligned = alignment_of(source)
    models = list(aligned.models.values())
    if labels == "auto":
        labels = "features" if isinstance(source, Results) and models[-1].topics is not None else "ids"
    layout = sankey_layout(aligned)
    texts: dict[str, str] = {}
    for model in {"features": models[-1:], "all": models}.get(str(labels), []):
        model.require_topics(f"labels={labels!r}")
        texts |= rule_labels(source, model)
    nodes = _with_texts(layout.nodes, texts | given_names(source, names), numbered=labels is not None)
    if colour_by == "path":
        colours = to_rgba_array(nodes["path"].map(path_colours(aligned)).tolist())
    else:
        table = replication_table(source, replication) if colour_by == "replication" else aligned.scored_topics
        if table is None:
            raise InputError("To colour by replication, pass replication=, the table from topicbraid.replication.")
        keys = [name for name in ("model", "topic") if name in table]
        scores = nodes[keys].merge(table, how="left", on=keys)[colour_by].astype(float)
        scale = score_scale(colour_by, table)
        colours = scale.to_rgba(scores.to_numpy())

    label_widths = [widest(own, SMALL) for _, own in nodes.groupby("column")["label"]]
    step = np.clip((canvas.PAGE - 1.15 * label_widths[-1] - 0.25) / max(len(models) - 1, 1), 0.42, 1.1)
    lefts = np.cumsum([0, *(max(step, width + NODE_WIDTH + 0.2) for width in label_widths[:-1])])
    with canvas.one_panel(ax, lefts[-1] + NODE_WIDTH, np.clip(0.38 * models[-1].k, 3.4, 30)) as ax:
        ax.set(xlim=(0, lefts[-1] + NODE_WIDTH), ylim=(1, 0))
        canvas.hide_axis(ax, "left", "bottom")
        _draw_ribbons(ax, layout.ribbons, nodes, colours, lefts)
        _draw_nodes(ax, nodes, colours, lefts)
        examined = find_model(aligned, source.k) if isinstance(source, Results) else None
        below = _title_columns(ax, list(aligned.models), examined, lefts + NODE_WIDTH / 2)
        method = f"{aligned.method} weights" + (f", reg={aligned.reg:g}" if aligned.reg else "")
        text = f"Height: share of memberships. Ribbons: {method}. Colour: {COLOURINGS[colour_by]}"
        if colour_by == "replication" and scores.hasnans:
            text += " Grey: not tested."
        if examined is not None and len(models) > 1:
            text += " Bold: the model examined."
        canvas.caption(ax, text, below, 4.5)
        if colour_by != "path":
            colour_scale(ax, scale, colour_by.capitalize())
    return ax


def _with_texts(nodes: pd.DataFrame, names: dict[str, str], numbered: bool) -> pd.DataFrame:
    """Add the ``number`` inside each rectangle, and the ``label`` beside it."""
    ids, label = nodes["topic"].map(shown), nodes["topic"].map(lambda topic: name_beside(topic, names))
    if not numbered:
        return nodes.assign(label=label, number="")
    label = label.where(nodes["column"] < nodes["column"].max(), (ids + "  " + label).str.rstrip())
    # The column's title and this number make the ID: 3 under K=5 is k5_t3.
    return nodes.assign(label=label, number=ids.str.extract(r"(?<!\d)(\d{1,2})$")[0].fillna(""))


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
        if node.number and wide_enough and (node.bottom - node.top) * height > 0.1:
            ink = "white" if is_dark else canvas.INK
            write(ax, x + NODE_WIDTH / 2, y, node.number, ax.transData, size=SMALL, color=ink, ha="center")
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
