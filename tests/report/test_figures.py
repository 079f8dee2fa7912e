"""The figures that the page carries."""

import numpy as np
from numpy.testing import assert_allclose

import topicbraid as tb
from topicbraid.analysis.analysis import redraw
from topicbraid.analysis.folder import OutputFolder
from topicbraid.plot import canvas


def test_coordinates_are_drawn_and_kept_for_redrawing(tmp_path):
    counts = tb.simulate.lda(n_samples=30, n_features=20, k=2)
    counts.obsm["spatial"], counts.obsm["X_umap"] = np.random.default_rng(0).random((2, 30, 2))
    tb.analyze(counts, [2], choose_k=False, restarts=1, output=tmp_path)
    (tmp_path / "figures/embedding.svg").unlink()
    analysis = redraw(OutputFolder.at(tmp_path), {"k2_t1": "cortex"})
    assert "cortex" in (tmp_path / "figures/embedding.svg").read_text("utf-8")
    html = (tmp_path / "report.html").read_text("utf-8")
    assert 'id="figure-embedding"' in html and "30 samples on X_umap" in html
    with canvas.without_pyplot():
        kept, given = (tb.plot.embedding(analysis, source, basis="spatial") for source in (None, counts))
    assert_allclose(kept.axes[0].collections[0].get_offsets(), given.axes[0].collections[0].get_offsets())

    del counts.obsm["X_umap"], counts.obsm["spatial"]
    tb.analyze(counts, [2], choose_k=False, restarts=1, output=tmp_path, overwrite=True)
    assert not (tmp_path / "figures/embedding.svg").exists()
