import io
import shutil
import subprocess
import sys

import anndata
import numpy as np
import pandas as pd
import pytest

import topicbraid as tb
from topicbraid.cli import COMMANDS
from topicbraid.cli.options import parse_ks


def table(path):
    return pd.read_csv(path, sep="\t", keep_default_na=False, dtype={"sample": str, "feature": str})


@pytest.fixture(scope="module")
def finished(counts, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    tb.analyze(counts, [2, 3, 4], output=folder)
    return folder


def test_help_loads_no_heavy_library():
    program = f"""
import contextlib, sys
from topicbraid.cli import main
for command in [[], *([name] for name in {list(COMMANDS)})]:
    with contextlib.suppress(SystemExit):
        main([*command, "--help"])
sys.exit(", ".join({{"numpy", "pandas", "numba", "matplotlib"}} & set(sys.modules)) or 0)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"") and b"--samples-in" in done.stdout


def test_version_and_completion(command):
    assert command("--version")[:2] == (0, tb.__version__ + "\n")
    assert "--samples-in" in command("completion", "bash")[1]


@pytest.mark.parametrize(
    ("text", "ks"),
    [("5", [5]), ("1-3", [1, 2, 3]), ("2, 4,8", [2, 4, 8]), ("2 – 3", [2, 3]), ("2..3,10-20:5", [2, 3, 10, 15, 20])],
)
def test_lists_of_k(text, ks):
    assert parse_ks(text) == ks


@pytest.mark.parametrize("text", ["", "0-3", "5-2", "two", "2.5", "1-99999999999", "1-9:0"])
def test_bad_lists_of_k(text):
    with pytest.raises(tb.InputError, match="-k"):
        parse_ks(text)


def test_demo_writes_everything_and_says_where(command, tmp_path):
    status, printed, log = command("demo", "-o", tmp_path, "-k", "4-6", "--restarts", "1", "--verbose")
    assert status == 0 and "Suggested K: 5" in printed and str(tmp_path / "report.html") in printed
    assert "Fitting took" in log and "Writing the report took" in log
    for name in "edges.tsv", "ensemble.h5", "figures/alignment.svg", "figures/timeseries.png", "models/k6_topics.tsv":
        assert (tmp_path / name).stat().st_size > 1000
    assert "simulated" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.usefixtures("no_figures")
def test_awkward_labels_reach_the_output_as_typed(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FORCE_COLOR", "1")  # as on a terminal, with the progress bar
    samples, genes = ["1.1", "1.10", "007", "=1+1", "empty"], ["nan", "NA", "None", "[/b]:smile:"]
    values = [[9, 1, 0, 90], [1, 9, 3, 80], [0, 2, 9, 70], [5, 5, 5, 60], [1, 0, 0, 0]]
    pd.DataFrame(values, samples, genes).to_csv("[red]counts.csv")
    pd.DataFrame({"sample": samples[::-1], "site": list("abcde")}).to_csv("sites.csv", index=False)
    options = ["-k", "2", "--metadata", "sites.csv", "--min-depth", "5"]
    status, printed, _ = command("run", "[red]counts.csv", *options, "-o", "[bold]out")
    assert status == 0 and all(text in printed for text in ("[red]counts.csv", "[bold]out", "[/b]:smile:"))
    out = tmp_path / "[bold]out"
    assert table(out / "models/k2_memberships.tsv")["sample"].tolist() == ["1.1", "1.10", "007", "'=1+1"]
    assert table(out / "models/k2_topics.tsv")["feature"].tolist() == genes
    assert tb.load(out)[2].samples["site"].to_dict() == {"1.1": "e", "1.10": "d", "007": "c", "=1+1": "b"}
    assert table(out / "set_aside.tsv")["label"].tolist() == ["empty"]


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        (None, [], "counts.csv"),
        ("sample,a,b\nx,1,-2\ny,3,4", ["-k", "1"], "negative"),
        ("sample,a,b\nx,0.25,0.75\ny,0.5,0.5", ["-k", "1"], "proportions"),
        ("sample,a,b\nx,1,2\ny,3,4", ["-k", "1-3"], "K=3"),
        ("sample,a,b\nx,1,2\ny,3,4", ["-k", "1", "--group", "[/site]"], "[/site]"),
        ("sample,a,b\nx,1,2\ny,3,4", ["--restarts", "many"], "--restarts"),
        (",a,b\nx,1,2\ny,3,4", ["-k", "1"], "--samples-in"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(command, tmp_path, fitted, content, options, words):
    if content:
        (tmp_path / "counts.csv").write_text(content)
    status, printed, error = command("run", tmp_path / "counts.csv", *options, "-o", tmp_path / "out")
    assert (status, printed) == (2, "") and words in error
    assert not fitted and not (tmp_path / "out").exists()


@pytest.mark.parametrize("shape", [(1, 5), (3, 4), (6, 1)])
def test_tiny_tables_give_a_whole_report(command, tmp_path, shape):
    pd.DataFrame(np.random.default_rng(0).poisson(9, shape)).add_prefix("g").to_csv(tmp_path / "tiny.csv")
    ks = f"1-{min(3, shape[0])}"
    assert command("run", tmp_path / "tiny.csv", "--samples-in", "rows", "-k", ks, "-o", tmp_path, "-q")[:2] == (0, "")
    assert tb.Analysis.open(tmp_path).k == 1 and "<svg" in (tmp_path / "report.html").read_text("utf-8")


def test_an_input_is_never_replaced(command, counts, counts_file, tmp_path):
    counts.obs.to_csv(metadata := tmp_path / "samples.tsv", sep="\t")
    before = metadata.read_bytes()
    status, _, error = command("run", counts_file, "--metadata", metadata, "-k", "2", "-o", tmp_path, "--overwrite")
    assert status == 2 and "is an input" in error and metadata.read_bytes() == before


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize("kind", ["h5ad", "zarr"])
def test_the_annotated_copy_has_every_sample(command, counts, tmp_path, kind, contents):
    adata = counts.copy()
    adata.layers["counts"], adata.X = adata.X, adata.X.log1p()
    (tmp_path / "in").mkdir()
    getattr(adata, f"write_{kind}")(source := tmp_path / f"in/counts.{kind}")
    before = contents(tmp_path / "in")
    options = ["-k", "3", "--no-choose-k", "--where", "day>0", "--backed", "--annotate"]
    assert command("run", source, *options, "-o", tmp_path / "out")[0] == 0
    copy, model = anndata.read_h5ad(tmp_path / "out/annotated.h5ad"), tb.load(tmp_path / "out")[3]
    assert (copy.obs["topics_source"] == np.where(counts.obs["day"] > 0, "fitted", "projected")).all()
    np.testing.assert_array_equal(copy.obsm["X_topics"][counts.obs["day"] > 0], model.memberships)
    assert ((adata.X if kind == "h5ad" else counts.X) != copy.X).nnz == 0
    assert contents(tmp_path / "in") == before


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize("text", ["k3_t1\t=B cells\nk3_t2\tT, NK\n", 'Topic,Name\n\nk3_t1,=B cells\nk3_t2,"T, NK"\n'])
def test_report_names_topics_without_refitting(command, finished, tmp_path, fitted, text):
    out = shutil.copytree(finished, tmp_path / "out")
    (tmp_path / "names.txt").write_text(text)
    assert command("report", out, "--names", tmp_path / "names.txt")[0] == 0
    assert command("report", out)[0] == 0
    assert tb.Analysis.open(out).names == {"k3_t1": "=B cells", "k3_t2": "T, NK"} and not fitted
    assert table(out / "topics.tsv").set_index("topic").loc["k3_t1", "name"] == "'=B cells"
    assert "T, NK" in (out / "report.html").read_text("utf-8")

    (tmp_path / "names.txt").write_text("k3_t9\ttypo\nk3_t1\tB cells\n")
    status, _, error = command("report", out, "--names", tmp_path / "names.txt")
    assert status == 2 and "k3_t9" in error


def test_project_matches_features_by_label(command, counts, finished, tmp_path):
    new = counts.to_df().iloc[:3, ::-1]
    new.assign(unknown=19 * new.sum(axis=1)).rename_axis("sample").to_csv(path := tmp_path / "new.csv")
    status, printed, error = command("project", finished, path)
    assert status == 0 and "95.0%" in error
    np.testing.assert_allclose(
        table(io.StringIO(printed)).iloc[:, 1:], tb.project(tb.load(finished)[3], new), atol=1e-7
    )

    arguments = ["project", finished / "ensemble.h5", path, "-o", tmp_path / "new.tsv"]
    assert "K=2, 3, 4" in command(*arguments)[2]
    assert command(*arguments, "-k", "2")[0] == 0
    assert command(*arguments, "-k", "4")[0] == 2
    assert table(tmp_path / "new.tsv").columns.tolist() == ["sample", "k2_t1", "k2_t2"]


@pytest.mark.usefixtures("no_figures")
def test_align_reads_the_tables_that_run_writes(command, finished, tmp_path):
    assert command("align", finished / "models", "-o", tmp_path, "--method", "transport")[0] == 0
    found, expected = table(tmp_path / "edges.tsv"), table(finished / "edges_transport.tsv")
    assert found["next_topic"].tolist() == expected["next_topic"].tolist()
    np.testing.assert_allclose(found["weight"], expected["weight"], atol=1e-6)


def test_align_takes_memberships_alone_and_can_be_drawn_again(command, tmp_path):
    rng = np.random.default_rng(0)
    for name, k in ("a.2", 2), ("a.3", 3), ("b.3", 3):
        np.savetxt(tmp_path / f"{name}.Q", rng.dirichlet(np.ones(k), 20), "%.6f")
    assert command("align", *tmp_path.glob("*.Q"), "-o", tmp_path / "out")[0] == 0
    assert command("report", tmp_path / "out")[0] == 0
    assert tb.Analysis.open(tmp_path / "out").tables["by_k"]["k"].tolist() == [2, 3, 3]


def test_align_links_the_runs_of_two_cohorts_by_transport(command, counts, tmp_path):
    for name, cohort in ("north", counts[:20]), ("south", counts[20:]):
        tb.save(tb.sweep(cohort, [2, 3]), tmp_path / f"{name}.h5")
    arguments = ["align", *tmp_path.glob("*.h5"), "-o", tmp_path / "out"]
    assert "transport" in command(*arguments)[2]
    status, printed, _ = command(*arguments, "--method", "transport")
    assert status == 0 and "48 samples" in printed
    analysis = tb.Analysis.open(tmp_path / "out")
    assert list(analysis.alignments) == ["transport"]
    assert {"north_k2_t1", "south_k3_t3"} < set(analysis.alignment.topics["topic"])


def test_inspect_prints_the_shape(command, counts_file):
    status, printed, _ = command("inspect", counts_file)
    assert status == 0 and "48 samples x 40 features" in printed


@pytest.mark.usefixtures("no_figures")
def test_a_scheduler_does_the_fits(command, counts_file, finished, tmp_path):
    distributed = pytest.importorskip("distributed")
    local = {"n_workers": 1, "processes": False, "host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    with distributed.LocalCluster(**local) as cluster:
        options = ["-k", "3", "--no-choose-k", "--scheduler", cluster.scheduler_address]
        assert command("run", counts_file, *options, "-o", tmp_path)[0] == 0
        assert cluster.scheduler.n_tasks > 0
    assert tb.load(tmp_path)[3].memberships.equals(tb.load(finished)[3].memberships)


@pytest.mark.parametrize(
    "arguments",
    [
        "project out counts.h5ad --metadata meta.tsv -o meta.tsv",
        "project out counts.h5ad -o out/ensemble.h5",
        "project out counts.h5ad -o out/run.json",
        "align out -o out",
        "align out/models -o out",
        "run counts.h5ad -k 2 --drop-list out/top_features.tsv -o out",
        "run counts.h5ad -k 2 --profiles out -o out",
    ],
)
def test_no_command_replaces_its_own_input(
    command, counts, counts_file, finished, tmp_path, monkeypatch, contents, arguments
):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(finished, "out")
    shutil.copy(counts_file, "counts.h5ad")
    counts.obs.to_csv("meta.tsv", sep="\t")
    if "--drop-list" in arguments:
        (tmp_path / "out/top_features.tsv").write_text("feature_1\n")
    before = contents(tmp_path)
    status, _, error = command(*arguments.split(), "--overwrite")
    assert status == 2 and "is an input" in error and contents(tmp_path) == before


@pytest.mark.usefixtures("no_figures")
def test_adding_a_k_keeps_an_annotated_copy_that_was_edited_or_read(command, counts_file, tmp_path):
    options, copy = ["--no-choose-k", "-o", tmp_path, "--overwrite"], tmp_path / "annotated.h5ad"
    assert command("run", counts_file, "-k", "2", "--annotate", *options)[0] == 0
    assert command("run", copy, "-k", "3", *options)[0] == 0 and copy.exists()
    assert command("run", counts_file, "-k", "2", "--annotate", *options)[0] == 0
    copy.write_bytes(b"edited")
    assert command("run", counts_file, "-k", "2-3", *options)[0] == 0 and copy.read_bytes() == b"edited"


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize("where", ["--backed", "--in-memory"])
def test_another_tools_annotation_is_refused_before_fitting(command, counts, tmp_path, fitted, where):
    adata = counts.copy()
    adata.obsm["X_topics"] = np.ones((48, 7))
    adata.write_h5ad(tmp_path / "in.h5ad")
    arguments = ["run", tmp_path / "in.h5ad", where, "-k", "2", "--no-choose-k", "--annotate", "-o", tmp_path / "out"]
    status, _, error = command(*arguments)
    assert status == 2 and "--annotate-key" in error and not fitted
    assert command(*arguments, "--annotate-key", "lda")[0] == 0
    copy = anndata.read_h5ad(tmp_path / "out/annotated.h5ad")
    assert copy.obsm["X_topics"].shape == (48, 7) and tb.from_anndata(copy, "lda").k == 2


@pytest.mark.usefixtures("no_figures")
def test_a_small_study_with_dates_runs_at_a_rank_with_the_default_ks(command, counts, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    counts[:6].to_df().rename_axis("sample").to_csv("counts.csv")
    pd.DataFrame({"date": pd.date_range("2024-01-01", periods=6)}, counts.obs_names[:6]).to_csv("meta.csv")
    pd.DataFrame({"Taxon": [f"k__Bacteria; g__G{at % 8}" for at in range(40)]}, counts.var_names).to_csv("taxa.csv")
    reading = ["counts.csv", "--metadata", "meta.csv", "--taxonomy", "taxa.csv", "--rank", "Genus"]
    assert command("run", *reading, "--annotate", "-o", "out")[0] == 0
    assert tb.load("out").ks == [1, 2, 3, 4, 5, 6]
    copy = anndata.read_h5ad("out/annotated.h5ad")
    assert copy.shape == (6, 8) and copy.X.sum() == counts[:6].X.sum() and set(copy.obs["topics_source"]) == {"fitted"}
    assert len(table(io.StringIO(command("project", "out", *reading)[1]))) == 6


def test_inspecting_a_text_file_loads_neither_anndata_nor_numba(counts, tmp_path):
    counts.to_df().rename_axis("sample").to_csv(tmp_path / "counts.csv")
    program = """
import contextlib, sys
from topicbraid.cli import main
with contextlib.suppress(SystemExit):
    main(["inspect", sys.argv[1]])
sys.exit(", ".join({"anndata", "numba", "matplotlib"} & set(sys.modules)) or 0)
"""
    done = subprocess.run([sys.executable, "-c", program, tmp_path / "counts.csv"], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"") and b"48 samples" in done.stdout


def test_the_files_do_not_depend_on_the_threads(command, counts_file, tmp_path, contents):
    for threads in "12":
        assert command("run", counts_file, "-k", "2-3", "--threads", threads, "-o", tmp_path / threads)[0] == 0
    one, two = contents(tmp_path / "1"), contents(tmp_path / "2")
    assert [name for name in one | two if one[name] != two[name]] == []
