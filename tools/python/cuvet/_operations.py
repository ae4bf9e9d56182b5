"""The public functions."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any, Optional, SupportsIndex, Union

from . import _driver, _kernels, _shapes, _streams
from ._adapters import adapt
from ._view import TYPE_NAMES, View

Axis = Optional[Union[SupportsIndex, tuple[SupportsIndex, ...]]]


def _check_out(out: View, x: View, shape: Sequence[int], result_type: int) -> None:
    if out.device != x.device:
        place = "in host memory" if out.device is None else f"on device {out.device}"
        raise ValueError(f"out is {place}, but x is on device {x.device}")
    if list(out.shape) != shape:
        raise ValueError(f"out has shape {tuple(out.shape)}, but the result has {tuple(shape)}")
    may_wrap = out.type == x.type and TYPE_NAMES[x.type] != "bool"
    if out.type != result_type and not may_wrap:
        raise TypeError(
            f"out is {TYPE_NAMES[out.type]}, but the result is {TYPE_NAMES[result_type]}"
        )


def _reduce(op: int, x: Any, axis: Axis, out: Any, keepdims: bool) -> Any:
    adapter, source = adapt("x", x, False)
    if source.device is None:
        raise ValueError("x is in host memory, but reductions take arrays on a CUDA device")
    axes = _shapes.reduced_axes(axis, len(source.shape))
    shape = _shapes.reduced_shape(source.shape, axes, keepdims)
    result_type = _kernels.result_type(op, source.type)
    if out is None:
        out = adapter.empty(x, shape, result_type)
        # The checks for writing are about arrays that others have seen.
        out_adapter, target = adapter, adapter.view(out, False)
    else:
        out_adapter, target = adapt("out", out, True)
        _check_out(target, source, shape, result_type)
    work = functools.partial(_kernels.reduce, op, target, source, axes)
    _streams.run(work, out_adapter, target, adapter, source)
    return out


def sum(x: Any, axis: Axis = None, out: Any = None, keepdims: bool = False) -> Any:
    """Like numpy.sum. Sums of bool and integers have 64 bits, unless `out` has the type of `x`."""
    return _reduce(_kernels.SUM, x, axis, out, keepdims)


def prod(x: Any, axis: Axis = None, out: Any = None, keepdims: bool = False) -> Any:
    """Like numpy.prod, with the types of `sum`."""
    return _reduce(_kernels.PROD, x, axis, out, keepdims)


def min(x: Any, axis: Axis = None, out: Any = None, keepdims: bool = False) -> Any:
    """Like numpy.min: NaN wins, and an empty axis is a ValueError."""
    return _reduce(_kernels.MIN, x, axis, out, keepdims)


def max(x: Any, axis: Axis = None, out: Any = None, keepdims: bool = False) -> Any:
    """Like numpy.max: NaN wins, and an empty axis is a ValueError."""
    return _reduce(_kernels.MAX, x, axis, out, keepdims)


def copyto(dst: Any, src: Any) -> None:
    """Broadcasts `src` into `dst`, of the same type. They may overlap, and be on the host."""
    dst_adapter, target = adapt("dst", dst, True)
    src_adapter, source = adapt("src", src, False)
    if target.type != source.type:
        raise TypeError(
            f"dst is {TYPE_NAMES[target.type]} and src is {TYPE_NAMES[source.type]}, "
            "but copyto does not convert"
        )
    strides = _shapes.broadcast_strides(source, target.shape)
    work = functools.partial(_kernels.copy, target, source, strides)
    _streams.run(work, dst_adapter, target, src_adapter, source)


def load_kernels(device: SupportsIndex) -> None:
    """Loads the kernels on the device with this number, as the first call there would.

    Loading can wait for running kernels, so call this first if one of yours waits for the host.
    """
    number = operator.index(device)
    _driver.retain_primary_context(number)
    with _driver.PrimaryContext(number):
        _kernels.load()
