import errno
import json
import os
import shutil
import signal
import time

import pytest

import topicbraid as tb

pytestmark = pytest.mark.usefixtures("no_figures")
needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")

QUICK = ["--no-choose-k", "--threads", "1"]
# Holds the process just after it has saved its second fit, in a way that swallows Ctrl-C as some libraries do.
PAUSE = """
import contextlib, time
from topicbraid.analysis.resuming import Fits

def save(self, model, save=Fits._save, saved=[]):
    save(self, model)
    saved.append(model.k)
    if len(saved) == 2:
        print("paused", flush=True)
        for _ in range(5):
            with contextlib.suppress(KeyboardInterrupt):
                time.sleep(60)

Fits._save = save
"""


def run(counts, folder, ks=(2, 3), **options):
    return tb.analyze(counts, ks, **{"choose_k": False, "output": folder} | options)


@needs_posix
def test_a_killed_run_resumes_and_equals_a_clean_one(counts, counts_file, tmp_path, start, command, fitted, contents):
    out, arguments = tmp_path / "out", ["run", counts_file, "-k", "2-5", *QUICK, "-o"]
    process = start(*arguments, out, before=PAUSE)
    assert process.stdout.readline() == "paused\n"

    status, _, error = command(*arguments, out, "--overwrite")
    assert status == 2 and "Another topicbraid run" in error

    process.kill()
    process.wait()
    assert contents(out) == {}
    with pytest.raises(tb.InputError, match="start it again"):
        tb.Analysis.open(out)
    shutil.copytree(out, tmp_path / "changed")
    cut, whole = sorted((out / ".topicbraid/fits").iterdir())
    os.truncate(cut, cut.stat().st_size // 2)
    assert command(*arguments, out)[0] == 0
    assert fitted == [k for k in range(2, 6) if k not in tb.load(tmp_path / "changed/.topicbraid/fits" / whole.name)]
    assert [path.name for path in (out / ".topicbraid").rglob("*")] in ([], ["lock"])

    assert command(*arguments, tmp_path / "clean")[0] == 0
    resumed, clean = contents(out), contents(tmp_path / "clean")
    assert [name for name in resumed | clean if resumed[name] != clean[name]] == []

    fitted.clear()
    changed = counts.copy()
    changed.X.data[0] += 1
    run(changed, tmp_path / "changed", range(2, 6))
    assert fitted == [2, 3, 4, 5]


@needs_posix
def test_ctrl_c_stops_within_two_seconds_and_keeps_the_fits(counts, counts_file, tmp_path, start, fitted):
    process = start("run", counts_file, "-k", "2-5", *QUICK, "-o", tmp_path, before=PAUSE)
    assert process.stdout.readline() == "paused\n"
    began = time.monotonic()
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130 and time.monotonic() - began < 2
    error = process.stderr.read()
    assert "Stopped" in error and "Traceback" not in error
    run(counts, tmp_path, range(2, 6))
    assert len(fitted) == 2


@needs_posix
@pytest.mark.parametrize("limit", [3_000, 100_000])  # fails on the first fit, and on results.h5
def test_a_full_disk_leaves_earlier_results(counts, counts_file, tmp_path, start, contents, limit):
    run(counts, tmp_path)
    before = contents(tmp_path)
    full = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))"
    process = start("run", counts_file, "-k", "2-4", *QUICK, "-o", tmp_path, "--overwrite", before=full)
    error = process.communicate()[1]
    assert process.returncode == 1 and "File too large" in error and "Traceback" not in error
    assert contents(tmp_path) == before and tb.Analysis.open(tmp_path).ensemble.ks == [2, 3]
    assert not (tmp_path / ".topicbraid/staging").exists() and not list(tmp_path.rglob("*.part*"))


def test_the_same_run_again_refits_nothing_and_keeps_the_names(counts, tmp_path, fitted, contents):
    run(counts, tmp_path, names={"k2_t1": "first"})
    before = contents(tmp_path)
    (tmp_path / "topics.tsv").unlink()
    assert run(counts, tmp_path, threads=1).names == {"k2_t1": "first"}
    assert fitted == [2, 3] and contents(tmp_path) == before

    os.truncate(tmp_path / "ensemble.h5", 1000)
    run(counts, tmp_path)
    assert fitted == [2, 3, 2, 3] and contents(tmp_path) == before


@pytest.mark.parametrize(
    ("change", "refitted"),
    [({"ks": [3, 4]}, [4]), ({"threshold": 0.2}, []), ({"rng": 1}, [2, 3]), ({"eta": 0.5}, [2, 3])],
)
def test_different_results_are_replaced_only_on_request(counts, tmp_path, fitted, contents, change, refitted):
    run(counts, out := tmp_path / "out", groups="arm")
    (out / "notes.txt").write_text("mine")
    before = contents(out)
    fitted.clear()
    with pytest.raises(tb.InputError, match="--overwrite"):
        run(counts, out, groups="arm", **change)
    assert contents(out) == before and not fitted

    run(counts, out, overwrite=True, **change)
    assert fitted == refitted
    run(counts, tmp_path / "clean", **change)
    assert contents(out) == contents(tmp_path / "clean") | {"notes.txt": b"mine"}


def test_the_choice_of_k_is_saved_until_the_run_finishes(counts, tmp_path, monkeypatch, fitted):
    def fail(*_, **__):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("topicbraid.analysis.stages.examine", fail)
        run(counts, tmp_path, choose_k=True)
    monkeypatch.setattr("topicbraid.analysis.resuming.choose", fail)
    resumed = run(counts, tmp_path, choose_k=True).choice
    assert fitted == [2, 3] and resumed.table.equals(tb.choose_k(counts, [2, 3]).table)


def test_opening_completes_a_switch_that_was_cut_short(counts, tmp_path, monkeypatch):
    run(counts, tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr("topicbraid.storage.switching.finish_switch", lambda work: None)
        run(counts, tmp_path, [4], overwrite=True)
    assert tb.Analysis.open(tmp_path).ensemble.ks == [4]
    assert sorted(path.name for path in (tmp_path / "models").iterdir()) == ["k4_memberships.tsv", "k4_topics.tsv"]
    assert not (tmp_path / "report.html").is_symlink()


def test_new_metadata_makes_new_results_from_the_same_fits(counts, tmp_path, fitted):
    run(counts, tmp_path)
    relabelled = counts.copy()
    relabelled.obs["day"] += 100
    with pytest.raises(tb.InputError, match="other data or settings"):
        run(relabelled, tmp_path)
    run(relabelled, tmp_path, overwrite=True)
    assert fitted == [2, 3] and tb.load(tmp_path)[2].samples["day"].min() == 100


@pytest.mark.parametrize("name", ["report.html", "run.json", "models/k2_topics.tsv", "samples.tsv"])
def test_a_foreign_file_in_the_way_is_refused_before_fitting(counts, tmp_path, fitted, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(tb.InputError, match=name):
        run(counts, tmp_path)
    assert not fitted and [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]
    run(counts, tmp_path, overwrite=True)
    assert (tmp_path / name).read_text("utf-8") != "mine"


def test_an_edited_table_is_not_replaced(counts, tmp_path):
    analysis = run(counts, tmp_path)
    (tmp_path / "top_features.tsv").write_text("my edits")
    with pytest.raises(tb.InputError, match=r"top_features\.tsv"):
        analysis.write(tmp_path)
    assert (tmp_path / "top_features.tsv").read_text() == "my edits"


def test_a_mixed_or_newer_folder_does_not_open(counts, tmp_path):
    run(counts, tmp_path)
    tb.save(tb.sweep(counts, [2, 3], rng=5), tmp_path / "ensemble.h5")
    with pytest.raises(tb.InputError, match="from another run"):
        tb.Analysis.open(tmp_path)
    manifest = json.loads((tmp_path / "run.json").read_text())
    (tmp_path / "run.json").write_text(json.dumps(manifest | {"format_version": 99}))
    with pytest.raises(tb.InputError, match="newer topicbraid"):
        tb.Analysis.open(tmp_path)


def test_a_manifest_cannot_have_files_outside_its_folder_deleted(counts, tmp_path):
    run(counts, out := tmp_path / "out")
    (tmp_path / "thesis.txt").write_text("mine")
    manifest = json.loads((out / "run.json").read_text())
    (out / "run.json").write_text(json.dumps(manifest | {"files": {"../thesis.txt": ""}}))
    run(counts, out, [2], overwrite=True)
    assert (tmp_path / "thesis.txt").read_text() == "mine"


def test_a_file_that_the_counts_were_read_with_is_never_replaced(counts, counts_file, tmp_path, fitted):
    counts.obs.to_csv(metadata := tmp_path / "samples.tsv", sep="\t")
    before, adata = metadata.read_bytes(), tb.filter_counts(tb.read(counts_file, metadata=metadata), min_depth=1)
    with pytest.raises(tb.InputError, match="is an input"):
        run(adata, tmp_path, overwrite=True)
    assert not fitted
    with pytest.raises(tb.InputError, match="is an input"):
        run(adata, None).write(tmp_path, overwrite=True)
    assert metadata.read_bytes() == before


def test_names_stay_with_the_models_that_are_unchanged(counts, tmp_path):
    names = {"k2_t1": "first", "k3_t2": "second"}
    run(counts, tmp_path, names=names)
    assert run(counts, tmp_path, [2, 3, 4], overwrite=True).names == names
    assert run(counts, tmp_path, [2, 3], max_passes=1999, overwrite=True).names == names
    with pytest.warns(tb.TopicbraidWarning, match=r"dropped: k3_t2 \(second\)"):
        assert run(counts, tmp_path, [2], overwrite=True).names == {"k2_t1": "first"}
    with pytest.warns(tb.TopicbraidWarning, match=r"dropped: k2_t1 \(first\)"):
        run(counts[:40], tmp_path, [2], overwrite=True)
    assert tb.Analysis.open(tmp_path).names == {}


def test_an_edited_file_that_nothing_replaces_is_kept(counts, tmp_path):
    run(counts, tmp_path)
    (tmp_path / "models/k3_topics.tsv").write_text("my edits")
    with pytest.warns(tb.TopicbraidWarning, match=r"kept .*k3_topics\.tsv"):
        run(counts, tmp_path, [2], overwrite=True)
    assert (tmp_path / "models/k3_topics.tsv").read_text() == "my edits"
    assert not (tmp_path / "models/k3_memberships.tsv").exists()


@needs_posix
@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_does_not_stop_a_run(counts, tmp_path, monkeypatch, code):
    def flock(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr("fcntl.flock", flock)
    run(counts, tmp_path)
    run(counts, tmp_path, [2], overwrite=True)
    assert tb.Analysis.open(tmp_path).ensemble.ks == [2]
