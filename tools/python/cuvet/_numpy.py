"""The adapter for NumPy, whose DLPack export refuses bfloat16 and read-only arrays."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy

from ._view import TYPE_NAMES, View, unsupported_type


@functools.cache
def _type_of(dtype: Any) -> int:
    if dtype.name not in TYPE_NAMES or not dtype.isnative:
        raise unsupported_type(dtype)
    return TYPE_NAMES.index(dtype.name)


def view(array: Any, writable: bool) -> View:
    if writable and (isinstance(array, numpy.generic) or not array.flags.writeable):
        raise ValueError("it is read-only")
    array = numpy.asarray(array)
    return View(array, array.ctypes.data, _type_of(array.dtype), array.shape, array.strides, None)


def current_stream(device: int) -> int | None:
    return None


def empty(like: Any, shape: Sequence[int], type: int) -> Any:
    return numpy.empty(shape, TYPE_NAMES[type])
