# mypy: allow-untyped-decorators
"""Kernels written for Numba."""

import importlib
import math
from typing import Any

import numpy as np

from bounds.data import COUNT, SIDE, floats
from bounds.timing import Case

np.row_stack = np.vstack  # numba-cuda needs it, and NumPy 2.5 has dropped it.
cuda: Any = importlib.import_module("numba.cuda")


@cuda.jit
def hypotenuse(out: Any, x: Any, y: Any) -> None:
    for i in range(cuda.grid(1), out.size, cuda.gridsize(1)):
        out[i] = math.sqrt(x[i] * x[i] + y[i] * y[i])


@cuda.jit
def jacobi(out: Any, u: Any) -> None:
    j, i = cuda.grid(2)
    if 0 < i < u.shape[0] - 1 and 0 < j < u.shape[1] - 1:
        out[i, j] = (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]) * np.float32(0.25)


@cuda.jit
def naive_matmul(out: Any, a: Any, b: Any) -> None:
    j, i = cuda.grid(2)
    if i < out.shape[0] and j < out.shape[1]:
        total = np.float32(0)
        for k in range(a.shape[1]):
            total += a[i, k] * b[k, j]
        out[i, j] = total


@cuda.jit
def k_means(labels: Any, points: Any, centres: Any) -> None:
    i = cuda.grid(1)
    if i < points.shape[1]:
        best, nearest = np.float32(1e30), 0
        for c in range(centres.shape[0]):
            distance = np.float32(0)
            for d in range(points.shape[0]):
                difference = points[d, i] - centres[c, d]
                distance += difference * difference
            if distance < best:
                best, nearest = distance, c
        labels[i] = nearest


def to_host(output: Any) -> Any:
    return output.copy_to_host()


def launcher(kernel: Any, grid: Any, block: Any, zeros: Any, *inputs: Any) -> Case:
    out, configured = cuda.to_device(zeros), kernel[grid, block]

    def launch() -> Any:
        configured(out, *inputs)
        return out

    return launch


def cases() -> dict[str, Case]:
    host, side, count = floats(1), SIDE // 8, COUNT // 16
    x, y = cuda.to_device(host), cuda.to_device(floats(2))
    image, points = (cuda.to_device(host.reshape(rows, -1)) for rows in (SIDE, 16))
    a, b = (cuda.to_device(floats(seed, side * side).reshape(side, side)) for seed in (3, 4))
    centres = cuda.to_device(floats(5, 16 * 16).reshape(16, 16))
    zeros, product = np.zeros(COUNT, np.float32), np.zeros((side, side), np.float32)
    tiles = (SIDE // 32, SIDE // 8)
    return {
        "hypotenuse": launcher(hypotenuse, SIDE // 2, 256, zeros, x, y),
        "jacobi": launcher(jacobi, tiles, (32, 8), zeros.reshape(SIDE, SIDE), image),
        "naive_matmul": launcher(naive_matmul, (side // 16, side // 16), (16, 16), product, a, b),
        "k_means": launcher(k_means, count // 256, 256, np.zeros(count, np.int32), points, centres),
    }
