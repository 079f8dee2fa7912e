import pytest

from topicbraid.report import formatting


@pytest.mark.parametrize(
    ("fraction", "text"),
    [(0, "0%"), (1e-9, "<0.001%"), (0.00052, "0.052%"), (0.3734, "37.3%"), (0.99999, ">99.9%"), (1, "100.0%")],
)
def test_percentages_never_round_some_to_none_or_most_to_all(fraction, text):
    assert formatting.percent(fraction) == text


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["admixture_01", "admixture_02", "admixture_10"], ["01", "02", "10"]),
        (["pop.2.run1.fit", "pop.3.run1.fit"], ["2", "3"]),
        (["lda", "lda_again", 3], ["lda", "lda_again", "3"]),
        (["lda", "lda_again"], ["lda", "again"]),
    ],
)
def test_short_names_keep_what_differs(names, expected):
    assert list(formatting.short_names(names).values()) == expected
