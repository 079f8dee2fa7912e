from itertools import combinations

import matplotlib
import pytest
from matplotlib import pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

import topicbraid as tb
from topicbraid.simulate import demo_study

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="session")
def demo():
    """The demo's counts. Do not change them."""
    return demo_study()


@pytest.fixture(scope="session")
def analysis(demo):
    design = {"subject": "subject", "time": "day", "groups": ["treatment", "diet"]}
    return tb.analyze(demo, [2, 3, 5, 6], restarts=1, replicates=2, threads=1, **design)


@pytest.fixture
def legible(monkeypatch):
    """legible(plot): check that no text is cut off or overlaps another, and give the texts that were drawn."""

    def check(plot):
        figure, boxes, draw = plot.figure, [], Text.draw

        def note(text, renderer):
            if text.get_visible() and text.get_text():
                boxes.append((text.get_text(), text.get_window_extent(renderer)))
            draw(text, renderer)

        with monkeypatch.context() as patch:
            patch.setattr(Text, "draw", note)
            FigureCanvasAgg(figure).draw()
        assert [text for text, box in boxes if figure.bbox.count_contains(box.corners()) < 4] == []
        inner = [(text, box.padded(-1)) for text, box in boxes]
        assert [(a, b) for (a, first), (b, second) in combinations(inner, 2) if first.overlaps(second)] == []
        return [text for text, _ in boxes]

    return check
