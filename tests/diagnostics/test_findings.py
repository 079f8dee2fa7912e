import numpy as np
import pytest
from scipy import sparse

import topicbraid as tb
from topicbraid.diagnostics._arguments import matched
from topicbraid.diagnostics.default_checks import run_checks
from topicbraid.diagnostics.findings import findings
from topicbraid.diagnostics.flags import gather

SET = [f"feature_{number}" for number in range(1, 13)]


def examined(adata, ks=(3,), sets=None, group=None, **options):
    """The tables of checks and findings at the first K, and the notes."""
    ensemble = tb.sweep(adata, ks, restarts=1, threads=1, **options)
    model, counts = matched(ensemble[ks[0]], adata)
    batches, groupings = [model.samples["batch"]], [model.samples[group]] if group else []
    screen = gather(model, counts.frequencies, counts.depths, None, batches, sets, None)
    tables, notes = run_checks(ensemble, counts, ks[0], screen.sets, groupings, batches, 0, 1)
    tables["samples"] = tb.deviance(model, counts)
    return tables | {"findings": findings(model, screen.apply(model)[1], tables), "notes": notes}


def simulated(samples=slice(0), features=slice(None), factor=1):
    """Three topics in three batches, with the rates of some samples and features multiplied."""
    adata = tb.simulate.lda(90, 120, 3, depth=2000, topic_prior=0.5)
    truth = tb.simulate.truth(adata)
    rates = 2000 * (truth.memberships @ truth.topics).to_numpy()
    rates[samples, features] *= factor
    adata.X = sparse.csr_matrix(np.random.default_rng(0).poisson(rates))
    adata.obs["batch"] = np.resize(["a", "b", "c"], 90)
    return adata


def test_counts_from_the_model_give_no_finding():
    table = examined(simulated(), sets={"planted": SET})["findings"]
    assert table.empty and {"rank", "finding", "advice", "leading"} <= set(table)


@pytest.mark.parametrize(
    ("fault", "finding", "advice"),
    [
        ((slice(0, None, 10), slice(12), 3), "the fraction of planted counts varies more than", "drop any"),
        ((slice(0, None, 3), slice(12), 2), "In batch a, the fraction of planted counts is higher", "--correct batch"),
        ((slice(0, None, 3), slice(12), 0.3), "In batch a, the fraction of planted counts is lower", "--correct batch"),
        ((slice(0, None, 3), slice(None), 0.1), "Samples in batch a are shallower", "--adjust batch"),
        ((slice(4), slice(None), 0.003), "4 of the 90 samples are far shallower", "--min-depth"),
        ((slice(2), slice(60, 70), 6), "2 of the 90 samples fit much worse", "samples.tsv"),
    ],
)
def test_a_planted_fault_leads_with_its_direction_and_remedy(fault, finding, advice):
    table = examined(simulated(*fault), sets={"planted": SET})["findings"].query("leading")
    assert advice in table["advice"][table["finding"].str.contains(finding)].item()
    assert table["importance"].is_monotonic_decreasing and not table["finding"].str.contains("sample_").any()


def test_a_batch_effect_outside_the_topics_and_the_sets_is_named():
    tables = examined(simulated(slice(0, None, 3), slice(40, 60), 1.6), ks=(3, 4))
    first = tables["findings"].iloc[0]
    assert first["kind"] == "batch pattern" and "--correct batch" in first["advice"]
    unrelated = examined(simulated(slice(30), slice(40, 60), 1.6), ks=(3, 4))
    assert "batch pattern" not in set(unrelated["findings"]["kind"])
    assert unrelated["checks_by_k"]["batch_fraction"].max() < 0.2


def test_a_missing_topic_is_named_by_the_k_that_removes_the_pattern():
    tables = examined(simulated(), ks=(2, 1, 3, 4))
    first = tables["findings"].iloc[0]
    assert first["kind"] == "missing topic" and "--examine 3" in first["advice"]
    ratios = tables["checks_by_k"].pivot(index="model", columns="check", values="ratio")
    assert (ratios.loc[[1, 2]] > 3).all(axis=None) and ratios.loc[[3, 4]].stack().between(0.7, 1.25).all()
    assert ratios.loc[2, "pearson"] == tables["checks"].query("check == 'pearson'")["ratio"].item()
    assert "Fit larger Ks" in examined(simulated(), ks=(2,))["findings"]["advice"].iloc[0]


def test_a_rare_set_and_kinds_that_differ_in_depth_are_not_flagged():
    adata = simulated(slice(30), slice(None), 8)
    adata.obs["kind"] = np.arange(90) < 30
    x = adata.X.toarray()
    x[:, 0] = 40 * (np.arange(90) % 15 == 0)
    adata.X = sparse.csr_matrix(x)
    tables = examined(adata, sets={"rare": ["feature_1"]}, group="kind")
    assert not tables["checks"].query("check in ['depth', 'rare']")["flagged"].any()
    assert "under 0.5% of the counts: rare." in tables["notes"][0]


def test_an_option_is_named_only_until_it_is_used(study):
    adata = study("pbmc_3chem")
    plain, mended = (examined(adata, (6,), **options) for options in ({}, {"balance": True, "correct": "batch"}))
    table = plain["findings"]
    assert table["leading"].tolist() == [True] * 5 + [False] * (len(table) - 5)
    assert table["kind"][0] == "batch" and "--correct batch" in table["advice"][0]
    assert "--balance" in table.set_index("kind")["advice"]["ribosomal"]
    assert not mended["findings"]["advice"].str.contains("--correct|--balance").any()
    used = plain["checks"].query("by == ''").groupby("check")["n_samples"].first()
    assert used[["pearson", "ribosomal"]].tolist() == [150, 1200]
