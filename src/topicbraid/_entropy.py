"""The inner loop of the Jensen–Shannon divergence. Aligning K=1..30 on 20,000 features takes 2 billion logarithms."""

import numpy as np

from ._jit import kernel

_ROOT_HALF = int(np.float64(np.sqrt(0.5)).view(np.int64))
_SERIES = tuple(2 / np.log(2) / odd for odd in range(17, 0, -2))


@kernel
def mixture_entropies(row: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The entropy, in bits, of the even mixture of ``row`` with each row of ``others``.

    Numba cannot vectorise the C library's logarithm. So p is written as 2^e · m, with m near 1, and log m comes from
    the series of 2 atanh((m − 1) / (m + 1)), which does vectorise and is accurate to 1e-15.
    """
    entropies = np.empty(len(others))
    for at in range(len(others)):
        other, total = others[at], 0.0
        for feature in range(len(row)):
            p = (row[feature] + other[feature]) / 2
            bits = np.float64(p).view(np.int64)
            exponent = (bits - _ROOT_HALF) >> 52
            mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
            ratio = (mantissa - 1) / (mantissa + 1)
            square = ratio * ratio
            high = _SERIES[4] + square * (
                _SERIES[3] + square * (_SERIES[2] + square * (_SERIES[1] + square * _SERIES[0]))
            )
            series = _SERIES[8] + square * (_SERIES[7] + square * (_SERIES[6] + square * (_SERIES[5] + square * high)))
            total += p * (np.int32(exponent) + ratio * series)
        entropies[at] = -total
    return entropies
