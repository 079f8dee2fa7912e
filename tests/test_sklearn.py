import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import topicbraid as tb
from topicbraid.sklearn import LDA


@parametrize_with_checks([LDA()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("options", [{}, {"balance": True, "depth_cap": 100}])
def test_is_the_same_fit_and_projection(options):
    counts = tb.simulate.lda(30, 50, 3, depth=300).to_df()
    lda, model = LDA(3, random_state=5, **options).fit(counts), tb.fit(counts, 3, rng=5, **options)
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


def test_a_grid_search_finds_the_number_of_topics():
    counts = tb.simulate.lda(150, 100, 4, depth=500).to_df()
    search = GridSearchCV(LDA(restarts=2), {"n_components": [2, 4, 12]}, cv=3).fit(counts)
    assert search.best_params_ == {"n_components": 4}


def test_takes_a_multiindex_on_either_axis():
    counts = tb.simulate.lda(12, 6, 2, depth=300).to_df()
    nested = counts.set_axis(pd.MultiIndex.from_product([["a", "b"], range(6)]))
    nested.columns = pd.MultiIndex.from_product([["x", "y"], range(3)])
    assert_array_equal(LDA(2).fit_transform(nested), LDA(2).fit_transform(counts))
