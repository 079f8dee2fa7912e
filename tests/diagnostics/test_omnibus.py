from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import topicbraid as tb


def model_of(logits, **columns):
    samples = pd.DataFrame(columns)
    return tb.TopicModel(special.softmax(logits, axis=1), samples=samples.set_axis(samples.index.map(str)))


def test_between_subjects_agrees_with_every_permutation_of_their_means():
    subject = np.arange(9).repeat(3)
    logits = np.random.default_rng(0).normal(size=(27, 3)) + np.outer(subject < 4, [1, 0, 0])
    model = model_of(logits, subject=subject, group=subject < 4)
    means = np.sqrt(model.memberships).groupby(subject).mean().to_numpy()
    means = means - means.mean(axis=0)
    squares = np.array([means[list(chosen)].sum(axis=0) ** 2 * 9 / 20 for chosen in combinations(range(9), 4)])
    squares, totals = np.column_stack([squares.sum(axis=1), squares]), (means**2).sum(axis=0)
    table = tb.omnibus(model, "group", subject="subject", permutations=20_000)
    assert table["topic"].tolist() == ["all", *model.memberships.columns]
    assert_allclose(table["explained"], squares[0] / [totals.sum(), *totals])
    assert_allclose(table["p_value"], (squares >= squares[0] - 1e-12).mean(axis=0), atol=0.01)
    assert_allclose(table["q_value"], [table["p_value"][0], *stats.false_discovery_control(table["p_value"][1:])])


def test_within_subjects_agrees_with_every_flip_of_their_differences():
    subject, after = np.arange(7).repeat(5), np.arange(35) % 5 < 2
    logits = np.random.default_rng(1).normal(size=(35, 3)) + np.outer(after, [0.8, 0, 0])
    model = model_of(logits, subject=subject, after=after)
    means = np.sqrt(model.memberships).groupby([after, subject]).mean()
    sums = np.abs(np.array(list(product([1, -1], repeat=7))) @ (means.loc[True] - means.loc[False]).to_numpy())
    table = tb.omnibus(model, "after", subject="subject", permutations=20_000)
    assert_allclose(table["p_value"][1:], (sums >= sums[0] - 1e-12).mean(axis=0), atol=0.01)
    assert set(table["comparison"]) == {"within subjects"} and set(table["n_subjects"]) == {7}


def test_a_confounder_in_small_skewed_groups_is_adjusted_for():
    rng, group = np.random.default_rng(2), np.repeat(np.arange(5), [4, 9, 15, 49, 60])

    def rejected(n, adjust):
        for seed in range(n):
            old = rng.random(len(group)) < np.where(group < 2, 0.9, 0.2)
            logits = 2 * rng.normal(size=(len(group), 3)) + np.outer(old, [4, 0, 0]) - [4, 1, 0]
            model = model_of(logits, group=group, old=old)
            yield (
                tb.omnibus(model, "group", independent=True, adjust=adjust, permutations=99, rng=seed)["p_value"]
                <= 0.05
            )

    assert 0.025 < np.mean(list(rejected(200, "old"))) < 0.075
    assert np.mean(list(rejected(20, ())), axis=0)[1] > 0.6


def test_halfvarsons_diagnoses_differ(study):
    table = tb.omnibus(tb.fit(study("halfvarson"), 4, restarts=1), "diagnosis", subject="subject")
    assert table["p_value"][0] < 0.01 and (table["q_value"][1:] < 0.05).sum() >= 2
    assert set(table["n_shallow"]) == {67}


def test_a_rare_level_survives_the_subsample_and_strata_are_apart():
    rare = np.arange(6000) < 10
    logits = np.random.default_rng(3).normal(size=(6000, 2)) + np.outer(rare, [3, 0])
    model = model_of(logits, rare=rare, half=np.arange(6000) // 3000)
    table = tb.omnibus(model, "rare", independent=True, within="half", permutations=199)
    assert table["p_value"][0] == 1 / 200 and "2,000 of the 3,000" in table["note"][0]
    assert table["stratum"][3] == "1" and "only one level" in table["note"][3] and np.isnan(table["q_value"][3])


@pytest.mark.parametrize(
    ("covariate", "options", "reason"),
    [
        ("group", {}, "not independent"),
        ("group", {"subject": "cage"}, "at least 5 subjects"),
        ("group", {"subject": "subject", "adjust": "cage"}, "determined"),
        ("subject", {"subject": "subject"}, "too few subjects"),
    ],
)
def test_too_little_evidence_gives_no_p_value_and_says_why(covariate, options, reason):
    at = np.arange(24)
    model = model_of(np.random.default_rng(4).normal(size=(24, 3)), subject=at // 2, cage=at // 6, group=at // 12)
    table = tb.omnibus(model, covariate, **options)
    assert table["p_value"].isna().all() and table["note"].str.contains(reason).all()


def test_a_constant_membership_does_not_differ():
    table = tb.omnibus(model_of(np.tile([0.3, 0.7], (40, 1)), group=np.arange(40) % 3), "group", independent=True)
    assert set(table["p_value"]) == {1} and set(table["explained"]) == {0}
