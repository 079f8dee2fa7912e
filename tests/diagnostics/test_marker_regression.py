import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

import topicbraid as tb
from topicbraid.diagnostics.marker_regression import regress


def test_sparse_sums_match_dense_ones_with_batch_factors(small_study):
    adata, lane = small_study.to_df() + 1, pd.Series(np.arange(48) % 2 == 0, small_study.obs_names, name="lane")
    adata.iloc[::2, :10] *= 6
    adata.iloc[::3, 5:15] = 0
    model = tb.fit(adata, 3, correct=lane, restarts=1)
    assert model.batch_effects.abs().max(axis=None) > 0.5
    counts, weights, subjects = model.match(adata), np.linspace(0.5, 1, 48), np.arange(48) // 4
    (fits,) = regress(model, counts, np.arange(48), weights, subjects, lambda fits: fits, 1)
    design = np.zeros((48, 3, 40))
    for mixture in model.mixtures():
        design[mixture.rows] = mixture.memberships[:, :, None] * mixture.topics / model.topics.to_numpy()
    design *= (weights * counts.depths)[:, None, None]
    for g, beta in enumerate(fits.weights):
        x, parts = counts.matrix.toarray()[:, g] * weights, design[:, :, g] * beta
        shares = parts / parts.sum(axis=1, keepdims=True)
        scores = shares * x[:, None] - parts
        inverse = np.linalg.inv(shares.T * x @ shares + np.eye(3) / 2)
        gradient = scores.sum(axis=0) + 0.5 - beta * 0.5 * design[:, :, g].sum() / (x.sum() + 0.5)
        assert gradient @ inverse @ gradient < 1e-3
        by_subject = scores.reshape(12, 4, 3).sum(axis=1)
        middles = scores.T @ scores + np.eye(3) / 2, by_subject.T @ by_subject
        for found, expected in zip(fits.covariances, [inverse, *(inverse @ m @ inverse for m in middles)], strict=True):
            assert_allclose(found[g], expected, rtol=1e-5, atol=1e-9)
        assert_allclose(fits.support[g], (x @ shares) ** 2 / (x**2 @ shares**2))
