"""The adapter for CuPy, whose DLPack export misstates some strides and devices."""

from __future__ import annotations

from typing import Any

import cupy

from ._native import TYPE_NAMES, View, view_of_memory
from ._numpy import type_of


def view(array: Any, writable: bool) -> View:
    data, type = array.data, type_of(array.dtype)
    stream = cupy.cuda.get_current_stream(data.device_id).ptr
    return view_of_memory(array, data.ptr, type, array.shape, array.strides, data.device_id, stream)


def empty(like: Any, shape: tuple[int, ...], steps: tuple[int, ...], type: int) -> tuple[Any, int]:
    device = like.data.device_id
    if device == cupy.cuda.runtime.getDevice():
        array = cupy.ndarray(shape, TYPE_NAMES[type])
    else:
        with cupy.cuda.Device(device):
            array = cupy.ndarray(shape, TYPE_NAMES[type])
    return array, array.data.ptr
