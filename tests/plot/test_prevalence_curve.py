import numpy as np
from numpy.testing import assert_allclose

import topicbraid as tb


def test_a_curve_is_the_fraction_of_samples_above_each_threshold(analysis, legible):
    ax = tb.plot.prevalence_curve(analysis, k=3, threshold=0.3)
    assert "threshold 0.3" in legible(ax)
    for line, values in zip(ax.lines, analysis.models[3].memberships.to_numpy().T, strict=False):
        assert_allclose(line.get_ydata(), (values > np.asarray(line.get_xdata())[:, None]).mean(axis=1))
