import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import topicbraid as tb


@pytest.fixture(scope="module")
def fitted():
    adata = tb.simulate.lda()
    return tb.fit(adata, 5, restarts=1), adata.to_df()


def test_training_samples_come_back_where_they_were(fitted):
    model, counts = fitted
    assert_allclose(tb.project(model, counts), model.memberships, atol=1e-3)


def test_a_sample_is_the_same_alone_in_a_batch_or_with_shuffled_features(fitted):
    model, counts = fitted
    alone = tb.project(model, counts.iloc[[17]].sample(frac=1, axis=1, random_state=0))
    assert_frame_equal(alone, tb.project(model, counts).iloc[[17]], check_exact=True)


def test_counts_in_unknown_features_are_reported(fitted):
    model, counts = fitted
    new = counts.iloc[:1].assign(novel=19 * counts.iloc[0].sum())
    with pytest.warns(tb.TopicbraidWarning, match="95.0%"):
        placed = tb.project(model, new)
    assert placed.attrs["unused_share"] == pytest.approx(0.95)
    assert_allclose(placed, tb.project(model, counts.iloc[:1]))


def test_a_sample_with_nothing_usable_is_uniform_and_listed(fitted):
    model, counts = fitted
    new = counts.iloc[:2].mul([1, 0], axis=0)
    with pytest.warns(tb.TopicbraidWarning, match="uniform"):
        placed = tb.project(model, new)
    assert placed.attrs["empty_samples"] == [new.index[1]]
    assert_allclose(placed.iloc[1], 0.2)


def test_labels_that_do_not_match_are_an_error_with_examples(fitted):
    model, counts = fitted
    with pytest.raises(tb.InputError, match=f"'x'.*'{counts.columns[0]}'"):
        tb.project(model, pd.DataFrame({"x": [1]}))
    with pytest.raises(tb.InputError, match="Too few shared features: 0"):
        tb.log_likelihood(model, np.asarray(counts))


def test_the_likelihood_meets_counts_by_label(fitted):
    model, counts = fitted
    shuffled = counts.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=1)
    assert tb.log_likelihood(model, shuffled) == pytest.approx(tb.log_likelihood(model, counts), rel=1e-12)
