import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import topicbraid as tb

PROFILES = pd.DataFrame([[6, 2, 0], [1, 1, 2]], ["B", "T"], ["CD79A", "ACTB", "CD3E"])


def test_profiles_become_a_model_with_no_samples_that_can_be_saved(tmp_path):
    tb.save(tb.TopicModel.from_topics(PROFILES), tmp_path / "profiles.h5")
    model = tb.load(tmp_path / "profiles.h5")[2]
    assert_frame_equal(model.topics, PROFILES.div([8, 4], axis=0))
    assert model.memberships.shape == (0, 2) and model.shares.tolist() == [0.5, 0.5]
    assert_allclose(tb.project(model, 10_000 * PROFILES), np.eye(2), atol=0.01)
    with pytest.raises(tb.InputError, match="no samples"):
        tb.deviance(model, PROFILES)


@pytest.mark.parametrize(
    ("profiles", "message"),
    [(PROFILES.T, "transpose"), (PROFILES - 1, "negative"), (PROFILES.mul([1, 0], axis=0), "'T'")],
)
def test_what_cannot_be_profiles_is_refused(profiles, message):
    with pytest.raises(tb.InputError, match=message):
        tb.TopicModel.from_topics(profiles)


def test_failed_libraries_are_shallow_where_the_depths_are_known():
    x = np.random.default_rng(0).multinomial([30, 0] + [5000] * 8, np.full(6, 1 / 6))
    with pytest.warns(tb.TopicbraidWarning, match="no counts"):
        model = tb.fit(x, 2)
    assert model.shallow.tolist() == [True] + [False] * 8
    assert not tb.TopicModel(model.memberships).shallow.any()
