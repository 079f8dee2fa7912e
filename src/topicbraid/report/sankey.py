"""The interactive Sankey: ribbons as SVG outlines, and topics as buttons placed over them."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.cm import ScalarMappable
from matplotlib.colors import to_hex

from ..alignment import Alignment
from ..plot._alignment import THINNEST
from ..plot.canvas import spaced
from ..plot.colours import score_scale
from ..plot.sankey_layout import sankey_layout

LABEL_HEIGHT, TOPIC_HEIGHT, LEAST_HEIGHT = 20, 17, 370  # pixels
SCORES = ("replication", "coherence", "refinement")


@dataclass(frozen=True)
class Sankey:
    """The ribbons that leave a model are drawn in a box 100 wide and 1000 high, stretched to the next model."""

    columns: list[list[Any]]  # each model's nodes, from the top
    ribbons: dict[tuple[int, str], list[Any]]  # by the column and topic that they leave
    height: int  # pixels
    scales: dict[str, tuple[float, list[str]]]  # for each score, its highest value and the legend's colours


def sankey(alignment: Alignment, colours: dict[str, str], replication: pd.DataFrame | None) -> Sankey:
    layout, keys = sankey_layout(alignment), ["model", "topic"]
    nodes = layout.nodes.drop(columns="coherence").merge(alignment.scored_topics[[*keys, "coherence"]], on=keys)
    if replication is not None:
        nodes = nodes.merge(replication[[*keys, "replication", "recurs"]], on=keys, how="left")
    numbers = {path: number for number, path in enumerate(colours)}
    height = max(LEAST_HEIGHT, TOPIC_HEIGHT * int(nodes["column"].value_counts().max()))
    scales = {score: score_scale(score, nodes) for score in SCORES if score in nodes}
    nodes = nodes.assign(
        parent=_heaviest_neighbours(nodes, layout.ribbons, "next_model", "next_topic", "topic"),
        child=_heaviest_neighbours(nodes, layout.ribbons, "model", "topic", "next_topic"),
        path_number=nodes["path"].map(numbers),
        path_colour=nodes["path"].map(colours),
        **{f"{score}_colour": _shades(scale, nodes[score].to_numpy(float)) for score, scale in scales.items()},
    )
    rows = nodes.assign(labelled=_labelled(nodes, height)).itertuples()
    columns = [list(column) for _, column in groupby(rows, lambda node: node.column)]

    visible = layout.ribbons[layout.ribbons["bottom"] - layout.ribbons["top"] > THINNEST]
    ribbons: dict[tuple[int, str], list[Any]] = {}
    for ribbon in visible.assign(outline=_outlines(visible)).itertuples():
        ribbons.setdefault((ribbon.column, ribbon.topic), []).append(ribbon)
    legends = {
        score: (scale.get_clim()[1], _shades(scale, np.linspace(*scale.get_clim(), 41)))
        for score, scale in scales.items()
    }
    return Sankey(columns, ribbons, height, legends)


def _heaviest_neighbours(nodes: pd.DataFrame, ribbons: pd.DataFrame, model: str, topic: str, other: str) -> list[Any]:
    """For each node, the topic at the other end of its heaviest ribbon on one side, or None."""
    rising = ribbons.sort_values("weight", kind="stable")
    found = dict(zip(zip(rising[model], rising[topic], strict=True), rising[other], strict=True))
    return [found.get(node) for node in zip(nodes["model"], nodes["topic"], strict=True)]


def _shades(scale: ScalarMappable, scores: np.ndarray) -> list[str]:
    return [to_hex(shade) for shade in scale.to_rgba(scores)]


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
