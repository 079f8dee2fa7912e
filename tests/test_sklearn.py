import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import topicbraid as tb
from topicbraid.sklearn import LDA


@parametrize_with_checks([LDA()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_is_the_same_fit_and_projection():
    counts = tb.simulate.lda(30, 50, 3, depth=300).to_df()
    lda, model = LDA(3, random_state=5).fit(counts), tb.fit(counts, 3, rng=5)
    assert_array_equal(lda.components_, model.topics)
    assert_allclose(lda.transform(counts), tb.project(model, counts), atol=1e-6)
    assert lda.model_.topics.columns.tolist() == counts.columns.tolist()


def test_after_count_vectorizer_with_named_output():
    texts = ["cat dog cat pet", "dog pet dog", "bond stock bank", "stock bank bank", ""]
    pipeline = make_pipeline(CountVectorizer(), LDA(2).set_output(transform="pandas"))
    memberships = pipeline.fit_transform(texts)
    assert memberships.columns.tolist() == ["lda0", "lda1"]
    first, second, third, fourth = memberships[:4].idxmax(axis=1)
    assert first == second != third == fourth
    assert_allclose([memberships.iloc[4], pipeline.transform(["unseen words"]).iloc[0]], 0.5)


@pytest.mark.filterwarnings("error")
def test_takes_proportions():
    proportions = np.random.default_rng(0).dirichlet(np.ones(6), 20)
    assert_allclose(LDA(2).fit_transform(proportions).sum(axis=1), 1)
