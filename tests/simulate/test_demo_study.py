import numpy as np
import pytest

import topicbraid as tb
from topicbraid.divergence import jensen_shannon
from topicbraid.simulate import demo_study


@pytest.fixture(scope="module")
def demo():
    return demo_study()


def test_the_demo_has_five_clear_topics(demo):
    assert tb.choose_k(demo, range(3, 8), subject="subject", threads=1).k == 5
    true, fitted = tb.simulate.truth(demo), tb.fit(demo, 5, threads=1)
    assert jensen_shannon(true.topics.to_numpy(), fitted.topics.to_numpy()).min(axis=1).max() < 0.02


def test_the_treatment_and_the_diet_have_their_effects(demo):
    memberships = tb.simulate.truth(demo).memberships
    by_treatment = memberships.groupby(demo.obs["treatment"], observed=True).mean()
    by_diet = memberships.groupby(demo.obs["diet"], observed=True).mean()
    assert by_treatment.loc["antibiotic", "true_bloom"] > 10 * by_treatment.loc["before", "true_bloom"]
    assert by_treatment.loc["before", "true_sensitive"] > 10 * by_treatment.loc["antibiotic", "true_sensitive"]
    assert by_diet.loc["high fibre", "true_fibre"] > 5 * by_diet.loc["low fibre", "true_fibre"]


def test_the_seed_decides_the_counts(demo):
    assert np.array_equal(demo_study(0).X.toarray(), demo.X.toarray())
    assert not np.array_equal(demo_study(1).X.toarray(), demo.X.toarray())
