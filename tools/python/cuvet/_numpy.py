"""The adapter for NumPy, whose DLPack export refuses bfloat16 and read-only arrays."""

from __future__ import annotations

import functools
from typing import Any

import numpy

from ._native import TYPE_NAMES, View, type_named, view_of_memory


@functools.cache
def type_of(dtype: Any) -> int:
    return type_named(dtype.name if dtype.isnative else "", dtype)


def view(array: Any, writable: bool) -> View:
    if writable and (isinstance(array, numpy.generic) or not array.flags.writeable):
        raise ValueError("it is read-only")
    array = numpy.asarray(array)
    type = type_of(array.dtype)
    return view_of_memory(array, array.ctypes.data, type, array.shape, array.strides, None, None)


def empty(like: Any, shape: tuple[int, ...], steps: tuple[int, ...], type: int) -> tuple[Any, int]:
    array = numpy.empty(shape, TYPE_NAMES[type])
    return array, array.ctypes.data
