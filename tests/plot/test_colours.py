import numpy as np
import pytest
from matplotlib.colors import rgb_to_hsv, to_rgba_array
from scipy.spatial.distance import pdist

import topicbraid as tb
from topicbraid.plot.colours import PALETTE

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISIONS = {
    "normal": np.eye(3),
    "protan": [[0.152286, 1.052583, -0.204868], [0.114503, 0.786281, 0.099216], [-0.003882, -0.048116, 1.051998]],
    "deutan": [[0.367322, 0.860646, -0.227968], [0.280085, 0.672501, 0.047413], [-0.011820, 0.042940, 0.968881]],
    "tritan": [[1.255528, -0.076749, -0.178779], [-0.078411, 0.930809, 0.147602], [0.004733, 0.691367, 0.303900]],
}
# Ottosson's Oklab (2020), in which a distance of about 0.02 is just noticeable.
CONES = [[0.412221, 0.536333, 0.051446], [0.211903, 0.680700, 0.107397], [0.088302, 0.281719, 0.629979]]
OKLAB = [[0.210454, 0.793618, -0.004072], [1.977998, -2.428592, 0.450594], [0.025904, 0.782772, -0.808676]]
NOTICEABLE = 0.02


@pytest.mark.parametrize("vision", VISIONS)
@pytest.mark.parametrize(("n", "times"), [(10, 3), (30, 2)])
def test_colours_stay_apart_with_colour_blindness(vision, n, times):
    rgb = to_rgba_array([*PALETTE[:n], "white"])[:, :3].T
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    seen = OKLAB @ np.cbrt(CONES @ np.clip(VISIONS[vision] @ linear, 0, 1))
    assert seen.shape == (3, n + 1)
    assert pdist(seen.T).min() > times * NOTICEABLE


def test_no_colour_is_pale_yellow_and_only_one_of_the_first_eight_is_blue():
    hue, _, value = rgb_to_hsv(to_rgba_array(PALETTE)[:, :3]).T * [[360], [1], [1]]
    assert not ((hue > 45) & (hue < 70) & (value > 0.8)).any()
    assert ((hue > 180) & (hue < 260))[:8].sum() == 1


def test_a_small_models_topics_take_the_first_colours_whichever_paths_they_lead_to():
    last = np.eye(12)[np.arange(120) % 12]
    small = np.c_[last[:, 11], last[:, 9], 1 - last[:, 11] - last[:, 9]]
    alignment = tb.align([tb.TopicModel(small), tb.TopicModel(last)])
    assert tuple(alignment.topics["path"][:3].map(tb.plot.path_colours(alignment))) == PALETTE[:3]
