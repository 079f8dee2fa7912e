import numpy as np
from numpy.testing import assert_allclose

import topicbraid as tb

MODEL = tb.TopicModel(np.eye(2), np.array([[0.1, 0.6, 0.3, 0], [0.25] * 4]))


def test_curves_fall_from_the_heaviest_feature_and_give_the_concentration(legible):
    ax = tb.plot.ranked_weights(MODEL)
    assert_allclose(10 ** ax.lines[0].get_xydata()[:3], [[1, 0.6], [2, 0.3], [3, 0.1]])
    assert {"k2_t1  (0.46; 2.2)", "k2_t2  (0.25; 4.0)"} <= set(legible(ax))


def test_one_topics_features_are_named_bars(legible):
    ax = tb.plot.ranked_weights(MODEL, "k2_t1", n=2)
    assert_allclose([bar.get_width() for bar in ax.patches], [60, 30])
    assert "These 2 features hold 90.0% of the topic." in legible(ax)
