"""The adapter for CuPy."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import cupy

from . import _dlpack
from ._view import TYPE_NAMES, View

_NO_ORDERING = -1


def view(array: Any, writable: bool) -> View:
    result = _dlpack.read(array.__dlpack__(stream=_NO_ORDERING), array.dtype)
    # The capsule's strides come from an unsigned division, which garbles negative ones and
    # rounds those that are no multiple of the element's size.
    result.strides = array.strides
    result.device = array.data.device_id  # For managed memory, the capsule always says 0.
    return result


def current_stream(device: int) -> int | None:
    stream: int = cupy.cuda.get_current_stream(device).ptr
    return stream


def empty(like: Any, shape: Sequence[int], type: int) -> Any:
    device = like.data.device_id
    if device == cupy.cuda.runtime.getDevice():
        return cupy.ndarray(shape, TYPE_NAMES[type])
    with cupy.cuda.Device(device):
        return cupy.ndarray(shape, TYPE_NAMES[type])
