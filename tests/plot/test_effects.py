import numpy as np
from numpy.testing import assert_allclose

import topicbraid as tb


def test_effects_stand_at_their_values_and_clear_ones_are_filled(analysis, legible):
    table = tb.associate(analysis.models[5], "diet", subject="subject")
    figure = tb.plot.effects(table)
    assert f"diet: {table.level[0]} against {table.reference[0]} (between subjects)" in legible(figure)
    bars, dots = figure.axes[0].collections
    assert_allclose([segment[:, 0] for segment in bars.get_segments()], table[["low", "high"]])
    assert_allclose(dots.get_offsets()[:, 0], table["effect"])
    assert list(dots.get_facecolor()[:, :3].min(axis=1) < 1) == list(table["q_value"] < 0.05)
    assert 0 < (table["q_value"] < 0.05).sum() < 5


def test_untested_effects_say_why(analysis, legible):
    texts = " ".join(legible(tb.plot.effects(tb.associate(analysis.models[2], "diet")))).replace("\n", " ")
    assert texts.count("not tested") == 2
    assert "No p-value" in texts


def test_a_long_table_keeps_its_clearest_effects(analysis, legible):
    table = tb.associate(analysis.models[2], "diet", subject="subject").iloc[[0] * 200]
    figure = tb.plot.effects(table.assign(level=[f"L{n}" for n in range(200)], q_value=np.linspace(1, 0, 200)))
    texts = legible(figure)
    assert [text for text in texts if text.startswith("L")] == [f"L{n}" for n in range(144, 200)]
    assert any("56 clearest of 200" in text.replace("\n", " ") for text in texts)
