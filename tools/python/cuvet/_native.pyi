"""The extension module. Types and operations are numbered as in cuvet/kernels.h."""

from collections.abc import Callable
from typing import Any

# Only for annotations: the types of an adapter's `empty` and of `_adapters.adapt`.
Empty = Callable[[Any, tuple[int, ...], tuple[int, ...], int], tuple[Any, int]]
Adapt = Callable[[str, object, bool], tuple[View, Empty]]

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

def set_torch_shortcut(
    tensor_class: type,
    exchange_api: object,
    increment_versions: Callable[[tuple[Any]], None],
    empty: Empty,
    /,
) -> None:
    """Lets `reduce` and `copy` view plain tensors through DLPack's C API, without `adapt`."""

def reduce(
    adapt: Adapt, op: int, x: object, axis: object, out: object, keepdims: object, /
) -> Any: ...
def copy(adapt: Adapt, dst: object, src: object, /) -> None: ...
def load_kernels(device: int, /) -> None: ...
