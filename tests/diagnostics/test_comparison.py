import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import topicbraid as tb


def test_shallow_samples_are_in_no_test(small_study):
    counts = small_study.to_df().astype(int) * 10
    counts.iloc[:3] = np.eye(3, counts.shape[1], dtype=int) * 4
    model = tb.fit(counts, 3, restarts=1)
    model.samples = small_study.obs.assign(
        subject=small_study.obs["subject"].mask(small_study.obs_names == counts.index[9])
    )
    kept = tb.TopicModel(model.memberships.drop(counts.index[[0, 1, 2, 9]]), samples=model.samples)
    for test, column in (tb.associate, "effect"), (tb.omnibus, "explained"):
        table = test(model, "arm", subject="subject")
        assert table[["n_samples", "n_shallow", "n_missing"]].iloc[0].tolist() == [44, 3, 1]
        assert_allclose(table[column], test(kept, "arm", subject="subject")[column], rtol=1e-5)
    steps = tb.transitions(model, "subject", "day")
    assert steps["n"].sum() == 44 - 12 and set(steps["n_shallow"]) == {3}
    assert "shallow samples (3)" in tb.markers(model, counts).attrs["notes"][0]


@pytest.mark.parametrize("test", [tb.associate, tb.omnibus])
def test_a_covariate_that_the_corrected_batches_determine_has_no_p_value(small_study, test):
    plate = pd.Series(np.arange(48) // 12, small_study.obs_names, name="plate")
    model = tb.fit(small_study, 3, correct=plate, restarts=1)
    table = test(model, "arm", subject="subject")
    assert table["p_value"].isna().all() and table["note"].str.contains("corrected for plate").all()
    assert test(model, "day", subject="subject", categorical="day")["p_value"].notna().all()
