"""The methods paragraph says what was done."""

import socket
from dataclasses import replace

import numpy as np
import pytest

import topicbraid as tb


def test_it_gives_the_settings_and_nothing_of_the_machine(analysis, folder, words, unpacked):
    methods = words(analysis, "methods")
    for fact in "K=1–6", "2 starts (seed 0)", "1 sample (no counts)", tb.__version__, f"numpy {np.__version__}":
        assert fact in methods
    assert "None" not in methods and "We corrected" not in methods and "Abundant features" not in methods
    page = unpacked((folder / "report.html").read_text("utf-8"))
    assert str(folder.parent) not in page and tb.__path__[0] not in page
    assert socket.gethostname() not in methods.split()


def test_it_gives_the_same_answer_as_the_first_screen(analysis, words):
    assert analysis.choice.headline in words(analysis) and analysis.choice.headline in words(analysis, "methods")


def test_it_gives_each_checks_own_number_of_samples(analysis, words):
    checks = analysis.tables["checks"]
    checks = checks.assign(n_samples=np.where(checks["check"] == "depth", 383, 150))
    methods = words(replace(analysis, tables=analysis.tables | {"checks": checks}), "methods")
    assert (
        "Pearson and leftover structure checks on a random 150 samples; the depth check on all 383 samples." in methods
    )


def test_it_gives_the_depth_cap_the_balance_and_the_correction(corrected, words):
    methods = words(corrected, "methods")
    assert "the 3 samples with more than 10,000 counts were weighted down to that depth" in methods
    assert "Abundant features were weighted down" in methods and "We corrected for kit with" in methods
    assert "The comparisons by kit were not tested (the fit was corrected for kit" in methods
    assert "on all 94 samples that are not shallow" in methods
    assert "2 of the 96 samples are shallow" in methods


@pytest.mark.parametrize(
    ("design", "reason"),
    [
        ({}, "They were not tested, because no column named the subjects"),
        ({"subject": "few"}, "by arm were not tested (it needs at least 5 subjects, and this comparison has 4)."),
    ],
)
def test_it_says_why_associations_were_not_tested(small_study, words, design, reason):
    study = small_study.copy()
    study.obs = study.obs[["arm"]].assign(few=np.repeat(list("wxyz"), 12))
    methods = words(tb.analyze(study, [3], groups="arm", choose_k=False, restarts=1, threads=1, **design), "methods")
    assert reason in methods and "tested by linear regression" not in methods
