from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial import KDTree
from sklearn.metrics import adjusted_rand_score

import topicbraid as tb
from topicbraid.counts import as_counts
from topicbraid.divergence import jensen_shannon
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


def test_three_very_deep_samples_move_no_topic(study):
    swabs = study("vaginal")
    deeper = sparse.diags(np.where(np.random.default_rng(2).permutation(swabs.n_obs) < 3, 100.0, 1)) @ swabs.X
    moved = jensen_shannon(tb.fit(swabs, 6).topics.to_numpy(), tb.fit(deeper, 6).topics.to_numpy())
    assert moved.min(axis=1).max() < 0.1


def test_balance_recovers_sorted_populations(study):
    cells = study("pbmc")
    assert adjusted_rand_score(cells.obs["subpop"], tb.fit(cells, 6, balance=True).memberships.idxmax(axis=1)) > 0.88


@pytest.mark.parametrize(("name", "column", "purity"), [("kang", "group", 0.84), ("pbmc_3chem", "batch", 0.81)])
def test_corrected_batches_mix_and_cell_types_do_not(study, name, column, purity):
    cells = study(name)
    points = np.sqrt(tb.fit(cells, 10, balance=True, correct=column).memberships.to_numpy())
    nearest = KDTree(points).query(points, 16)[1][:, 1:]
    types, batches = (cells.obs[one].factorize()[0] for one in ("cell_type", column))
    alike = types[:, None] == types
    possible = ((alike & (batches[:, None] != batches)).sum(axis=1) / alike.sum(axis=1)).mean()
    assert (batches[nearest] != batches[:, None]).mean() / possible > 0.75
    assert (types[nearest] == types[:, None]).mean() > purity


@pytest.mark.parametrize("lacking", ["ctrl", "stim"])
def test_a_type_that_one_batch_lacks_keeps_its_own_topic(study, lacking):
    cells = study("kang")
    cells = cells[(cells.obs["cell_type"] != "B cells") | (cells.obs["group"] != lacking)]
    memberships, is_b = (
        tb.fit(cells, 10, balance=True, correct="group").memberships,
        cells.obs["cell_type"] == "B cells",
    )
    topic = memberships[is_b].mean().idxmax()
    assert is_b[memberships.idxmax(axis=1) == topic].mean() > 0.9
    assert memberships.loc[cells.obs["group"] == lacking, topic].mean() < 0.06


def test_designed_mixtures_are_recovered_across_protocols(study):
    wells = study("rnamix")
    found = tb.fit(wells, 3, balance=True, correct="batch", restarts=1).memberships.to_numpy()
    designed = wells.obs.filter(like="_prop").to_numpy(float)
    assert min(np.sqrt(((found[:, order] - designed) ** 2).mean()) for order in permutations(range(3))) < 0.09


def test_a_cohort_with_more_of_a_community_is_not_corrected_away(study):
    model = tb.fit(study("vaginal"), 8, correct="cohort")
    assert min(weights.max() for weights in lactobacillus_weights(model).values()) > 0.6


def test_random_batches_of_a_real_study_are_left_alone(study):
    gut = study("halfvarson")
    drawn = pd.Series(np.random.default_rng(0).integers(3, size=gut.n_obs), gut.obs_names)
    assert (tb.fit(gut, 1, correct=drawn).batch_effects == 0).all().all()


@pytest.mark.parametrize("seed", [0, 3])
def test_planted_factors_are_recovered_among_the_blooms_of_gut_samples(study, seed):
    gut, rng = study("halfvarson").copy(), np.random.default_rng(seed)
    gut.obs["kit"] = codes = rng.permutation(gut.n_obs) % 3
    truth, common = rng.normal(0, 1, (3, gut.n_vars)), np.ravel((gut.X > 0).mean(axis=0)) > 0.2
    truth -= truth.mean(axis=0)
    gut.X.data = rng.poisson(gut.X.data * 2 ** truth[np.repeat(codes, np.diff(gut.X.indptr)), gut.X.indices])
    found = tb.fit(gut, 1, correct="kit").batch_effects.to_numpy()
    assert np.corrcoef(found[:, common].ravel(), truth[:, common].ravel())[0, 1] > 0.9
