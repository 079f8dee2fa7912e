import xml.etree.ElementTree as ET
from dataclasses import replace
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import topicbraid as tb

AWKWARD = ["$x^2$", "</script><b>x", "a&b", "_x", "=1+1"]
NAMES = {f"k5_t{number}": text for number, text in enumerate(AWKWARD, 1)}


def svg_texts(plot):
    root = ET.fromstring(tb.plot.figure_bytes(plot.figure, "svg"))
    return "\n".join("".join(text.itertext()) for text in root.iterfind(".//{*}text"))


@pytest.mark.parametrize(
    "plot",
    [
        "alignment",
        "topics",
        "structure",
        "timeseries",
        "memberships",
        "embedding",
        "groups",
        "effects",
        "ranked_weights",
    ],
)
def test_display_names_appear_as_typed(analysis, plot):
    places = [analysis.models[5].memberships] * (plot == "embedding")
    texts = svg_texts(getattr(tb.plot, plot)(replace(analysis, names=NAMES), *places))
    assert [name for name in AWKWARD if name not in texts] == []


def test_labels_from_the_data_appear_as_typed(analysis):
    samples = pd.DataFrame({"$g$": np.repeat(AWKWARD, 2), "$t$": range(10), "bell": "a\x07b"}).rename(index=str)
    topics = pd.DataFrame(np.eye(5), [f"t{n}" for n in range(5)], AWKWARD)
    model = tb.TopicModel(pd.DataFrame(np.eye(5).repeat(2, axis=0), columns=topics.index), topics, samples=samples)
    checks = analysis.tables["checks"].iloc[[0] * 5].assign(by="$g$", group=AWKWARD)
    for plot in (
        tb.plot.alignment(model, labels="features"),
        tb.plot.topics(model),
        tb.plot.structure(model, by="$g$"),
        tb.plot.timeseries(model, time="$t$", subject="$g$"),
        tb.plot.timeseries(model, time="$t$", periods="$g$"),
        tb.plot.timeseries(model, time="$g$"),
        tb.plot.predictive_check(checks),
    ):
        texts = svg_texts(plot)
        assert [name for name in AWKWARD if name not in texts] == []
    assert "a b" in svg_texts(tb.plot.structure(model, by="bell"))


@pytest.mark.parametrize("plot", ["alignment", "structure", "memberships"])
def test_long_names_stay_inside_the_saved_picture(analysis, plot):
    drawn = getattr(tb.plot, plot)(analysis.models[2], names={"k2_t1": "il" * 200, "k2_t2": "Fusobacterium " * 4})
    pixels = imread(BytesIO(tb.plot.figure_bytes(drawn.figure, "png")))
    assert min(edge.min() for edge in (pixels[:3], pixels[-3:], pixels[:, :3], pixels[:, -3:])) == 1
