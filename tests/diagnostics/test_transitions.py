import numpy as np
import pandas as pd
import pytest

import topicbraid as tb

A, B, C = np.eye(3) * 0.7 + 0.1
VISITS = [
    ("ann", "week 10", "gut", B),
    ("ann", "week 2", "gut", A),
    ("ann", "week 1", "gut", A),
    ("ann", "week 30", "gut", [0.4, 0.4, 0.2]),  # a tie: A
    ("bob", "week 1", "skin", B),
    ("bob", "week 4", "skin", [0.5, 0.1, 0.4]),  # with the next, one visit: C
    ("bob", "week 4", "skin", [0.0, 0.4, 0.6]),
    ("bob", None, "skin", B),
    ("bob", "week 5", "gut", A),
    ("cat", "week 1", "gut", C),
    ("dan", "week 1", "gut", A),
    ("dan", "week 9", "gut", B),
    (None, "week 3", "gut", C),
]


@pytest.fixture
def model():
    samples = pd.DataFrame([row[:3] for row in VISITS], columns=["who", "when", "site"]).rename(index=str)
    return tb.TopicModel(pd.DataFrame([row[3] for row in VISITS], samples.index, list("ABC")), samples=samples)


def test_transitions_equal_a_count_by_hand(model):
    table = tb.transitions(model, "who", "when")
    assert (table["from"] + table["to"]).tolist() == ["AA", "AB", "AC", "BA", "BB", "BC", "CA", "CB", "CC"]
    assert table["n"].tolist() == [1, 2, 0, 1, 0, 1, 1, 0, 0] == table["n_subjects"].tolist()
    assert table["fraction"].tolist() == pytest.approx([1 / 3, 2 / 3, 0, 0.5, 0, 0.5, 1, 0, 0])
    assert set(table["n_missing"]) == {2}


def test_no_step_crosses_between_groups(model):
    table = tb.transitions(model, "who", "when", by="site").query("n > 0")
    found = dict(zip(table["group"] + " " + table["from"] + table["to"], table["n"], strict=True))
    assert found == {"gut AA": 1, "gut AB": 2, "gut BA": 1, "skin BC": 1}


def test_a_study_with_no_second_visit_is_refused(model):
    with pytest.raises(tb.InputError, match="two times"):
        tb.transitions(model, "when", "when")
