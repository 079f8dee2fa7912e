import numpy as np
import pandas as pd
import pytest

import topicbraid as tb
from topicbraid.features.matching import feature_places, member_names, set_matrix

OURS = pd.DataFrame({"symbol": ["CD3E", "TBCE", "TBCE"]}, ["ENSG01.4", "ENSG02.1", "ENSG03.2"])


@pytest.mark.parametrize(
    "theirs",
    [
        pd.DataFrame(index=["ENSG03", "other", "ENSG01"]),
        pd.DataFrame(index=["ENSG03.7", "other", "ENSG01.4"]),
        pd.DataFrame(index=["TBCE-1", "other", "Cd3e"]),
        pd.DataFrame({"gene_ids": ["ENSG03", None, "ENSG01"]}, ["a", "b", "c"]),
    ],
)
def test_features_meet_by_id_of_any_version_or_by_symbol(theirs):
    assert feature_places(OURS, theirs).tolist() == [2, -1, 0]


def test_row_numbers_give_way_to_symbols():
    ours, theirs = (pd.DataFrame({"symbol": names}, ["0", "1"]) for names in (["A", "B"], ["B", "A"]))
    assert feature_places(ours, theirs).tolist() == [1, 0]


def test_an_exact_name_finds_only_itself():
    features = pd.DataFrame({"Genus": "Blautia", "Species": ["obeum", None]}, ["dl", "Dl"])
    sets = {"exact": ["dl"], "loose": ["DL"], "genus": ["g__Blautia"], "species": ["blautia_obeum"]}
    assert set_matrix(features, sets).toarray().tolist() == [[1, 0], [1, 1], [1, 1], [1, 0]]


def test_a_boolean_series_names_its_true_labels():
    assert member_names("set", pd.Series([True, None, False], list("abc"), dtype="boolean")) == ["a"]
    with pytest.raises(tb.InputError, match="True and False"):
        member_names("set", np.array([True, False]))
