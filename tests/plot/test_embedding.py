import numpy as np
import pytest

import topicbraid as tb


def test_an_embedding_is_matched_by_label(analysis, demo, legible):
    memberships, shuffled = analysis.models[5].memberships, demo[::-1].copy()
    shuffled.obsm["X_umap"] = memberships.to_numpy()[::-1, :2]
    figure = tb.plot.embedding(analysis, shuffled)
    legible(figure)
    dots = figure.axes[0].collections[0]
    assert np.corrcoef(dots.get_offsets()[:, 0], dots.get_array())[0, 1] == pytest.approx(1)
