import pandas as pd

import topicbraid as tb


def test_counts_stand_in_the_row_that_they_leave_and_the_column_that_they_reach(legible):
    table = pd.DataFrame({"by": "arm", "group": list("aab"), "from": ["t2", "t2", "t10"], "to": ["t2", "t10", "t2"]})
    figure = tb.plot.transitions(table.assign(n=[30, 10, 7]))
    assert {"arm: a", "arm: b"} <= set(legible(figure))
    numbers = [
        {text.get_position(): text.get_text() for text in ax.texts if text.get_text().isdigit()} for ax in figure.axes
    ]
    assert numbers[0] == {(0.5, 0.5): "30", (1.5, 0.5): "10", (2, 0.5): "40", (2, 1.5): "0"}
    assert numbers[1][0.5, 1.5] == "7"
