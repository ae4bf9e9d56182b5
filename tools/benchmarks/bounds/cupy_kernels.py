"""CuPy's own kernels, and those that it makes for its users."""

from typing import Any

import cupy
import numpy as np

from bounds.data import COUNT, SIDE, floats, indices
from bounds.timing import Case

HUBER = cupy.ElementwiseKernel(
    "float32 x, float32 y",
    "float32 loss",
    "float d = fabsf(x - y); loss = d < 0.5f ? d * d : d - 0.25f",
    "huber",
)
DISTANCE = cupy.ReductionKernel(
    "float32 x, float32 y", "float32 d", "(x - y) * (x - y)", "a + b", "d = sqrtf(a)", "0", "l2"
)
COUNT_PAIRS = cupy.RawKernel(
    """
    extern "C" __global__ void count_pairs(const int* ids, int* counts, int n) {
      const int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i + 1 < n) atomicAdd(&counts[(ids[i] & 1023) * 1024 + (ids[i + 1] & 1023)], 1);
    }""",
    "count_pairs",
)


def to_host(output: Any) -> Any:
    return output.get()


def cases() -> dict[str, Case]:
    x, y = (cupy.asarray(floats(seed)).reshape(SIDE, SIDE) for seed in (1, 2))
    ids = cupy.asarray(indices(COUNT, COUNT // 4))
    counts = cupy.zeros(1024 * 1024, np.int32)

    def scatter() -> Any:
        COUNT_PAIRS((ids.size // 256,), (256,), (ids, counts, np.int32(ids.size)))
        return counts

    return {
        "elementwise": lambda: HUBER(x, y),
        "reduction": lambda: DISTANCE(x, y, axis=1),
        "raw_scatter": scatter,
        "take": lambda: x.take(ids),
        "strided_add": lambda: x[1:, 1:] + y[:-1, :-1],
    }
