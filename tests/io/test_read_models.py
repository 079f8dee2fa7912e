import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import topicbraid as tb
from topicbraid.analysis import analyze_models

RNG = np.random.default_rng(0)
NAMES = ["k1", "k2", "k3"]
GAMMA = pd.DataFrame(RNG.dirichlet(np.ones(3), 6), ["007", "1.10", "NA", "s4", "s5", "s6"], NAMES)
BETA = pd.DataFrame(RNG.dirichlet(np.ones(5), 3), NAMES, ["nan", "CD3E", "1.5", "LYZ", "a b"])
NUMBERED = dict(zip(NAMES, [1, 2, 3], strict=True))
SCALE = np.array([2.0, 30.0, 0.5])


def tidy(table, *columns):
    return table.stack().rename_axis(columns[:2]).rename(columns[2]).reset_index().to_csv(index=False)


LAYOUTS = {
    "fastTopics": {"beta_cells_L.csv": GAMMA.to_csv(), "beta_cells_F.csv": BETA.T.to_csv()},
    "Poisson NMF": {
        "L.csv": (GAMMA.mul(np.arange(5, 11), axis=0) / SCALE).to_csv(),
        "F.csv": (BETA.T * SCALE).to_csv(),
    },
    "write.table": {
        "gamma.txt": GAMMA.to_csv(sep=" ", index_label=False, quoting=csv.QUOTE_NONNUMERIC),
        "beta.txt": BETA.to_csv(sep=" ", index_label=False, quoting=csv.QUOTE_NONNUMERIC),
    },
    "write.csv2": {"theta.csv": GAMMA.to_csv(sep=";", decimal=","), "phi.csv": BETA.to_csv(sep=";", decimal=",")},
    "topicmodels' slots": {
        "lda_3_topics_gamma.csv": GAMMA.set_axis(["V1", "V2", "V3"], axis=1).to_csv(),
        "lda_3_topics_beta.csv": np.log(BETA.rename(index=NUMBERED)).to_csv(),
    },
    "posterior()": {"topics.csv": GAMMA.to_csv(), "terms.csv": BETA.to_csv()},
    "tidytext": {
        "gamma.csv": tidy(GAMMA, "document", "topic", "gamma"),
        "beta.csv": tidy(BETA, "topic", "term", "beta"),
    },
    "cNMF": {
        "x.usages.k_3.dt_0_1.consensus.txt": GAMMA.mul(np.arange(5, 11), axis=0)
        .rename(columns=NUMBERED)
        .to_csv(sep="\t"),
        "x.gene_spectra_tpm.k_3.dt_0_1.txt": (BETA.mul(SCALE, axis=0) * 1e6).rename(index=NUMBERED).to_csv(sep="\t"),
        "x.spectra.k_3.dt_0_1.consensus.txt": BETA.iloc[:, :2].rename(index=NUMBERED).to_csv(sep="\t"),
        "x.gene_spectra_score.k_3.dt_0_1.txt": (BETA - 0.2).rename(index=NUMBERED).to_csv(sep="\t"),
        "x.overdispersed_genes.txt": "nan\nCD3E",
    },
    "with text columns": {
        "k3_memberships.tsv": "My fit\n\n" + GAMMA.assign(site="gut").to_csv(sep="\t", index_label="sample"),
        "k3_topics.tsv": BETA.T.assign(label="x").to_csv(sep="\t", index_label="feature"),
    },
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return [folder / name for name in files]


def assert_is_the_model(model):
    assert model.memberships.index.tolist() == GAMMA.index.tolist()
    assert model.topics.columns.tolist() == BETA.columns.tolist()
    assert_allclose(model.memberships, GAMMA)
    assert_allclose(model.topics, BETA)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_saved_tables(layout, tmp_path):
    files = write(tmp_path, LAYOUTS[layout])
    for paths in tmp_path, files:
        models = tb.read_models(paths)
        assert list(models) == [3]
        assert_is_the_model(models[3])


@pytest.mark.parametrize(
    ("text", "samples", "first_row"),
    [
        ("0.25 0.75\n0.5 0.5\n", ["0", "1"], [0.25, 0.75]),
        ("0 1\n1 0\n0.5 0.5\n", ["0", "1", "2"], [0, 1]),
        ("1.000000\n1.000000\n", ["0", "1"], [1]),
        ("0,1\n0.25,0.75\n0.0,1.0\n", ["0", "1"], [0.25, 0.75]),
        ('"1","2"\n0.25,0.75\n0,1\n', ["0", "1"], [0.25, 0.75]),
        ("a 0.25 0.75\nb 0.5 0.5\n", ["a", "b"], [0.25, 0.75]),
        ("A,B,sample\n0.25,0.75,x\n0.5,0.5,y\n", ["x", "y"], [0.25, 0.75]),
        (",sample,A,B\n1,x,0.25,0.75\n2,y,0.5,0.5\n", ["x", "y"], [0.25, 0.75]),
        ("person,A,B\n17,0.25,0.75\n5,0.5,0.5\n", ["17", "5"], [0.25, 0.75]),
    ],
)
def test_headers_and_labels_are_told_from_values(text, samples, first_row, tmp_path):
    (model,) = tb.read_models(write(tmp_path, {"run": text})).values()
    assert model.memberships.index.tolist() == samples and model.memberships.iloc[0].tolist() == first_row


def test_runs_of_one_k_are_named_by_their_paths_in_number_order(tmp_path):
    write(tmp_path, {f"run{run}/x.2.{part}": "0.2 0.8\n0.6 0.4\n" for run in (10, 2) for part in "QP"})
    assert list(tb.read_models(tmp_path)) == ["run2", "run10"]


@pytest.mark.parametrize(
    ("files", "names"),
    [
        (["admixture_01", "admixture_02"], ["admixture_01", "admixture_02"]),
        (["my_study_seed_1.2.Q", "my_study_seed_7.2.Q"], ["seed_1", "seed_7"]),
        (["study_gut_k2_gamma.csv", "study_skin_k2_gamma.csv"], ["gut", "skin"]),
        (["a.2.meanQ", "a.2.again.meanQ"], ["a.2.again", "a.2"]),
    ],
)
def test_models_of_one_k_are_named_by_what_differs(tmp_path, files, names):
    write(tmp_path, dict.fromkeys(files, "0.2 0.8\n0.6 0.4\n"))
    assert list(tb.read_models(tmp_path)) == names


def test_a_folder_names_the_files_used_and_skipped(tmp_path):
    write(tmp_path, LAYOUTS["cNMF"] | {"old/run_3": GAMMA.to_csv(), ".hidden": ""})
    models = tb.read_models(tmp_path)
    used = ["x.usages.k_3.dt_0_1.consensus.txt", "x.gene_spectra_tpm.k_3.dt_0_1.txt"]
    assert [file.name for file in models.used] == used
    assert {file.name for file in models.skipped} == LAYOUTS["cNMF"].keys() - set(used) | {"run_3"}
    assert ", ".join(used) in models.notes[0] and "4 files" in models.notes[1] and "old/run_3" in models.notes[1]
    assert str(tmp_path) not in " ".join(models.notes)


@pytest.mark.parametrize("folder", ["faststructure", "r-objects/alto_dir"])
def test_one_model_for_each_k(shared, folder):
    assert list(tb.read_models(shared / "cases" / folder)) == [2, 3]


def test_real_admixture_runs(shared):
    manifest = pd.read_csv(shared / "formats" / "MANIFEST.tsv", sep="\t", dtype=str).query("expected == 'memberships'")
    assert len(manifest)
    for row in manifest.itertuples():
        alignment = tb.align(tb.read_models(shared / "formats" / row.path))
        assert alignment.by_model()["k"].tolist() == [int(k) for k in row.n_features.split(",")]
        assert {len(model.memberships) for model in alignment.models.values()} == {int(row.n_samples)}


def test_a_list_of_topicmodels_fits():
    # In R: saveRDS(lapply(2:3, function(k) LDA(x, k))), for a 12 × 9 matrix of rpois() named s1.. and g1..
    models = tb.read_models(Path(__file__).parent / "data" / "topicmodels.rds")
    assert list(models) == [2, 3]
    assert models[3].memberships.loc["s1", "k3_t2"] == pytest.approx(0.334358546822335)
    assert models[3].topics.loc["k3_t1", "g2"] == pytest.approx(0.130277065024509)


def test_fits_as_r_lists():
    # In R: list(poisson = list(F = cbind(k1 = c(a = 1, b = 3), k2 = c(1, 0)), L = rbind(s1 = c(k1 = 1, k2 = 4))),
    #            alto = list(gamma = rbind(s1 = c(0.1, 0.9)), beta = log(cbind(a = c(0.2, 0.6), b = c(0.8, 0.4)))))
    models = tb.read_models(Path(__file__).parent / "data" / "lists.rds")
    assert list(models) == ["poisson", "alto"]
    assert models["poisson"].memberships.loc["s1"].to_dict() == {"k1": 0.5, "k2": 0.5}
    assert models["poisson"].topics["b"].tolist() == [0.75, 0]
    assert models["alto"].topics.loc["k2_t2", "a"] == pytest.approx(0.6)


def test_our_own_output(tmp_path):
    model = tb.TopicModel(GAMMA, BETA)
    analyze_models([model, tb.TopicModel(GAMMA[["k1"]] * 0 + 1, BETA[:1])], title="").write(tmp_path)
    models = tb.read_models(tmp_path)
    assert list(models) == [1, 3]
    assert_is_the_model(models[3])
    tb.save(model, tmp_path / "ensemble.h5")
    models = tb.read_models(tmp_path)
    assert list(models) == [3]
    assert_is_the_model(models[3])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "No models"),
        ({"beta.csv": BETA.to_csv()}, "0 hold memberships"),
        ({"x.2.Q": "0.2 oops\n0.5 0.5\n0.1 0.9\n"}, "'oops' is not a number"),
        ({"x.2.Q": "0.2 0.8\n0.5 0.5\n0.1\n"}, "'' is not a number"),
        ({"x.2.Q": "NA NA\n0.5 0.5\n0.1 0.9\n"}, "'NA' is not a number"),
        ({"x.2.Q": "a b\n"}, "empty"),
        ({"counts.csv": ",a,b\ns1,3,40\ns2,7,1\n"}, "counts.csv: .* must sum to 1"),
        ({"gamma.csv": GAMMA.to_csv(), "gamma.tsv": GAMMA.to_csv()}, "same table"),
        ({"gamma.csv": "document,topic,gamma\na,1,1\na,1,1\n"}, "repeats"),
    ],
)
def test_bad_files(files, message, tmp_path):
    write(tmp_path, files)
    with pytest.raises(tb.InputError, match=message):
        tb.read_models(tmp_path)
