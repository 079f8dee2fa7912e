import numpy as np
import pandas as pd

import topicbraid as tb
from topicbraid.diagnostics.description import describe


def described(model, *tables):
    return describe(tb.summarize(model), [[]] * model.k, None, None, *tables)[0]


def model_of(first, **columns):
    samples = pd.DataFrame(columns).rename(index=str)
    return tb.TopicModel(np.column_stack([first, 1 - first]), samples=samples)


def test_no_clear_difference_says_what_could_hide():
    model = model_of(np.tile([0.1, 0.5, 0.9], 4), subject=np.arange(12), arm=["a"] * 9 + ["b"] * 3)
    table = tb.associate(model, "arm", subject="subject")
    hidden = f"a difference of up to {min(table['high'][0], 1):.2g} in b could hide"
    assert f"no clear difference by arm, between subjects (3 against 9), but {hidden}" in described(model, [table], [])


def test_an_effect_says_where_it_is_and_what_it_rests_on():
    at = np.arange(32)
    first = 0.2 + 0.5 * (at % 4 == 3) + np.random.default_rng(0).normal(0, 0.01, 32)
    model = model_of(first, subject=at // 4, arm=np.tile(["off", "on"], 16), kind=np.tile(list("TTBB"), 8))
    text = described(model, [tb.associate(model, "arm", subject="subject", within="kind")], [])
    assert "0.5 higher in on than in off, by arm where kind is B (q = " in text and "within 8 subjects" in text


def test_the_overall_test_speaks_where_no_one_level_does():
    first = np.r_[np.linspace(0, 0.1, 40), 0.6, 0.95]
    model = model_of(first, arm=["a"] * 20 + ["b"] * 20 + ["c"] * 2)
    tables = [[test(model, "arm", independent=True)] for test in (tb.associate, tb.omnibus)]
    assert "no clear difference" in described(model, tables[0], [])
    assert "It differs by arm in the overall test (q = " in described(model, *tables)
