"""The extension module. Types and operations are numbered as in cuvet/kernels.h."""

from collections.abc import Callable
from typing import Any

TYPE_NAMES: tuple[str, ...]

class AxisError(ValueError, IndexError): ...

class View:
    """An array's memory, device and stream. It keeps the memory alive."""

    @property
    def address(self) -> int: ...

def type_named(name: str, dtype: object, /) -> int:
    """Raises a TypeError that speaks of `dtype` if no type has this name."""

def view_of_capsule(
    dlpack: object, array: object, current_stream: Callable[[int], int] | None, /
) -> View:
    """`current_stream` takes a device's number. It is None if the library has no such stream."""

def view_of_memory(
    owner: object,
    address: int,
    type: int,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    device: int | None,
    stream: int | None,
    /,
) -> View:
    """Strides are in bytes, and the host's `device` is None."""

def reduce_to_new(
    op: int,
    x: View,
    axis: object,
    keepdims: object,
    empty: Callable[[Any, tuple[int, ...], tuple[int, ...], int], tuple[Any, int]],
    like: object,
    /,
) -> Any:
    """Makes the result with an adapter's `empty`, and returns it."""

def reduce_into(op: int, x: View, axis: object, keepdims: object, out: View, /) -> None: ...
def copy(dst: View, src: View, /) -> None: ...
def load_kernels(device: int, /) -> None: ...
