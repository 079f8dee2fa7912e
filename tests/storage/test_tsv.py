import csv
import io

import numpy as np
import pandas as pd
import pytest

from topicbraid.storage import tsv
from topicbraid.storage.tsv import matrix_pieces, table_text, unguard


def cells(text):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter="\t"))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "\r1", "'=1", '=a("b")'])
def test_formulas_get_an_apostrophe_in_cells_and_headers(text):
    frame = pd.DataFrame({text: ["plain", text], "category": pd.Categorical([text, "plain"])})
    assert cells(table_text(frame)) == [["'" + text, "category"], ["plain", "'" + text], ["'" + text, "plain"]]


def test_numbers_and_ordinary_text_are_left_alone():
    frame = pd.DataFrame({"text": ["007", "-1", "'tis", None], "x": [-0.5, np.nan, 1e-300, 2], "n": [-1, 0, 1, 2]})
    assert table_text(frame) == "text\tx\tn\n007\t-0.5\t-1\n-1\t\t0\n'tis\t1e-300\t1\n\t2.0\t2\n"


@pytest.mark.parametrize("seed", range(10))
def test_any_text_and_numbers_come_back_exactly(seed, monkeypatch):
    monkeypatch.setattr(tsv, "_CELLS_AT_A_TIME", 6)
    rng = np.random.default_rng(seed)
    texts = ["".join(rng.choice(list("ab1é%s=+-@'\" \t\n,"), rng.integers(1, 4))) for _ in range(100)]
    numbers = rng.normal(size=100) * 10.0 ** rng.integers(-300, 300, 100)
    _, *rows = cells(table_text(pd.DataFrame({"text": texts, "number": numbers})))
    assert [unguard(row[0]) for row in rows] == texts
    assert [float(row[1]) for row in rows] == numbers.tolist()


def test_a_matrix_keeps_its_labels_and_eight_digits():
    matrix = pd.DataFrame([[1 / 3, 2 / 3]], index=["=s"], columns=["sample", "t2"])
    assert "".join(matrix_pieces(matrix, "sample")) == "sample\tsample\tt2\n'=s\t0.33333333\t0.66666667\n"
