import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import topicbraid as tb


def study_of(rng, sizes, effect=0.0, **columns):
    """Subjects whose samples are alike; ``effect`` raises the first topic's log odds with ``x``."""
    subject = np.repeat(np.arange(len(sizes)), sizes)
    samples = pd.DataFrame({"subject": subject} | {name: make(subject) for name, make in columns.items()})
    logits = rng.normal(size=(len(sizes), 4))[subject] + 0.5 * rng.normal(size=(len(subject), 4))
    if effect:
        logits[:, 0] += effect * samples["x"]
    return tb.TopicModel(special.softmax(logits, axis=1), samples=samples.set_axis(samples.index.map(str)))


def test_no_effect_is_seldom_found_and_a_real_one_is():
    rng = np.random.default_rng(0)

    def p_values(effect, n, **options):
        models = (study_of(rng, [15] * 20, effect, x=lambda subject: subject < 10) for _ in range(n))
        return np.array([tb.associate(model, "x", **options)["p_value"] for model in models])

    assert 0.02 <= (p_values(0, 250, subject="subject") < 0.05).mean() <= 0.08
    assert (p_values(0, 30, independent=True) < 0.05).mean() > 0.4
    assert (p_values(2.5, 30, subject="subject")[:, 0] < 0.05).mean() >= 0.9


def test_between_subjects_is_a_t_test_of_their_means():
    model = study_of(np.random.default_rng(1), [2, 9, 30, 4] * 3, 1, x=lambda subject: subject < 6)
    means = model.memberships.groupby(model.samples["subject"]).mean().to_numpy()
    expected, table = stats.ttest_ind(means[:6], means[6:]), tb.associate(model, "x", subject="subject")
    assert_allclose(table["effect"], means[:6].mean(axis=0) - means[6:].mean(axis=0))
    assert_allclose(table["p_value"], expected.pvalue)
    assert_allclose([table["low"], table["high"]], expected.confidence_interval())
    assert_allclose(table["q_value"], stats.false_discovery_control(expected.pvalue))
    assert table[["level", "reference", "comparison"]].iloc[0].tolist() == ["True", "False", "between subjects"]
    assert table[["n_samples", "n_subjects", "n_level", "n_reference"]].iloc[0].tolist() == [135, 12, 6, 6]


def test_within_subjects_is_a_paired_t_test():
    model = study_of(np.random.default_rng(2), [4, 9, 30] * 3, 1, x=lambda subject: np.arange(len(subject)) % 3 == 0)
    means = model.memberships.groupby([model.samples["x"], model.samples["subject"]]).mean()
    table = tb.associate(model, "x", subject="subject")
    assert_allclose(table["effect"], (means.loc[True] - means.loc[False]).mean())
    assert_allclose(table["p_value"], stats.ttest_rel(means.loc[True], means.loc[False]).pvalue)
    assert set(table["comparison"]) == {"within subjects"}


def inverse_root(matrix):
    values, vectors = np.linalg.eigh(matrix)
    kept = values > 1e-9
    return vectors[:, kept] / np.sqrt(values[kept]) @ vectors[:, kept].T


def plain_test(y, design, weights, clusters):
    """Bell and McCaffrey's test of the first coefficient, with every matrix written out."""
    x, y = design * np.sqrt(weights)[:, None], y * np.sqrt(weights)
    estimator, rest = np.linalg.pinv(x)[0], np.eye(len(x)) - x @ np.linalg.pinv(x)
    masks = [clusters == cluster for cluster in np.unique(clusters)]
    parts = np.array([estimator[m] @ inverse_root(rest[m][:, m]) @ rest[m] for m in masks])
    sizes, squares = np.array([(estimator[m] ** 2).sum() for m in masks]), (parts @ y) ** 2
    eigenvalues = np.linalg.eigvalsh(parts @ parts.T)
    error = np.sqrt(max(squares.sum(), (squares / sizes).mean() * sizes.sum()))
    return estimator @ y, 2 * stats.t.sf(abs(estimator @ y) / error, eigenvalues.sum() ** 2 / (eigenvalues**2).sum())


@pytest.mark.parametrize("units", ["between", "within", "independent"])
def test_an_adjusted_slope_matches_plain(units):
    rng = np.random.default_rng(3)
    model = study_of(
        rng,
        [3, 8, 5, 12, 4, 7, 6],
        x=lambda subject: 1000 + 50 * (subject**2 if units == "between" else rng.normal(size=len(subject))),
        age=lambda subject: rng.integers(0, 3, len(subject)),
        kit=lambda subject: rng.choice(["a", "b"], len(subject)),
        lane=lambda subject: rng.integers(1, 5, len(subject)),
    )
    samples, subject = model.samples, model.samples["subject"].to_numpy()
    intercepts = np.eye(7)[subject] if units == "within" else np.ones(len(subject))
    lanes = pd.get_dummies(samples["lane"], drop_first=True, dtype=float)
    design = np.column_stack([samples["x"], samples["age"], samples["kit"] == "b", lanes, intercepts])
    clusters = np.arange(len(subject)) if units == "independent" else subject
    options = {"independent": True} if units == "independent" else {"subject": "subject"}
    table = tb.associate(model, "x", adjust=["age", "kit", "lane"], numeric=["x", "age"], **options)
    assert set(table["adjusted_for"]) == {"age (slope), kit (2 levels), lane (4 levels)"}
    expected = [
        plain_test(y, design, 1 / np.bincount(clusters)[clusters], clusters) for y in model.memberships.T.values
    ]
    assert_allclose(table[["effect", "p_value"]], expected, rtol=1e-5)


def test_adjusting_removes_a_confounded_effect():
    rng = np.random.default_rng(4)
    model = study_of(
        rng, [3] * 200, 3, x=lambda s: s < 100, drug=lambda s: np.where((s < 100) ^ (s % 5 == 0), "y", "n")
    )
    assert tb.associate(model, "drug", subject="subject")["p_value"][0] < 1e-4
    assert tb.associate(model, "drug", subject="subject", adjust="x")["p_value"][0] > 0.05
    same = tb.associate(model, "x", subject="subject", adjust=model.samples["x"].rename("copy"))
    assert same["effect"].isna().all() and "determined" in same["note"][0]


@pytest.mark.parametrize("reference", [None, 2])
def test_each_of_many_levels_matches_plain(reference):
    rng = np.random.default_rng(7)
    model = study_of(
        rng, [3] * 30, x=lambda subject: subject % 4, site=lambda subject: rng.integers(0, 5, len(subject))
    )
    table = tb.associate(model, "x", subject="subject", adjust="site", reference=reference, categorical="x")
    for row in table.itertuples():
        samples = model.samples[model.samples["x"].isin(range(4) if reference is None else [2, int(row.level)])]
        design = np.column_stack([samples["x"] == int(row.level), np.eye(5)[samples["site"]]])
        y = model.memberships.loc[samples.index, row.topic].to_numpy()
        assert_allclose([row.effect, row.p_value], plain_test(y, design, np.ones(len(y)), samples["subject"].values))


def test_codes_are_levels_in_adjust_and_warn_as_a_covariate():
    # The middle site differs, which no slope can adjust for, and most of its samples are treated.
    rng = np.random.default_rng(8)
    model = study_of(rng, [1] * 300, 3, x=lambda s: s % 3 == 1, site=lambda s: s % 3 + 1)
    model.samples["drug"] = rng.random(300) < np.where(model.samples["x"], 0.85, 0.15)
    model.samples["site_name"] = model.samples["site"].map("site{}".format)
    codes, names = (tb.associate(model, "drug", independent=True, adjust=site) for site in ("site", "site_name"))
    assert_allclose(codes["p_value"], names["p_value"])
    assert codes["p_value"][0] > 0.05 and codes["adjusted_for"][0] == "site (3 levels)"
    assert tb.associate(model, "drug", independent=True, adjust="site", numeric="site")["p_value"][0] < 1e-6
    with pytest.warns(tb.TopicbraidWarning, match="look like codes"):
        assert set(tb.associate(model, "site")["level"]) == {""}
    assert set(tb.associate(model, "site", categorical="site")["level"]) == {"1", "2", "3"}


def test_each_stratum_is_its_own_comparison():
    model = study_of(
        np.random.default_rng(9), [4] * 25, 1, x=lambda s: (s % 2 == 0) | (s >= 20), part=lambda s: s // 10
    )
    table = tb.associate(model, "x", subject="subject", within="part")
    for part in 0, 1:
        rows = model.samples["part"] == part
        alone = tb.associate(tb.TopicModel(model.memberships[rows], samples=model.samples), "x", subject="subject")
        assert_allclose(table[table["stratum"] == str(part)][["effect", "low"]], alone[["effect", "low"]])
    lacking = table["stratum"] == "2"
    assert table["effect"][lacking].isna().all() and table["note"][lacking].str.contains("lacks one side").all()
    assert_allclose(table["q_value"][~lacking], stats.false_discovery_control(table["p_value"][~lacking]))


def test_kangs_interferon_topic_rises_most_in_monocytes(study):
    model = tb.fit(study("kang"), 5, restarts=1)
    table = tb.associate(model, "group", within="cell_type", subject="patient")
    rises = table[table["topic"] == model.topics["ISG15"].idxmax()].set_index("stratum")["effect"]
    assert rises.filter(like="Monocytes").min() > 0.3 and rises.filter(like="T cells").max() < 0.15


def test_many_levels_missing_values_and_dates():
    model = study_of(
        np.random.default_rng(5),
        [4] * 10,
        site=lambda subject: np.resize(np.array(["gut", "skin", "mouth", None]), len(subject)),
        day=lambda subject: np.arange(len(subject)) % 4,
    )
    first, site = model.memberships.iloc[:, 0], model.samples["site"]
    table = tb.associate(model, "site")
    assert table["level"].tolist() == ["gut", "mouth", "skin"] * 4 and set(table["n_samples"]) == {30}
    assert set(table["n_missing"]) == {10}
    assert table["effect"][0] == pytest.approx(first[site == "gut"].mean() - first[site.isin(["skin", "mouth"])].mean())
    table = tb.associate(model, "site", reference="skin")
    assert table["effect"][0] == pytest.approx(first[site == "gut"].mean() - first[site == "skin"].mean())
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(model.samples["day"], unit="D")
    assert tb.associate(model, dates[::-1])["effect"][0] == pytest.approx(np.polyfit(model.samples["day"], first, 1)[0])


@pytest.mark.parametrize(
    ("sizes", "treated", "options", "reason"),
    [
        ([5] * 10, 5, {}, "not independent"),
        ([5] * 4, 2, {"subject": "subject"}, "at least 5 subjects"),
        ([5] * 4, 2, {"subject": "subject", "independent": True}, "at least 5 subjects"),
        ([5] * 10, 1, {"subject": "subject"}, "only one"),
    ],
)
def test_too_little_evidence_gives_the_effect_alone_and_says_why(sizes, treated, options, reason):
    table = tb.associate(study_of(np.random.default_rng(6), sizes, x=lambda s: s < treated), "x", **options)
    assert table["effect"].notna().all() and table[["low", "high", "p_value", "q_value"]].isna().all(axis=None)
    assert table["note"].str.contains(reason).all()


def test_a_constant_membership_has_no_effect():
    model = tb.TopicModel(np.tile([0.3, 0.7], (40, 1)))
    table = tb.associate(model, pd.Series(np.arange(40.0), model.memberships.index), independent=True)
    assert table["effect"].tolist() == [0, 0] and table["p_value"].tolist() == [1, 1]


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (["a"] * 1200, {}, "fewer than two values"),
        ([np.nan] * 1200, {}, "fewer than two values"),
        ([np.inf, *range(1199)], {}, "infinite at '0'"),
        (list(map(str, range(1200))), {}, "1,200 levels"),
        (["a", "b"] * 600, {"reference": "c"}, "no level 'c'"),
        (["a", "b"] * 600, {"adjust": ["age"]}, "no column 'age'"),
        (["a", "b"] * 600, {"numeric": "x"}, "'a', 'b', which are not numbers"),
        (["a", "b"] * 600, {"categorical": ["sight"]}, "not 'sight'"),
        ([1, 2] * 600, {"categorical": "x", "numeric": "x"}, "both"),
    ],
)
def test_bad_arguments_are_named(values, options, message):
    with pytest.raises(tb.InputError, match=message):
        tb.associate(study_of(np.random.default_rng(0), [1200], x=lambda _: values), "x", **options)
