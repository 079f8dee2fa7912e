"""What alignment shows where the truth is known. benchmarks/choosing_k.py runs the same over 30 seeds."""

import numpy as np
import pytest

import topicbraid as tb
from topicbraid.divergence import jensen_shannon

each_seed = pytest.mark.parametrize("seed", range(3))


def by_k(counts, ks, seed):
    return tb.align(tb.sweep(counts, ks, rng=seed, restarts=1)).by_model().set_index("k")


@each_seed
def test_paths_level_off_and_the_lowest_scores_drop_past_the_true_k(seed):
    table = by_k(tb.simulate.lda(rng=seed), range(1, 11), seed)
    assert table.loc[[5, 6], "n_paths"].tolist() == [5, 5]
    lowest = table[["min_coherence", "min_refinement"]]
    assert (lowest.loc[6] < lowest.loc[5]).all()


def test_scores_fall_as_the_background_grows():
    at_5 = [by_k(tb.simulate.background(alpha), range(1, 11), 0).loc[5] for alpha in (1, 0.6, 0.2, 0)]
    for score in "mean_coherence", "mean_refinement":
        assert (np.diff([row[score] for row in at_5]) < 0).all()


@each_seed
def test_variants_of_a_strain_are_the_top_switching_pairs(seed):
    counts = tb.simulate.strain_switching(rng=seed)
    ensemble, truth = tb.sweep(counts, range(5, 8), rng=seed), tb.simulate.truth(counts).topics
    nearest = jensen_shannon(ensemble[7].topics.to_numpy(), truth.to_numpy()).argmin(axis=1)
    name = dict(zip(ensemble[7].topics.index, truth.index[nearest], strict=True))
    top = tb.align(ensemble).switching(7).head(2)
    pairs = sorted(sorted([name[pair.topic], name[pair.other_topic]]) for pair in top.itertuples())
    assert pairs == [["true_1a", "true_1b"], ["true_2a", "true_2b"]]
