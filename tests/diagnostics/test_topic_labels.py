import numpy as np
import pytest

import topicbraid as tb
from topicbraid.diagnostics.topic_labels import topic_labels

TAXA = {
    "Genus": ["Lactobacillus"] * 3 + ["Corynebacterium"] * 3 + ["Finegoldia"],
    "Species": ["crispatus", "crispatus", "iners", None, "amycolatum", None, None],
}


def test_a_community_is_named_by_what_it_is_mostly_made_of(given):
    topics = [[0.9, 0, 0.1, 0, 0, 0, 0], [0, 0.3, 0, 0.2, 0.2, 0.1, 0.2]]
    table = topic_labels(given(topics, features=TAXA))
    assert table["label"].tolist() == ["Lactobacillus crispatus", "Corynebacterium"]
    assert table["label_features"]["t2"] == "Corynebacterium 50%, Lactobacillus crispatus 30%, Finegoldia 20%"


def test_topics_of_one_taxon_are_told_apart(given):
    topics = np.eye(7)[[0, 1, 1, 0]]
    topics[3] = [0.7, 0, 0, 0, 0, 0, 0.3]
    topics[0] = [0.99, 0.01, 0, 0, 0, 0, 0]
    endings = [
        label.removeprefix("Lactobacillus crispatus") for label in topic_labels(given(topics, features=TAXA))["label"]
    ]
    assert endings == [" (t1)", " (t2)", " (t3)", " + Finegoldia"]
    assert topic_labels(given(topics[:2], features=TAXA))["label"]["t2"] == "Lactobacillus crispatus (g1)"


def test_cells_are_named_by_a_marker_that_many_hold(given):
    topics = np.array([[0.75, 0.15, 0.1, 0], [0.9, 0, 0, 0.1]])
    model = given(topics, np.eye(2).repeat(100, axis=0), features={"symbol": ["MALAT1", "PPBP", "CD79A", "CD3D"]})
    counts = (model.memberships @ model.topics * 1000).round()
    assert topic_labels(model, counts)["label"].tolist() == ["PPBP", "CD3D"]
    counts.iloc[3:, 1] = 0
    summary = tb.summarize(model, counts)
    assert summary["label"].tolist() == ["CD79A", "CD3D"] and "few samples" not in summary["flags"][1]
    assert "its weight on PPBP (15%) comes from about 3 of the samples" in summary["description"][0]


@pytest.mark.parametrize(("name", "k"), [("kang", 5), ("pbmc", 6)])
def test_blood_cells_get_distinct_labels_with_or_without_counts(study, name, k):
    model = tb.fit(study(name), k, restarts=1)
    labels = topic_labels(model)["label"]
    assert labels.is_unique and not {"HBB", "MALAT1"} & set(labels) and {"CD74", "CD79A"} & set(labels)
    assert labels.equals(topic_labels(model, study(name))["label"])
