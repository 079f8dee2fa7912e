import pickle

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import topicbraid as tb

pytestmark = pytest.mark.usefixtures("no_figures")


@pytest.fixture(scope="module")
def analysis(counts):
    return tb.analyze(counts, range(1, 6), subject="subject", time="day", groups="arm", replicates=2, restarts=2)


def test_the_parts_equal_the_library_calls(counts, analysis):
    ensemble = tb.sweep(counts, range(1, 6), restarts=2)
    assert_frame_equal(analysis.ensemble[4].memberships, ensemble[4].memberships, check_exact=True)
    for method in "product", "transport":
        assert_frame_equal(analysis.alignments[method].edges, tb.align(ensemble, method=method).edges)
    by_k = analysis.tables["by_k"].set_index("k")
    assert by_k["n_paths"].tolist() == tb.align(ensemble).n_paths.tolist()
    assert by_k["agreement"].tolist() == tb.choose_k(counts, range(1, 6), subject="subject").agreement.tolist()
    assert len(analysis.topics) == 15 and {"path", "prevalence", "description"} <= set(analysis.topics)


def test_the_true_k_is_suggested_and_examined(counts, analysis):
    by_k = analysis.tables["by_k"].set_index("k")
    assert analysis.k == analysis.choice.k == by_k["suggested"].idxmax() == 3
    assert set(analysis.tables["checks"]["model"]) == {3}
    totals = counts.X.toarray().sum(axis=0)
    frequencies = totals[totals > 0] / totals.sum()
    assert by_k.loc[1, "train_log_likelihood"] == pytest.approx(frequencies @ np.log(frequencies), abs=1e-4)
    assert by_k.loc[3, "heldout_log_likelihood"] > by_k.loc[2, "heldout_log_likelihood"]


def test_replicates_come_from_the_next_seeds(counts, analysis):
    expected = tb.align_replicates([tb.sweep(counts, range(1, 6), restarts=2, rng=seed) for seed in (0, 1)])
    assert_frame_equal(analysis.tables["replicates"], expected)


def test_a_suggested_k_that_was_not_listed_is_fitted():
    noise = np.random.default_rng(0).poisson(20, (60, 200))
    analysis = tb.analyze(noise, [2, 3])
    assert analysis.ensemble.ks == [1, 2, 3] and analysis.k == 1
    assert analysis.tables["by_k"]["suggested"].tolist() == [True, False, False]


def test_without_a_choice_the_named_or_largest_k_is_examined(counts):
    assert tb.analyze(counts, [2, 3], choose_k=False).k == 3
    named = tb.analyze(counts, [3], choose_k=False, k=2)
    assert (named.k, named.ensemble.ks, named.choice) == (2, [2, 3], None)


def test_warnings_are_raised_once_and_kept_and_the_input_is_unchanged(counts):
    frame = pd.DataFrame(counts.X.toarray(), counts.obs_names, counts.var_names)
    frame.iloc[5] = 0
    before = frame.copy()
    arm = counts.obs["arm"].iloc[::-1].rename(None)
    with pytest.warns(tb.TopicbraidWarning) as raised:
        analysis = tb.analyze(frame, [3], max_passes=2, groups=[arm], choose_k=False)
    assert [str(warning.message) for warning in raised] == analysis.warnings
    assert {warning.filename for warning in raised} == {__file__}
    assert [sum(words in text for text in analysis.warnings) for words in ("sample_6", "converge")] == [1, 1]
    assert analysis.tables["set_aside"]["label"].tolist() == ["sample_6"]
    [column] = analysis.settings["groups"]
    assert analysis.ensemble[3].samples[column].to_dict() == arm.drop("sample_6").to_dict()
    assert_frame_equal(frame, before)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"ks": [49]}, "more than the number of samples"),
        ({"k": 0}, "K must be"),
        ({"method": "sinkhorn"}, "method must be"),
        ({"reg": -1}, "reg must be"),
        ({"subject": "donor"}, "no column 'donor'"),
        ({"subject": ["subject", "arm"]}, "subject must name"),
        ({"groups": ["arm", "site"]}, "no column 'site'"),
        ({"threshold": 10}, "threshold must be"),
        ({"restarts": 0}, "restarts must be"),
        ({"replicates": 0}, "replicates must be"),
        ({"threads": 0}, "threads must be"),
        ({"gene_sets": "absent.gmt"}, "absent.gmt"),
        ({"gene_sets": {"set": "feature_1"}}, "list of genes"),
        ({"ambient": {"feature_1": -1}}, "ambient must hold"),
        ({"names": {"k9_t1": "B cells"}}, "k9_t1"),
    ],
)
def test_a_bad_argument_is_refused_before_any_fit_or_file(counts, options, words, fitted, tmp_path):
    with pytest.raises(tb.InputError, match=words):
        tb.analyze(counts, **{"ks": [2]} | options, output=tmp_path / "out")
    assert not fitted and not list(tmp_path.iterdir())


def test_a_folder_reopens_as_it_was_written(analysis, tmp_path, contents):
    analysis.write(tmp_path / "first")
    opened = tb.Analysis.open(tmp_path / "first")
    for name, table in analysis.output_tables().items():
        assert_frame_equal(opened.output_tables()[name], table, check_exact=True)
    assert_frame_equal(opened.choice.table, analysis.choice.table, check_exact=True)
    opened.write(tmp_path / "second")
    first, second = contents(tmp_path / "first"), contents(tmp_path / "second")
    assert [name for name in first if first[name] != second[name]] == []

    written = pd.read_csv(tmp_path / "first/models/k3_topics.tsv", sep="\t", index_col="feature")
    np.testing.assert_allclose(written.T, analysis.ensemble[3].topics, rtol=1e-7)
    edges = pd.read_csv(tmp_path / "first/edges.tsv", sep="\t", dtype=str)
    assert list(map(float, edges["weight"])) == analysis.edges["weight"].tolist()


def test_the_notebook_summary_shows_the_answer_as_text(counts):
    analysis = tb.analyze(counts, [2, 3])
    analysis.warnings.append("<b>x")
    assert "suggested K=3" in analysis._repr_html_() and "&lt;b&gt;x" in analysis._repr_html_()


def test_a_boolean_series_is_a_gene_set(counts):
    chosen = pd.Series(np.arange(40) < 12, counts.var_names)
    tables = [
        tb.analyze(counts, [3], choose_k=False, gene_sets={"set": members}).tables["enrichment"]
        for members in (chosen, counts.var_names[:12])
    ]
    assert_frame_equal(*tables)


def test_codes_are_levels_unless_declared_numeric():
    adata = tb.simulate.lda(150, 40, 3, depth=500)
    adata.obs["cluster"] = np.arange(150) % 15
    as_levels = tb.analyze(adata, [3], choose_k=False, groups="cluster", independent=True)
    assert as_levels.tables["associations"]["level"].nunique() == 15 and "15 levels" in " ".join(as_levels.notes)
    adata.uns["topicbraid"] = {"numeric": ["cluster"]}
    as_slope = tb.analyze(adata, [3], choose_k=False, groups="cluster", independent=True)
    assert len(as_slope.tables["associations"]) == 3 and "as a quantity" in " ".join(as_slope.notes)


def test_samples_that_the_tests_leave_out_are_counted_first(counts):
    adata = counts.copy()
    adata.X = adata.X.toarray() * 100
    adata.X[:2] = np.eye(2, 40)
    adata.obs.iloc[5:8, adata.obs.columns.get_loc("subject")] = None
    analysis = tb.analyze(adata, [3], choose_k=False, subject="subject", groups="arm")
    shallow, missing = analysis.cautions
    assert shallow.startswith("2 of the 48 samples are shallow") and "3 of the 48 samples have no 'subject'" in missing
    assert set(analysis.tables["associations"]["n_samples"]) == {43}
    assert analysis.tables["samples"]["shallow"].sum() == 2


def test_the_default_list_goes_on_where_a_given_one_stops():
    adata = tb.simulate.lda(400, 300, 12, depth=2000)
    extended = tb.analyze(adata)
    assert extended.k == 12 and extended.ensemble.ks == list(range(1, 16))
    assert tb.analyze(adata, range(8, 11)).ensemble.ks[-1] == 10


def test_work_gives_the_same_tables_after_the_journey_to_a_second_process(counts, monkeypatch):
    """A second process that cannot be sent its work fails silently, and the first then does it."""

    def through_pickle(function, common, items):
        function, common, items = pickle.loads(pickle.dumps((function, common, items)))
        return iter([pickle.loads(pickle.dumps(function(common, item))) for item in items])

    options = {"subject": "subject", "time": "day", "groups": "arm", "gene_sets": {"some": counts.var_names[:10]}}
    here = tb.analyze(counts, [2, 3], **options).output_tables()
    monkeypatch.setattr("topicbraid.analysis.resuming.has_second_process", lambda: True)
    for module in "analysis.resuming", "diagnostics.examination":
        monkeypatch.setattr(f"topicbraid.{module}.shared_map", through_pickle)
    there = tb.analyze(counts, [2, 3], **options).output_tables()
    assert list(here) == list(there) and all(here[name].equals(there[name]) for name in here)
