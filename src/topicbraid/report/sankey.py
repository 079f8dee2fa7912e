"""The interactive Sankey: ribbons as SVG outlines, and topics as buttons placed over them."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_hex

from ..alignment import Alignment
from ..plot._alignment import THINNEST
from ..plot.canvas import RULE, spaced
from ..plot.colours import SCORE_MAP, path_colours
from ..plot.sankey_layout import sankey_layout

LABEL_HEIGHT, TOPIC_HEIGHT, LEAST_HEIGHT = 20, 17, 370  # pixels
SCORES = ("replication", "coherence", "refinement")


@dataclass(frozen=True)
class Sankey:
    """The ribbons that leave a model are drawn in a box 100 wide and 1000 high, stretched to the next model."""

    columns: list[list[Any]]  # each model's nodes, from the top
    ribbons: dict[tuple[int, str], list[Any]]  # by the column and topic that they leave
    height: int  # pixels
    scales: dict[str, float]  # the score at the top of each colour scale
    ramp: list[str]


def sankey(alignment: Alignment, replication: pd.DataFrame | None) -> Sankey:
    layout, colours = sankey_layout(alignment), path_colours(alignment)
    numbers = {path: number for number, path in enumerate(colours)}
    keys = ["model", "topic"]
    nodes = layout.nodes.drop(columns="coherence").merge(alignment.scored_topics[[*keys, "coherence"]], on=keys)
    if replication is not None:
        nodes = nodes.merge(replication[[*keys, "replication"]], on=keys, how="left")
    height = max(LEAST_HEIGHT, TOPIC_HEIGHT * int(nodes["column"].value_counts().max()))
    scales = {score: float(np.fmax(1, nodes[score].max())) for score in SCORES if score in nodes}
    nodes = nodes.assign(
        parent=_heaviest_neighbours(nodes, layout.ribbons, "next_model", "next_topic", "topic"),
        child=_heaviest_neighbours(nodes, layout.ribbons, "model", "topic", "next_topic"),
        path_number=nodes["path"].map(numbers),
        path_colour=nodes["path"].map(colours),
        **{f"{score}_colour": _shades(nodes[score].to_numpy(float), most) for score, most in scales.items()},
    )
    rows = nodes.assign(labelled=_labelled(nodes, height)).itertuples()
    columns = [list(column) for _, column in groupby(rows, lambda node: node.column)]

    visible = layout.ribbons[layout.ribbons["bottom"] - layout.ribbons["top"] > THINNEST]
    ribbons: dict[tuple[int, str], list[Any]] = {}
    for ribbon in visible.assign(outline=_outlines(visible)).itertuples():
        ribbons.setdefault((ribbon.column, ribbon.topic), []).append(ribbon)
    return Sankey(columns, ribbons, height, scales, _shades(np.linspace(0, 1, 9), 1))


def _heaviest_neighbours(nodes: pd.DataFrame, ribbons: pd.DataFrame, model: str, topic: str, other: str) -> list[Any]:
    """For each node, the topic at the other end of its heaviest ribbon on one side, or None."""
    rising = ribbons.sort_values("weight", kind="stable")
    found = dict(zip(zip(rising[model], rising[topic], strict=True), rising[other], strict=True))
    return [found.get(node) for node in zip(nodes["model"], nodes["topic"], strict=True)]


def _shades(scores: np.ndarray, most: float) -> list[str]:
    shades = ScalarMappable(Normalize(0, most), SCORE_MAP).to_rgba(scores)
    return [RULE if np.isnan(score) else to_hex(shade) for score, shade in zip(scores, shades, strict=True)]


def _labelled(nodes: pd.DataFrame, height: int) -> np.ndarray:
    """Mark the topics that have room for a label. Columns are stacked with a gap, so that one call spaces them all."""
    centres = height * (2 * nodes["column"] + (nodes["top"] + nodes["bottom"]) / 2)
    return np.isin(np.arange(len(nodes)), spaced(centres, [LABEL_HEIGHT] * len(nodes)))


def _outlines(ribbons: pd.DataFrame) -> list[str]:
    ends = (1000 * ribbons[["top", "next_top", "next_bottom", "bottom"]]).round(1).to_numpy().tolist()
    return [
        f"M0 {top}C55 {top} 45 {next_top} 100 {next_top}V{next_bottom}C45 {next_bottom} 55 {bottom} 0 {bottom}"
        for top, next_top, next_bottom, bottom in ends
    ]
