"""Control the false discovery rate over many tests."""

import numpy as np

Q_VALUE = 0.05  # below it, a result is called clear


def q_values(p_values: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's adjustment. A missing p-value stays missing and is not counted."""
    adjusted, tested = np.array(p_values, dtype=float), ~np.isnan(p_values)
    if tested.any():
        from scipy.stats import false_discovery_control

        adjusted[tested] = false_discovery_control(adjusted[tested])
    return adjusted
