import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

import topicbraid as tb


def small(n_samples=80, **options):
    return tb.simulate.lda(n_samples, 150, 3, depth=2000, **options)


@pytest.mark.parametrize(
    ("alpha", "options", "largest", "expected"),
    [
        (1, {}, 8, 5),
        (0.6, {}, 8, 5),
        (0.4, {}, 8, 5),
        (0, {}, 8, 1),
        (1, {"k": 1}, 8, 1),
        (1, {"k": 3}, 10, 3),
        (1, {"k": 7}, 10, 7),
        (1, {"depth": 500}, 8, 5),
    ],
)
def test_finds_the_true_k(alpha, options, largest, expected):
    # Half the standard number of features keeps this quick. benchmarks/choosing_k.py runs 30 seeds at full size.
    choice = tb.choose_k(tb.simulate.background(alpha, n_features=500, **options), range(1, largest + 1))
    assert choice.k == expected and choice.agreement.index.tolist() == list(range(1, largest + 1))


@pytest.mark.parametrize("seed", range(4))
def test_chance_agreement_over_few_features_is_not_structure(seed):
    noise = np.random.default_rng(seed).multinomial(1000, np.arange(1, 7) / 21, 120)
    assert tb.choose_k(noise, range(1, 9)).k == 1
    assert tb.choose_k(tb.simulate.lda(120, 8, 3, topic_prior=0.5, rng=seed), range(1, 9)).k == 3


@pytest.mark.parametrize(("k", "n_features"), [(1, 50), (3, 40), (3, 200)])
def test_rarefying_deep_samples_makes_no_structure(k, n_features):
    assert tb.choose_k(tb.simulate.lda(100, n_features, k, depth=1e6, topic_prior=0.5), range(1, 6)).k == k


def test_topics_that_the_prior_shapes_are_not_structure():
    assert tb.choose_k(np.tile(np.arange(1, 50), (40, 1)), range(1, 4)).k == 1
    assert tb.choose_k(small().X * 0.01, range(1, 6), estimated=True).k == 3


def test_topics_of_single_subjects_do_not_come_back_in_other_subjects():
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(10), 12)
    counts = AnnData(rng.multinomial(3000, rng.dirichlet(np.full(600, 2), 10)[subjects]))
    counts.obs["subject"] = subjects
    whole = tb.choose_k(counts, [2, 3, 10], subject="subject")
    assert whole.k == 1 and "10 subjects" in whole.notes[0]
    nine = counts[subjects < 9]
    within = tb.choose_k(nine, [9], subject=nine.obs["subject"].iloc[::-1], restarts=4)
    assert within.k == 9 and "within each subject" in within.notes[0]


def test_a_plainly_named_subject_is_kept_whole_unless_samples_are_independent():
    rng, subjects = np.random.default_rng(0), np.repeat(np.arange(12), 10)
    counts = AnnData(rng.multinomial(3000, rng.dirichlet(np.full(300, 2), 12)[subjects]))
    counts.obs["host_subject_id"] = subjects
    found = tb.choose_k(counts, range(1, 14))
    assert (found.k, found.k_range, found.tested_in) == (1, (1, 1), "other subjects")
    assert "'host_subject_id' was taken as the subject" in found.notes[0]
    assert tb.choose_k(counts, range(1, 14), independent=True).k == 12


def test_topics_past_the_list_are_noticed_and_found_in_a_longer_one():
    counts = tb.simulate.lda(200, 300, 18, depth=3000, membership_prior=0.1)
    short, long = tb.choose_k(counts, range(1, 11)), tb.choose_k(counts, range(1, 21))
    assert short.at_limit and "there may be more" in short.headline
    assert (long.k, long.at_limit) == (18, False)


def test_a_list_that_misses_the_answer_says_where_it_lies():
    choice = tb.choose_k(small(), [6, 8])
    assert choice.k == 1 and "about K=3" in choice.notes[-1]


def test_the_headline_claims_only_the_topics_that_recur():
    choice = tb.choose_k(small(), range(1, 6))
    assert choice.k_range == (3, 3)
    for recurs, claim in ([True] * 3, "all 3 of its topics recur"), ([True, False, True], "2 of its 3 topics recur"):
        table = pd.DataFrame({"k": [1, 3, 3, 3], "recurs": [True, *recurs]})
        assert choice.counting(table).headline == f"K=3 is suggested: {claim} in other samples."


def test_a_choice_of_storage_format_1_keeps_its_own_method():
    choice = tb.Choice(2, pd.DataFrame({"k": [1, 2], "agreement": [1, 0.9]}), [], 0.35)
    assert choice.k_range == (2, 2) and "K=2" in choice.headline and "median cosine" in choice.method


def test_a_k_has_the_same_figures_in_any_list_and_on_any_threads():
    alone, among = tb.choose_k(small(), [3], threads=1), tb.choose_k(small(), range(1, 5), threads=2)
    pd.testing.assert_series_equal(alone.table.iloc[0], among.table.iloc[2], check_names=False, check_exact=True)
    assert "largest K tested" in alone.notes[-1] and "largest" not in " ".join(among.notes)
    assert among.table["heldout_log_likelihood"][:3].is_monotonic_increasing


@pytest.mark.parametrize(("n_samples", "tested"), [(1, [1]), (7, [1]), (13, [1, 2, 3])])
def test_skips_k_above_a_quarter_of_the_samples(n_samples, tested):
    choice = tb.choose_k(small(n_samples), range(1, 6))
    assert choice.agreement.index.tolist() == tested
    assert f"K={tested[-1] + 1} and above were skipped" in " ".join(choice.notes)


def test_states_its_subsample_and_leaves_out_empty_samples():
    counts = small(300).X.toarray()
    counts[:50] = 0
    choice = tb.choose_k(counts, range(2, 5), max_samples=100)
    assert choice.k == 3 and "100 of the 250 samples" in choice.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"ks": []}, "No K"), ({"subject": "donor"}, "donor"), ({"rng": -1}, "rng"), ({"max_samples": 1}, "max_samples")],
)
def test_bad_options(options, message):
    with pytest.raises(tb.InputError, match=message):
        tb.choose_k(small(), **{"ks": [2]} | options)
