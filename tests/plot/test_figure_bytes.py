import pytest

import topicbraid as tb


@pytest.mark.parametrize(("kind", "start"), [("svg", b"<?xml"), ("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_the_same_figure_gives_the_same_bytes(analysis, kind, start):
    first, second = (tb.plot.figure_bytes(tb.plot.memberships(analysis).figure, kind) for _ in range(2))
    assert first.startswith(start)
    assert first == second
