import numpy as np
import pytest

import topicbraid as tb
from topicbraid.counts import as_counts
from topicbraid.fitting.heldout import heldout_score, split_counts

SPECIES = ["iners", "crispatus", "gasseri", "jensenii"]


def lactobacillus_weights(model):
    """Topics × the four species."""
    taxa = model.features.astype(str)
    return {
        name: model.topics.loc[:, (taxa["Genus"] == "Lactobacillus") & taxa["Species"].str.contains(name)].sum(axis=1)
        for name in SPECIES
    }


def test_each_lactobacillus_dominates_a_topic(study):
    assert min(weights.max() for weights in lactobacillus_weights(tb.fit(study("vaginal"), 12)).values()) > 0.5


def test_lactobacillus_topics_are_the_coherent_ones(study):
    ensemble = tb.sweep(study("vaginal"), range(1, 11))
    coherence = tb.align(ensemble).topics.query("model == 10").set_index("topic")["coherence"]
    leading = {name: weights.idxmax() for name, weights in lactobacillus_weights(ensemble[10]).items()}
    assert coherence[leading["crispatus"]] > 0.7
    assert coherence[list(leading.values())].mean() - coherence.drop(leading.values()).mean() >= 0.15


@pytest.mark.parametrize(("name", "seeds"), [("antibiotics", 5), ("vaginal", 5), ("pbmc", 1)])
@pytest.mark.parametrize("k", [5, 10])
def test_the_held_out_score_is_no_worse_than_the_best_peers(study, shared, name, seeds, k):
    peers = np.genfromtxt(shared / "reference/peers.tsv", delimiter="\t", names=True, dtype=None, encoding="utf-8")
    (best,) = peers["best_score"][(peers["data"] == name) & (peers["k"] == k)]
    train, test = split_counts(as_counts(study(name)), 0)
    assert (
        min(heldout_score(tb.fit(train, k, rng=seed, depth_cap=None), train, test) for seed in range(seeds))
        > best - 0.001
    )


def test_a_small_study_learns_a_stronger_prior(study):
    cells = study("pbmc")[np.random.default_rng(0).choice(3774, 200, replace=False)]
    train, test = split_counts(as_counts(cells), 0)
    learnt, fixed = (tb.fit(train, 10, restarts=1, eta=eta) for eta in (None, 0.1))
    assert learnt.eta > 0.1
    assert heldout_score(learnt, train, test) > heldout_score(fixed, train, test) + 0.02


def test_very_shallow_cells_learn_a_stronger_prior_on_memberships(shared):
    train, test = split_counts(as_counts(tb.read(shared / "formats/10x_h5/scanpy_v3.h5")), 0)
    learnt, fixed = (tb.fit(train, 10, alpha=alpha) for alpha in (None, 0.1))
    assert learnt.alpha > 0.1
    assert heldout_score(learnt, train, test) > heldout_score(fixed, train, test) + 0.04
