"""Launches the kernels of nvcc_kernels.cu."""

import ctypes
import os
from typing import Any

import numpy as np

from bounds.data import COUNT, SIDE, floats, indices
from bounds.timing import Case

LIBRARY = ctypes.CDLL(os.environ["NVCC_KERNELS"])


def require(status: int) -> None:
    if status:
        raise RuntimeError(f"CUDA error {status}")


class Array:
    """Of elements of four bytes, which start as zeros."""

    def __init__(self, count: int) -> None:
        self.count, self.bytes, self.pointer = count, ctypes.c_size_t(4 * count), ctypes.c_void_p()
        require(LIBRARY.Allocate(ctypes.byref(self.pointer), self.bytes))


def to_device(host: Any) -> Array:
    array = Array(host.size)
    require(LIBRARY.Copy(array.pointer, ctypes.c_void_p(host.ctypes.data), array.bytes))
    return array


def to_host(array: Array) -> Any:
    host = np.empty(array.count, np.float32)
    require(LIBRARY.Copy(ctypes.c_void_p(host.ctypes.data), array.pointer, array.bytes))
    return host


def launcher(name: str, shape: tuple[int, ...], arrays: list[Array], size: int) -> Case:
    """The shape is the grid's x and y, then the block's. The last array is the output."""

    def launch() -> Array:
        values = [*(array.pointer for array in arrays), ctypes.c_int(size)]
        arguments = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
        require(LIBRARY.Launch(name.encode(), *shape, arguments))
        return arrays[-1]

    return launch


def cases() -> dict[str, Case]:
    x, y = to_device(floats(1)), to_device(floats(2))
    rows, side, bodies = COUNT // 128, SIDE // 4, SIDE * 8
    starts = np.concatenate([[0], np.cumsum(indices(128, rows))]).astype(np.int32)
    matrix = [to_device(starts), to_device(indices(rows, int(starts[-1]))), x]
    flat, strided, image = (COUNT // 256, 1, 256, 1), (SIDE // 4, 1, 256, 1), SIDE // 32
    table = {
        "saxpy": (flat, [x, y, Array(COUNT)], COUNT),
        "heat": ((image, image * 4, 32, 8), [x, Array(COUNT)], SIDE),
        "convolve": ((image, image * 4, 32, 8), [x, y, Array(COUNT)], SIDE),
        "transpose": ((image, image, 32, 8), [x, Array(COUNT)], SIDE),
        "matmul": ((side // 16, side // 16, 16, 16), [x, y, Array(side * side)], side),
        "dot": (strided, [x, y, Array(strided[0])], COUNT),
        "scan": (flat, [x, Array(COUNT)], COUNT),
        "histogram": (strided, [x, Array(256)], COUNT),
        "spmv": ((rows // 8, 1, 256, 1), [*matrix, y, Array(rows)], rows),
        "n_body": ((bodies // 256, 1, 256, 1), [x, Array(4 * bodies)], bodies),
    }
    to_host(Array(1))  # So that the first launch finds the device idle.
    return {name: launcher(name, *row) for name, row in table.items()}
