from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import topicbraid as tb
from topicbraid.io.models.read_profiles import read_profiles

GENES = ["CD3E", "LYZ", "NKG7", "MS4A1", "PPBP"]
MEANS = pd.DataFrame(np.random.default_rng(0).gamma(1, 9, (3, 5)), ["T cell", "B cell", "NK"], GENES)
SHARES = MEANS.div(MEANS.sum(axis=1), axis=0)
WIDE = pd.DataFrame(np.random.default_rng(1).gamma(1, 9, (3, 501)), MEANS.index).add_prefix("gene")


def saved(tmp_path, text):
    (tmp_path / "p.csv").write_text(text)
    return tmp_path / "p.csv"


def assert_equal(found, expected):
    assert (list(found.index), list(found.columns)) == (list(expected.index), list(expected.columns))
    assert_allclose(found, expected)


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(
    ("table", "features"),
    [
        (SHARES, None),
        (WIDE, None),
        (MEANS.set_axis(["k1", "k2", "k3"]), None),
        (MEANS.set_axis([f"ENSG0000000000{n}" for n in range(5)], axis=1), None),
        (MEANS, pd.DataFrame({"symbol": GENES[:2]}, ["ENSG1", "ENSG2"])),
    ],
    ids=["sums", "too many to be profiles", "topics' labels", "features' labels", "known features"],
)
def test_either_way_round(tmp_path, table, features, transposed):
    assert_equal(read_profiles(saved(tmp_path, (table.T if transposed else table).to_csv()), features), table)


def test_a_doubt_is_refused_with_a_remedy_that_works(tmp_path):
    with pytest.raises(tb.InputError, match=r"Cannot tell.*'CD3E'.*'feature'"):
        read_profiles(saved(tmp_path, MEANS.T.to_csv()))
    assert_equal(read_profiles(saved(tmp_path, MEANS.T.to_csv(index_label="feature"))), MEANS)


def test_logged_long_and_repeated(tmp_path):
    assert_equal(read_profiles(saved(tmp_path, np.log(SHARES).to_csv())), SHARES)
    long = SHARES.stack().rename_axis(["topic", "term"]).rename("beta")
    assert_equal(read_profiles(saved(tmp_path, long.to_csv())), SHARES)
    twice = pd.concat([MEANS.T / 2, MEANS.T / 2])
    assert_equal(read_profiles(saved(tmp_path, twice.to_csv(index_label="gene"))), MEANS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ((MEANS - 9).to_csv(), "p.csv.*negative"),
        (WIDE.to_csv(header=False), "no labels"),
        ("gene,T,B\nCD3E,1,\nLYZ,2,3\n", "not a number"),
    ],
)
def test_bad_tables(tmp_path, text, message):
    with pytest.raises(tb.InputError, match=message):
        read_profiles(saved(tmp_path, text))


def test_one_model_of_another_tool(tmp_path):
    SHARES.to_csv(tmp_path / "beta.csv")
    pd.DataFrame(np.eye(3), list("abc"), SHARES.index).to_csv(tmp_path / "gamma.csv")
    assert_equal(read_profiles(tmp_path), SHARES)
    with pytest.raises(tb.InputError, match="2 models"):
        read_profiles(Path(__file__).parent / "data" / "topicmodels.rds")
