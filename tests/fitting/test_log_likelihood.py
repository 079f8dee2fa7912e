import numpy as np
import pytest

import topicbraid as tb


@pytest.fixture(scope="module")
def counts():
    return tb.simulate.lda(80, 60, 3, depth=2000).to_df()


def plain(counts, memberships, model):
    x, p = np.asarray(counts), memberships.to_numpy() @ model.topics.to_numpy()
    return x[p > 0] @ np.log(p[p > 0]) / x[p > 0].sum()


def test_counts_meet_the_model_by_label(counts):
    model = tb.fit(counts[:40], 3)
    shuffled = counts.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=1)
    assert tb.log_likelihood(model, shuffled) == pytest.approx(plain(counts[:40], model.memberships, model))
    assert tb.log_likelihood(model, counts[5:9]) == pytest.approx(plain(counts[5:9], model.memberships[5:9], model))


@pytest.mark.parametrize("labelled", [True, False])
def test_new_samples_are_placed_and_scored_on_the_features_that_the_model_has(counts, labelled):
    counts = counts.assign(late=[0] * 50 + [7] * 30)
    old, new = (part if labelled else part.to_numpy() for part in (counts[:50], counts[50:]))
    model = tb.fit(old, 3)
    assert tb.log_likelihood(model, new) == pytest.approx(plain(new, tb.project(model, new), model))


def test_other_samples_under_the_same_row_numbers_are_not_taken_for_the_models_own(counts):
    old, new = counts.to_numpy()[:40], counts.to_numpy()[40:]
    model = tb.fit(old, 3)
    with pytest.raises(tb.InputError, match="new=True"):
        tb.log_likelihood(model, new)
    assert tb.log_likelihood(model, new, new=True) == pytest.approx(plain(new, tb.project(model, new), model))
    assert tb.log_likelihood(model, new, new=False) == -np.inf  # they have counts in a feature that the model lacks
