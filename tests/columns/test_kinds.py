import numpy as np
import pandas as pd
import pytest

from topicbraid.columns.kinds import is_quantity, subject_column


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0.5, 10, 200] * 9, False),
        ([*range(15), np.nan] * 2, False),
        ([*range(1, 16)] * 2, False),
        ([*range(2, 17)] * 2, True),
        ([*range(14), 15] * 2, True),
        ([*range(15), *range(14)], True),
        (list("abcdefghijklmnop"), False),
    ],
)
def test_few_values_and_runs_of_repeated_codes_are_levels(values, expected):
    assert is_quantity(pd.Series(values)) == expected


@pytest.mark.parametrize("name", ["subject", "host_subject_id", "Patient ID", "donor_id", "Participant"])
def test_a_plainly_named_column_that_repeats_is_the_subject(name):
    assert subject_column(pd.DataFrame({"subject_age": [1, 1, 2], name: list("aab")})) == name
    assert subject_column(pd.DataFrame({name: list("abc")})) is None
