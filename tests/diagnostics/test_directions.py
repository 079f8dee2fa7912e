import numpy as np
import pytest
from numpy.testing import assert_allclose

from topicbraid.diagnostics.directions import nearly_empty, needed_cosine, residuals

TOPICS = np.random.default_rng(0).dirichlet(np.ones(30), 4)
FREQUENCIES = TOPICS.mean(axis=0)


def test_residuals_are_those_of_least_squares():
    scaled = TOPICS / np.sqrt(FREQUENCIES)
    for at, found in enumerate(residuals(TOPICS, FREQUENCIES)):
        base, *others = np.delete(scaled, at, axis=0)
        span = (np.array(others) - base).T
        rest = scaled[at] - base - span @ np.linalg.lstsq(span, scaled[at] - base)[0]
        assert_allclose(found, rest, atol=1e-6)


def test_copies_have_no_residual():
    assert residuals(TOPICS[[0, 0, 1, 2]], FREQUENCIES).any(axis=1).tolist() == [0, 0, 1, 1]
    assert not residuals(TOPICS[[0, 0]], FREQUENCIES).any()


def test_a_rare_topic_is_not_an_empty_one():
    memberships = np.tile([0.5, 0.498, 0.001, 0.001], (1000, 1))
    memberships[0] = [0, 0, 1, 0]
    assert nearly_empty(500 * memberships).tolist() == [0, 0, 0, 1]


def test_chance_reaches_the_needed_cosine_one_time_in_twenty():
    draws = np.random.default_rng(0).normal(size=(5000, 12, 8))
    best = (draws[..., 0] / np.linalg.norm(draws, axis=2)).max(axis=1)
    assert (best > needed_cosine(8, 12)).mean() == pytest.approx(0.05, abs=0.01)
    assert needed_cosine(1000, 12) == 0.5
