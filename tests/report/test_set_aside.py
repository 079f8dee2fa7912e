"""The report counts the samples that were left out, and never names one."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import topicbraid as tb
from topicbraid.report import render_report
from topicbraid.report.set_aside import set_aside_counts, without_sample_ids


def having(analysis, *rows):
    return replace(analysis, tables={"set_aside": pd.DataFrame(rows, columns=["kind", "label", "reason"])})


def test_no_part_of_the_page_names_a_sample_that_was_left_out(command, unpacked, tmp_path):
    names = [f"kept{n}" for n in range(12)] + [f"secret_{why}" for why in ("withdrew", "empty", "unlisted", "named")]
    counts = pd.DataFrame(np.random.default_rng(0).poisson(20, (16, 8)), names, [f"taxon{n}" for n in range(8)])
    counts.loc["secret_empty"] = 0
    listed = [name for name in names if name != "secret_unlisted"] + ["secret_without_counts"]
    metadata = pd.DataFrame({"tube": listed, "consent": ["no" if "withdrew" in name else "yes" for name in listed]})
    counts.rename_axis("sample").to_csv(tmp_path / "counts.csv")
    metadata.set_axis(listed).rename_axis("sample").to_csv(tmp_path / "meta.csv")
    status, _, _ = command(
        *("run", tmp_path / "counts.csv", "--metadata", tmp_path / "meta.csv", "-o", tmp_path / "out"),
        *("--where", "consent=yes", "--where", "tube!=secret_named", "-k", 2, "--no-choose-k", "--threads", 1),
    )
    assert status == 0 and "secret_withdrew" in (tmp_path / "out/set_aside.tsv").read_text()
    page = unpacked((tmp_path / "out/report.html").read_text("utf-8"))
    assert "secret" not in page and "kept11" in page
    assert "2 samples (consent is not yes), 1 sample (excluded by tube) and 1 sample (no counts)" in page
    assert "sample\tconsent is not yes\t2" in page


def test_the_notes_of_a_stored_run_lose_their_ids(analysis, unpacked):
    long = "secret" + "A" * 60
    stored = replace(
        having(analysis, ("sample", "secret's", "no counts"), ("sample", long, "no counts")),
        notes=['Set aside 2 samples (no counts): "secret\'s", ....', "Read secret's.kreport (Kraken)."],
        warnings=[f"2 sample(s) have no counts and were left out: \"secret's\", '{long[:37]}...'."],
    )
    page = unpacked(render_report(stored, {}))
    assert "secret" not in page and "2 sample(s) have no counts and were left out." in page


def test_a_numbered_sample_does_not_take_a_count_with_it(analysis):
    notes = ["3 samples had no row: '3', '4'.", "Read 3.tsv."]
    found = without_sample_ids(notes, having(analysis, ("sample", "3", "no counts")))
    assert found == ["3 samples had no row: …, '4'.", "Read ….tsv."]


@pytest.mark.parametrize(
    ("where", "reason"),
    [
        ("subject!=p1", "subject is p1"),
        ("subject != p1, p2", "subject is p1 or p2"),
        ("arm=a", "arm is not a"),
        ("day>=1", "day is not at least 1"),
        ({"day": [0, 1]}, "day is not 0 or 1"),
    ],
)
def test_a_filter_is_put_in_words(analysis, small_study, where, reason):
    table = tb.filter_counts(small_study, where=where).uns["topicbraid"]["set_aside"]
    counted = set_aside_counts(replace(analysis, tables={"set_aside": table}))
    assert counted.to_numpy().tolist() == [["sample", reason, len(table)]]
