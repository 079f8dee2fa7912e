from dataclasses import asdict
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import topicbraid as tb

FORMAT_1 = Path(__file__).parents[1] / "run" / "format_1"
LABELS = ["007", "1.10", "NA", "nan", "", "a/b", "=1+1", "é\0漢", "'=x", "tab\there", "A" * 300, " padded "]


def assert_same(found, expected):
    assert found.ks == expected.ks
    for k, model in expected.items():
        for name in "memberships", "topics", "samples", "features":
            assert_frame_equal(getattr(found[k], name), getattr(model, name), check_exact=True)
        np.testing.assert_equal(asdict(found[k].record) | {"runs": 0}, asdict(model.record) | {"runs": 0})
        for run, original in zip(found.runs(k), expected.runs(k), strict=True):
            assert_frame_equal(run.topics, original.topics, check_exact=True)
            assert vars(run) | {"topics": 0} == vars(original) | {"topics": 0}


def annotations(labels, rng):
    size = len(labels)
    numbers = rng.integers(0, 4, size)
    columns = {
        "text": rng.permutation(np.array(LABELS, object))[:size],
        "mixed": np.array([None, np.nan, 1, "1"], object)[numbers],
        "a/b": rng.normal(size=size).astype(np.float32),
        7: numbers.astype(np.uint8),
        "flag": numbers > 1,
        "ordered": pd.Categorical.from_codes(numbers - 1, ["z", "y", "x", "unused"], ordered=True),
        "coded": pd.Categorical(numbers),
        "binned": pd.cut(numbers, 2),
        "nullable": pd.array([None, 2**62 + 1, 2, 3], "Int64")[numbers],
        "maybe": pd.array([None, True, False, True], "boolean")[numbers],
        "string": pd.array([None, "nan", "b", ""], "string")[numbers],
        "date": pd.to_datetime([None, "2020-01-01", "2020-07-01", "1999-12-31"])[numbers],
        "zoned": pd.date_range("2020-01-01", periods=4, freq="100D", tz="UTC")[numbers],
        "span": pd.to_timedelta(numbers, "h"),
    }
    return pd.DataFrame(columns, index=pd.Index(labels, name="id"))


@pytest.mark.filterwarnings("ignore::topicbraid.TopicbraidWarning")
@pytest.mark.parametrize("seed", range(4))
def test_an_ensemble_round_trips_exactly(seed, tmp_path):
    rng = np.random.default_rng(seed)
    samples, features = (annotations(rng.permutation(LABELS)[:size].tolist(), rng) for size in (12, 8 + seed))
    values = rng.poisson(5, (len(samples), len(features)))
    values[3], values[:, 2] = 0, 0
    fitted = tb.sweep(pd.DataFrame(values, samples.index, features.index), [1, 2, 10], rng=seed, restarts=3, alpha=0.3)
    ensemble = tb.Ensemble(
        tb.TopicModel(model.memberships, model.topics, samples=samples, features=features, record=model.record)
        for model in fitted.values()
    )
    tb.save(ensemble, tmp_path / "saved.h5")
    loaded = tb.load(tmp_path / "saved.h5")
    assert_same(loaded, ensemble)
    assert loaded[2].dropped_samples == [samples.index[3]]
    assert loaded[1].samples is loaded[10].samples


def test_another_tools_model_round_trips(tmp_path):
    model = tb.TopicModel(pd.DataFrame([[0.25, 0.75], [1, 0]], ["x", "y"], ["pop 1", "pop 2"]))
    tb.save(model, tmp_path / "one.h5")
    loaded = tb.load(tmp_path / "one.h5")[2]
    assert_frame_equal(loaded.memberships, model.memberships, check_exact=True)
    assert loaded.topics is None and loaded.record is None


@pytest.fixture(scope="module")
def saved(counts, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "ensemble.h5"
    tb.save(tb.sweep(counts, [2], restarts=1), path)
    return path


def test_a_cut_or_garbled_file_is_refused_and_never_misread(saved, tmp_path):
    whole, rng, path = saved.read_bytes(), np.random.default_rng(0), tmp_path / "copy.h5"
    for size in [0, 7, *rng.integers(len(whole), size=20), len(whole) - 1]:
        path.write_bytes(whole[:size])
        with pytest.raises(tb.InputError, match="damaged"):
            tb.load(path)
    original, refused = tb.load(saved), 0
    for place in rng.integers(len(whole), size=150):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x10]) + whole[place + 1 :])
        try:
            found = tb.load(path)
        except tb.InputError:
            refused += 1
        else:
            assert_same(found, original)  # the byte was padding
    assert refused > 50


def test_a_newer_version_asks_for_an_upgrade(saved, tmp_path):
    (path := tmp_path / "newer.h5").write_bytes(saved.read_bytes())
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 3
        del file["models"]
    with pytest.raises(tb.InputError, match=r"version 3, from a newer topicbraid.*Upgrade"):
        tb.load(path)


def test_wrong_files_and_arguments_are_named(saved, counts_file, tmp_path):
    with pytest.raises(tb.InputError, match="not a topicbraid ensemble"):
        tb.load(counts_file)
    with pytest.raises(tb.InputError, match="no file"):
        tb.load(tmp_path)
    with pytest.raises(tb.InputError, match="folder that exists"):
        tb.save(tb.load(saved), tmp_path / "absent/ensemble.h5")
    with pytest.raises(tb.InputError, match="then a path"):
        tb.save(saved, tb.load(saved))
    with pytest.raises(tb.InputError, match="path"):
        tb.load(None)


def test_a_failed_save_keeps_the_earlier_file(saved, tmp_path, monkeypatch):
    (path := tmp_path / "ensemble.h5").write_bytes(saved.read_bytes())

    def fail(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("topicbraid.storage.ensemble_file.write_json", fail)
    with pytest.raises(OSError, match="No space"):
        tb.save(tb.load(saved), path)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == saved.read_bytes()


# format_1 was written by topicbraid 0.1.0 from simulated counts. Every later release must open it, so never remake it.
def test_a_file_of_format_1_opens():
    ensemble = tb.load(FORMAT_1 / "ensemble.h5")
    assert ensemble.ks == [1, 2] and len(ensemble.runs(2)) == 2
    assert ensemble[2].dropped_samples == ["sample_3"]
    assert ensemble[2].record.depth_cap is None and ensemble[2].batch_effects is None
    assert ensemble[2].samples["arm"].cat.categories.tolist() == ["control", "treated"]
    for name, table in ("memberships", ensemble[2].memberships), ("topics", ensemble[2].topics.T):
        written = pd.read_csv(FORMAT_1 / f"models/k2_{name}.tsv", sep="\t", index_col=0)
        assert written.index.tolist() == table.index.tolist()
        np.testing.assert_allclose(table, written, rtol=1e-7)


# Nor format_2, which has a depth cap, feature weights and batch factors.
def test_a_folder_of_format_2_opens():
    folder = FORMAT_1.with_name("format_2")
    model = tb.load(folder)[2]
    assert (model.record.depth_cap, model.record.balance, model.corrected) == (10_000, True, ["kit"])
    assert model.record.depths.tolist() == [800, 1500, 20_000] * 8 and model.batches.tolist() == ["a", "b"] * 12
    for name, table in ("memberships", model.memberships), ("batch_effects", model.batch_effects):
        np.testing.assert_allclose(table, pd.read_csv(folder / f"models/k2_{name}.tsv", sep="\t", index_col=0), 1e-7)
    assert tb.Analysis.open(folder).k == 2


def test_a_folder_of_format_1_opens_and_can_be_written_again(tmp_path):
    analysis = tb.Analysis.open(FORMAT_1)
    assert (analysis.k, analysis.choice.k, analysis.names) == (2, 2, {"k2_t1": "first"})
    analysis.write(tmp_path)
    assert "k2_t1" in (tmp_path / "report.html").read_text("utf-8")
