import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from scipy.spatial.distance import jensenshannon

import topicbraid as tb
from topicbraid.model import FitRecord, Run


def test_topics_are_matched_one_to_one_among_finished_restarts(given):
    topics = np.kron(np.eye(3), np.full(4, 1 / 4))
    model, moved = given(topics), np.vstack([topics[[1, 0]], np.full(12, 1 / 12)])
    runs = [
        Run(restart, pd.DataFrame(found), objective=-1.0, passes=9, converged=restart < 3, best=restart == 0)
        for restart, found in enumerate([topics, topics[::-1], moved, moved])
    ]
    model.record = FitRecord(0.1, 0.1, rng=0, layer=None, estimated=False, runs=tuple(runs), dropped_samples=())
    table = tb.stability(tb.Ensemble([model]))
    assert_allclose(table["stability"], [1, 1, 1 - jensenshannon(topics[2], moved[2], 2) ** 2 / 2])
    assert table["matched_fraction"].tolist() == [1, 1, 0.5] and set(table["n_restarts"]) == {2}


def test_one_start_has_no_stability(standard):
    table = tb.stability(tb.sweep(standard[0], [2], restarts=1))
    assert table["stability"].isna().all() and set(table["n_restarts"]) == {0}
