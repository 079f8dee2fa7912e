"""From the weights between topics to paths, coherence and refinement."""

from dataclasses import dataclass

import numpy as np

_TIE = 1e-12  # scores this close are equal but for rounding


@dataclass(frozen=True)
class Scores:
    """Arrays over all the topics of all the models, in order."""

    weight_out: np.ndarray
    weight_in: np.ndarray
    path: np.ndarray  # the position of the last model's topic that names the path
    coherence: np.ndarray
    refinement: np.ndarray


def score_topics(weights: np.ndarray, owner: np.ndarray) -> Scores:
    """``owner`` numbers each topic's model from 0. ``weights[a, b]`` is used only where a's model comes before b's."""
    sizes = np.bincount(owner)
    starts = np.cumsum(sizes) - sizes
    weights = np.where(owner[:, None] < owner, weights, 0)
    weight_out = _ratio(weights, np.add.reduceat(weights, starts, axis=1)[:, owner])
    weight_in = _ratio(weights, np.add.reduceat(weights, starts, axis=0)[owner])

    path = np.arange(len(owner))
    for topic in reversed(range(starts[-1])):
        later = starts[owner[topic] + 1]
        strength = weight_out[topic, later:] + weight_in[topic, later:]
        path[topic] = path[later + np.argmax(strength >= strength.max() - _TIE)]

    on_path = (path[:, None] == path) & (owner[:, None] != owner)
    overlap = np.minimum(weight_out, weight_in)
    n_models_on_path = np.logical_or.reduceat(on_path, starts, axis=1).sum(axis=1)
    coherence = _ratio((overlap + overlap.T).sum(axis=1, where=on_path), n_models_on_path)

    n_later_models = owner[-1] - owner
    refinement = sizes[owner] * _ratio((weight_out * weight_in).sum(axis=1), n_later_models)
    refinement[n_later_models == 0] = np.nan
    return Scores(weight_out, weight_in, path, np.minimum(coherence, 1), refinement)


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return np.divide(numerator, denominator, out=np.zeros_like(numerator), where=denominator > 0)
