"""Regular runs of text are split in bulk. That must give just what reading row by row gives."""

import csv

import numpy as np
import pandas as pd
import pytest
from count_files import assert_same, random_table

import topicbraid as tb
from topicbraid.io import text
from topicbraid.io.table import delimited, tokeniser
from topicbraid.io.table.grid import read_grid
from topicbraid.io.table.sheet import open_sheet

NUMBERS = ["0"] * 12 + ["1", "25", "12345678", "123456789", "0.0", "1234.567", "1e+05", "007"]
ODD_CELLS = [
    *("", " ", " 3", "3 ", "NA", "#", "# note", "é", "细胞细胞", "\xa0", "'=1", "5\0", "```"),
    *('""', '"7"', '"a b"', '"a,b"', '"a\tb"', '"two\nlines"', '"a""b"', '5"', ' "7"', '"'),
]


@pytest.fixture
def short_runs(monkeypatch):
    """The blocks that were split in bulk."""
    monkeypatch.setattr(text, "RUN_LENGTH", 60)
    found = []

    def split_block(*arguments):
        block = tokeniser.split_block(*arguments)
        found.extend(filter(None, [block]))
        return block

    monkeypatch.setattr(delimited, "split_block", split_block)
    return found


def cells_and_lines(path, in_bulk):
    sheet = open_sheet(path)
    sheet.text = sheet.text if in_bulk else None
    try:
        grid = read_grid(sheet, path)
    except tb.InputError as error:
        return str(error)
    return grid.words[grid.codes.toarray()].tolist(), grid.lines.tolist(), grid.codes.nnz


@pytest.mark.parametrize("separator", ",\t ")
@pytest.mark.parametrize("seed", range(30))
def test_bulk_equals_row_by_row(tmp_path, short_runs, separator, seed):
    rng = np.random.default_rng(seed)
    width = rng.integers(8, 12) if seed % 3 else 2
    numbers = NUMBERS + ["0.000000000e+00", "0.000000000e+01"] * (seed % 4 == 0) * 15
    rows = [[f"gene{at}", *rng.choice(numbers, width - 1)] for at in range(2000 // width + 150)]
    for at in rng.choice(range(-100, 0), 8, replace=False):
        odd = ODD_CELLS[rng.integers(len(ODD_CELLS))]
        match rng.integers(5):
            case 0:
                rows[at] = [odd] + [""] * (width - 1)
            case 1:
                rows[at] = rows[at][: rng.integers(width)]
            case _:
                rows[at][rng.integers(width)] = odd
    (tmp_path / "a").write_text("\n".join(map(separator.join, rows)) + "\n" * (seed % 2))
    assert cells_and_lines(tmp_path / "a", True) == cells_and_lines(tmp_path / "a", False)
    assert short_runs


@pytest.mark.parametrize(
    "options",
    [{}, {"quoting": csv.QUOTE_ALL}, {"sep": " ", "quoting": csv.QUOTE_NONNUMERIC}, {"float_format": "%.12f"}],
)
def test_a_long_table_as_programs_write_it(tmp_path, short_runs, options):
    table = random_table(0, 6, 500)
    table.T.astype(float).to_csv(tmp_path / "a", lineterminator="\r\n", **options)
    assert_same(tb.read(tmp_path / "a"), table)
    assert sum(len(block.lines) for block in short_runs) > 200


def test_an_error_names_its_line_after_runs_in_bulk(tmp_path, short_runs):
    table = pd.DataFrame({"gene": [f"g{at}" for at in range(1500)], "a": "1", "b": "2"})
    table.loc[1400, "b"] = "two"
    table.to_csv(tmp_path / "a", index=False)
    with pytest.raises(tb.InputError, match=r"line 1402, column 3 .*'two'"):
        tb.read(tmp_path / "a")
    assert short_runs
