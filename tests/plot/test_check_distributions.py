import numpy as np
from numpy.testing import assert_allclose

import topicbraid as tb


def test_the_observed_line_is_the_histogram_of_the_samples(analysis, demo, legible):
    mask = np.arange(demo.n_vars) < 5
    check = tb.predictive_check(
        analysis.models[5], demo, tb.checks.set_fraction(mask, name="five"), draws=20, threads=1
    )
    figure = tb.plot.check_distributions(check)
    assert "five" in legible(figure)
    x, y = figure.axes[0].lines[-1].get_xydata().T
    counts = demo.X.toarray()
    fractions = np.clip(counts[:, mask].sum(axis=1) / counts.sum(axis=1), x[0], x[-1])
    assert_allclose(y[::2], np.histogram(fractions, [*x[::2], x[-1]])[0])
