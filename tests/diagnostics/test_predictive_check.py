import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import topicbraid as tb
from topicbraid import checks

SET = [f"feature_{number}" for number in range(1, 41)]


def check(model, adata, statistic, **options):
    return tb.predictive_check(model, adata, statistic, **({"draws": 100, "threads": 1} | options))


def refitted(adata, x, statistic, **options):
    adata = adata.copy()
    adata.X = sparse.csr_matrix(x)
    table = check(tb.fit(adata, 5, restarts=2, threads=1), adata, statistic, **options).table
    return table.set_index(["group", "statistic"])


@pytest.mark.parametrize("depth", [10_000, 500])
def test_counts_from_the_model_are_seldom_flagged(depth):
    adata = tb.simulate.lda(depth=depth, rng=1)
    model, batch = tb.fit(adata, 5, restarts=2, threads=1), pd.Series(np.arange(250) % 3, adata.obs_names)
    usual = [checks.set_fraction(SET), checks.set_counts(SET), checks.pearson, checks.leftover_structure()]
    table = pd.concat(
        [
            check(model, adata, usual, by=batch).table,
            check(model, adata, checks.high_membership(), by=batch, draws=30).table,
            check(model, adata, checks.depth, by=batch, depth="simulated").table,
        ]
    )
    assert len(table) == 72
    assert table["flagged"].mean() <= 0.05
    assert table["ratio"].median() == pytest.approx(1, abs=0.02)


def test_samples_with_too_much_of_a_set_show_in_its_spread_and_not_its_mean(standard):
    x = standard[0].X.toarray()
    x[::10, :40] *= 5
    flagged = refitted(standard[0], x, checks.set_fraction(SET))["flagged"]["all"]
    assert flagged.to_dict() == {"mean": False, "sd": True, "outliers": True}


def test_a_batch_with_a_doubled_set_is_flagged_in_its_row(standard):
    x = standard[0].X.toarray()
    x[::3, :40] *= 2
    table = refitted(standard[0], x, checks.set_fraction(SET), by="batch")
    assert table.loc[("a", "mean"), "flagged"] and table.loc[("a", "mean"), "ratio"] > 1.25
    assert not table.loc[("all", "mean"), "flagged"]


def test_too_few_topics_leave_structure(standard):
    adata = standard[0]
    (row,) = check(tb.fit(adata, 4, restarts=1), adata, checks.leftover_structure()).table.itertuples()
    assert row.flagged and row.ratio > 10


def test_two_depths_are_flagged_only_with_simulated_depths(standard):
    x = standard[0].X.toarray()
    x[::3] = np.random.default_rng(0).binomial(x[::3], 0.1)
    simulated = refitted(standard[0], x, checks.depth(), by="batch", depth="simulated")
    assert simulated.loc[[("a", "mean"), ("b", "mean"), ("all", "median")], "flagged"].all()
    assert set(simulated["depth"]) == {"simulated"}
    assert_allclose(refitted(standard[0], x, checks.depth(), by="batch")["ratio"], 1)


def test_overdispersion_is_flagged_by_pearson(standard):
    x, rng = standard[0].X.toarray(), np.random.default_rng(0)
    assert refitted(standard[0], np.rint(x * rng.gamma(20, 1 / 20, x.shape)), checks.pearson())["flagged"].all()


def test_observed_values_match_plain(standard):
    adata, model = standard
    x = adata.X.toarray()
    fractions, common = x[:, :40].sum(axis=1) / x.sum(axis=1), np.argsort(-x.sum(axis=0), kind="stable")[:200]
    scaled = (x / np.sqrt(np.outer(x.sum(axis=1), x.sum(axis=0) / x.sum()).clip(1e-9)))[:, common]
    statistics = [checks.set_fraction(SET), checks.leftover_structure(), checks.high_membership(0.3)]
    observed = check(model, adata, statistics, draws=2).table.set_index("statistic")["observed"]
    assert_allclose(observed[["mean", "sd"]], [fractions.mean(), fractions.std(ddof=1)])
    assert_allclose(observed["leftover_structure"], np.linalg.svd(scaled)[1][5] ** 2 / 250)
    assert_allclose(observed[model.memberships.columns], (model.memberships > 0.3).sum(), atol=1)


def test_drawing_a_set_as_one_feature_agrees_with_drawing_every_feature():
    adata = tb.simulate.lda(60, 100, 3, depth=200)
    model = tb.fit(adata, 3, restarts=1)
    pooled = check(model, adata, checks.set_counts(SET), draws=400).replicates[0]
    result = check(model, adata, lambda x: x[:, :40].sum() / 60, draws=400)
    whole, (row,) = result.replicates[0], result.table.itertuples()
    assert pooled.mean() == pytest.approx(whole.mean(), abs=whole.std() / 4)
    assert pooled.std() == pytest.approx(whole.std(), rel=0.15)
    assert row.observed == adata.X[:, :40].sum() / 60
    assert row.tail_fraction == min((whole >= row.observed).mean(), (whole <= row.observed).mean())
    assert row.ratio == pytest.approx(row.observed / whole.mean())


def test_a_function_may_return_names_and_cannot_change_the_counts(standard):
    adata, model = standard
    total = adata.X.sum()

    def careless(x):
        found = {"total": x.sum(), "rows": x.shape[0]}
        x.data[:] = 0
        return found

    table = check(model, adata, careless, draws=2).table
    assert table[["check", "statistic", "observed", "replicated"]].to_numpy().tolist() == [
        ["careless", "total", total, total],
        ["careless", "rows", 250, 250],
    ]
    assert adata.X.sum() == total


def test_a_subset_and_a_subsample_are_stated(standard):
    adata, model = standard
    in_a = adata.obs["batch"] == "a"
    result = check(model, adata, checks.depth(), subset=in_a)
    assert result.table["observed"][0] == pytest.approx(adata.X[in_a.to_numpy()].sum() / 84)
    assert set(result.table["n_samples"]) == {84} and not result.notes
    assert "random 50 of the 250" in repr(check(model, adata, checks.depth(), max_samples=50))


def test_the_seed_alone_decides_the_replicates(standard):
    adata, model = standard
    first, again, other = (
        check(model, adata, checks.pearson(), draws=30, rng=rng, threads=threads).replicates
        for rng, threads in [(0, 1), (0, 2), (1, 1)]
    )
    assert first.equals(again) and not first.equals(other)
    assert first[0].nunique() == 30


@pytest.mark.parametrize(
    ("statistic", "options", "message"),
    [
        ("pearson", {}, "topicbraid.checks"),
        ([], {}, "at least one"),
        (checks.set_fraction, {}, "needs its features"),
        (checks.set_fraction(["CD3D"]), {}, "'CD3D'.*feature_1"),
        (lambda x: "many", {}, "must return a number"),
        (lambda x: np.zeros(x.nnz % 7 + 2), {"draws": 8}, "same number of values"),
        (checks.leftover_structure(3), {}, "more samples and features than topics"),
        (checks.depth, {"depth": "fixed"}, "simulated"),
        (checks.depth, {"by": "lane"}, "no column 'lane'"),
        (checks.depth, {"subset": "batch"}, "True for some"),
        (checks.depth, {"draws": 1}, "at least 2"),
    ],
)
def test_bad_arguments_are_named(standard, statistic, options, message):
    with pytest.raises(tb.InputError, match=message):
        check(standard[1], standard[0], statistic, **({"draws": 2} | options))


def test_shallow_samples_are_left_out_and_counted(standard):
    adata = standard[0].copy()
    x = adata.X.toarray()
    x[:7] = np.random.default_rng(0).binomial(x[:7], 0.002)
    adata.X = sparse.csr_matrix(x)
    result = check(standard[1], adata, checks.depth(), draws=2)
    assert set(result.table["n_samples"]) == {243} and result.notes == ["Shallow samples (7) were left out."]
    assert result.table["observed"][0] == pytest.approx(x[7:].sum() / 243)
    with pytest.raises(tb.InputError, match="empty or shallow"):
        check(standard[1], adata, checks.depth(), subset=pd.Series(np.arange(250) < 7, adata.obs_names))


def test_histograms_hold_every_sample_and_show_a_tail_that_the_replicates_lack(standard):
    adata = standard[0].copy()
    x = adata.X.toarray()
    x[::10, :40] *= 8
    adata.X = sparse.csr_matrix(x)
    statistics = [checks.set_fraction(SET), checks.depth(), checks.pearson(), checks.leftover_structure()]
    bins = check(standard[1], adata, statistics, draws=20).distributions
    assert bins.groupby("check")["scale"].first().to_dict() == {
        "set_fraction": "linear",
        "depth": "log",
        "pearson": "log",
    }
    assert_allclose(bins.groupby("check")[["observed", "replicated"]].sum(), 250)
    own = bins[bins["check"] == "set_fraction"]
    edges = [*own["start"], own["stop"].iloc[-1]]
    assert own["observed"].tolist() == np.histogram(x[:, :40].sum(axis=1) / x.sum(axis=1), edges)[0].tolist()
    assert own["observed"][own["high"] == 0].sum() >= 20


def test_replicates_of_a_corrected_model_carry_each_batchs_factors(standard):
    adata, rng = standard[0].copy(), np.random.default_rng(0)
    x = adata.X.toarray()
    x[1::3, :40] = rng.binomial(x[1::3, :40], 0.3)
    adata.X = sparse.csr_matrix(x)
    statistics = [checks.set_fraction(SET), lambda x: x[:, :40].sum() / x.sum(), checks.high_membership()]

    def ratios(**options):
        model = tb.fit(adata, 5, restarts=1, threads=1, **options)
        table = check(model, adata, statistics, by="batch", draws=4, max_samples=120).table
        return table[table["group"] == "b"].set_index("statistic")["ratio"]

    corrected = ratios(correct="batch")
    assert (ratios()[["mean", "custom"]] < 0.6).all()
    assert_allclose(corrected[["mean", "custom"]], 1, atol=0.05)
    assert_allclose(corrected.filter(like="k5_t"), 1, atol=0.25)
