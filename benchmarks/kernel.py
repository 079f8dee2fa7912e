"""The cost of a pass for each non-zero, against the floor that its arithmetic sets on this processor."""

import timeit
from functools import partial

import numpy as np
from studies import load, show

from topicbraid._jit import kernel
from topicbraid.counts import as_counts
from topicbraid.fitting.backends.local import Block
from topicbraid.fitting.count_blocks import hold_packed
from topicbraid.fitting.kernels.packing import aligned_zeros, pack
from topicbraid.fitting.kernels.simd import LANES, total
from topicbraid.fitting.kernels.simd import load as vector

# Vector operations for eight non-zeros, whatever K is: 7 additions to sum their products, a division, 13 for the
# logarithm and 1 to add it up. Shuffles, loads, stores and indexing are not arithmetic, and are not counted.
FIXED_OPERATIONS = 22


@kernel
def multiply_adds(rounds, values):
    """Ten independent chains, which is enough to keep every multiply-add unit busy."""
    x, y = vector(values, 10), vector(values, 11)
    a, b, c, d, e = vector(values, 0), vector(values, 1), vector(values, 2), vector(values, 3), vector(values, 4)
    f, g, h, i, j = vector(values, 5), vector(values, 6), vector(values, 7), vector(values, 8), vector(values, 9)
    for _ in range(rounds):
        a, b, c, d, e = a * x + y, b * x + y, c * x + y, d * x + y, e * x + y
        f, g, h, i, j = f * x + y, g * x + y, h * x + y, i * x + y, j * x + y
    return total(a + b + c + d + e + f + g + h + i + j)


def nanoseconds(function):
    return 1e9 * min(timeit.repeat(function, number=1, repeat=30))


def main():
    operation = nanoseconds(partial(multiply_adds, 10**6, np.full(32, 0.5, np.float32))) / 10**7
    floors = {k: (3 * k / LANES + FIXED_OPERATIONS / LANES) * operation for k in (8, 16, 32)}
    rows = [{"data": "floor"} | {f"K={k}": f"{floor:.2f}" for k, floor in floors.items()}]
    for name in "simulation", "antibiotics", "vaginal", "pbmc":
        counts = as_counts(load(name))
        table, row = (
            hold_packed(pack(counts.matrix, np.argsort(np.argsort(-counts.totals))), np.ones(counts.shape[1])),
            {"data": name},
        )
        for k, floor in floors.items():
            weights, statistics = (aligned_zeros(len(table.totals), k) for _ in range(2))
            weights += 1e-3
            block = Block(table.packed, np.ones((len(table.depths), k)), 0.1 * table.sample_weights)
            cost = nanoseconds(partial(block.step, weights, np.ones(k, np.float32), 0.5, statistics))
            cost /= counts.nonzeros.sum()
            row[f"K={k}"] = f"{cost:.2f} ({cost / floor:.1f}x)"
        rows.append(row)
    show(f"Nanoseconds a non-zero. One multiply-add of eight numbers takes {operation:.3f}", rows)


if __name__ == "__main__":
    main()
