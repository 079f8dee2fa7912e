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
    with pytest.raises(tb.InputError, match="Too few shared features: 3 "):
        tb.project(model, counts.rename(columns=lambda name: name if name in counts.columns[:3] else f"other {name}"))


def test_features_meet_by_versioned_id_or_symbol(fitted):
    model, counts = fitted
    ids = [f"ENSG{number:011}" for number in range(counts.shape[1])]
    features = pd.DataFrame({"symbol": counts.columns}, ids)
    by_id = tb.TopicModel(model.memberships, model.topics.set_axis(ids, axis=1), features=features)
    for labels in counts.columns, [f"{one}.7" for one in ids]:
        assert_allclose(tb.project(by_id, counts.set_axis(labels, axis=1)), tb.project(model, counts), atol=1e-6)


def test_profiles_are_compared_on_the_features_that_were_measured():
    profiles = pd.DataFrame([[60, 20, 20], [0, 9, 1]], ["x", "y"], ["unmeasured", "a", "b"])
    placed = tb.project(tb.TopicModel.from_topics(profiles), pd.DataFrame({"a": [70_000], "b": [30_000]}))
    assert_allclose(placed, [[0.5, 0.5]], atol=1e-3)  # half of (0.5, 0.5) and half of (0.9, 0.1)
