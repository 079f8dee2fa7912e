import numpy as np
from numpy.testing import assert_allclose
from scipy import sparse

from topicbraid.fitting.count_blocks import hold_packed
from topicbraid.fitting.kernels.packing import pack
from topicbraid.fitting.search.sketch import Pilot


def test_the_sketch_prefers_rare_markers_to_common_genes_that_do_not_vary():
    rng, kinds = np.random.default_rng(0), np.arange(4000) % 10
    markers = np.where(np.arange(100) % 10 == kinds[:, None], 1.5, 0)
    rates = np.hstack([np.full((4000, 2100), 0.3), markers])
    table = hold_packed(pack(sparse.csr_array(rng.poisson(rates))), np.ones(2200))
    pilot = Pilot.of(table, rng, {})
    assert set(range(2100, 2200)) <= set(pilot.kept) and len(pilot.kept) < 1000
    assert_allclose(pilot.sketch.depths, table.depths, rtol=0.02)

    topics = rng.random((2200, 3)).astype(np.float32)
    again = pilot.lift(pilot.lower(topics))
    assert_allclose(again[pilot.kept], topics[pilot.kept])
    assert_allclose(again.sum(axis=0), topics.sum(axis=0), rtol=1e-4)
