import pytest
from numpy.testing import assert_allclose

import topicbraid as tb


@pytest.mark.parametrize("m", [1, 7, 50])
def test_equal_weight_on_m_features_gives_m_effective_features(given, m):
    summary = tb.summarize(given([[1 / m] * m + [0] * 3]))
    assert_allclose(summary[["effective_features", "concentration"]], [[m, 1 / m]])


def test_a_model_without_topics_has_a_summary(standard):
    adata, model = standard
    summary = tb.summarize(tb.TopicModel(model.memberships), adata)
    assert_allclose(summary["share"], model.shares)
    assert "concentration" not in summary and "of 250 samples" in summary["description"][0]
