import pytest

from topicbraid.report import formatting


@pytest.mark.parametrize(
    ("fraction", "text"),
    [(0, "0%"), (1e-9, "<0.001%"), (0.00052, "0.052%"), (0.3734, "37.3%"), (0.99999, ">99.9%"), (1, "100.0%")],
)
def test_percentages_never_round_some_to_none_or_most_to_all(fraction, text):
    assert formatting.percent(fraction) == text
