"""NumPy's rules for axes and broadcasting."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

from ._view import TYPE_BYTES, View


class AxisError(ValueError, IndexError):
    """Has both bases, like NumPy's."""


def _integer(axis: Any) -> int:
    if isinstance(axis, bool) or not hasattr(axis, "__index__"):
        raise TypeError(f"axis must be None, an integer or a tuple of integers, not {axis!r}")
    return operator.index(axis)


def reduced_axes(axis: object, ndim: int) -> Sequence[int]:
    if axis is None:
        return range(ndim)
    if not isinstance(axis, tuple):
        if ndim == 0 and _integer(axis) in (0, -1):
            return ()
        axis = (axis,)
    axes: list[int] = []
    for given in axis:
        index = given if type(given) is int else _integer(given)
        if not -ndim <= index < ndim:
            raise AxisError(f"axis {index} is out of bounds for an array of dimension {ndim}")
        if index % ndim in axes:
            raise ValueError(f"axis {index % ndim} is repeated in {axis}")
        axes.append(index % ndim)
    return axes


def reduced_shape(shape: Sequence[int], axes: Sequence[int], keepdims: bool) -> list[int]:
    if keepdims:
        return [1 if axis in axes else length for axis, length in enumerate(shape)]
    return [length for axis, length in enumerate(shape) if axis not in axes]


def _packed_strides(view: View) -> list[int]:
    size = TYPE_BYTES[view.type]
    return [size * math.prod(view.shape[axis + 1 :]) for axis in range(len(view.shape))]


def broadcast_strides(src: View, shape: Sequence[int]) -> Sequence[int] | None:
    """The strides with which `src` reads as an array of `shape`."""
    if src.shape == shape:
        return src.strides
    result = [0] * len(shape)
    strides = _packed_strides(src) if src.strides is None else src.strides
    for back in range(1, len(src.shape) + 1):
        if src.shape[-back] == 1:
            continue
        if back > len(shape) or src.shape[-back] != shape[-back]:
            raise ValueError(
                f"cannot broadcast src of shape {tuple(src.shape)} to dst of shape {tuple(shape)}"
            )
        result[-back] = strides[-back]
    return result
