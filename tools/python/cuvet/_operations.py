"""The public functions."""

from __future__ import annotations

import operator
from typing import Any, Optional, SupportsIndex, Union

from ._adapters import adapt
from ._loader import native

Axis = Optional[Union[SupportsIndex, tuple[SupportsIndex, ...]]]

_SUM, _PROD, _MIN, _MAX = range(4)  # As in cuvet_op.


def sum(x: Any, axis: Axis = None, out: Any = None, keepdims: bool = False) -> Any:
    """Like numpy.sum. Sums of bool and integers have 64 bits, unless `out` has the type of `x`."""
    return native().reduce(adapt, _SUM, x, axis, out, keepdims)


def prod(x: Any, axis: Axis = None, out: Any = None, keepdims: bool = False) -> Any:
    """Like numpy.prod, with the types of `sum`."""
    return native().reduce(adapt, _PROD, x, axis, out, keepdims)


def min(x: Any, axis: Axis = None, out: Any = None, keepdims: bool = False) -> Any:
    """Like numpy.min: NaN wins, and an empty axis is a ValueError."""
    return native().reduce(adapt, _MIN, x, axis, out, keepdims)


def max(x: Any, axis: Axis = None, out: Any = None, keepdims: bool = False) -> Any:
    """Like numpy.max: NaN wins, and an empty axis is a ValueError."""
    return native().reduce(adapt, _MAX, x, axis, out, keepdims)


def copyto(dst: Any, src: Any) -> None:
    """Broadcasts `src` into `dst`, of the same type. They may overlap, and be on the host."""
    native().copy(adapt, dst, src)


def load_kernels(device: SupportsIndex) -> None:
    """Loads the kernels on the device with this number, as the first call there would.

    Loading can wait for running kernels, so call this first if one of yours waits for the host.
    """
    native().load_kernels(operator.index(device))
