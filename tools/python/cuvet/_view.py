"""An array as the kernels see it, whichever library it belongs to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

# In the order of cuvet_type, with NumPy's names.
TYPE_NAMES = (
    "bool",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "float16",
    "bfloat16",
    "float32",
    "float64",
    "complex64",
    "complex128",
)
TYPE_BYTES = (1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16)


def unsupported_type(dtype: object) -> TypeError:
    return TypeError(f"its type is {dtype}, which is none of {', '.join(TYPE_NAMES)}")


@dataclass(eq=False, repr=False)
class View:
    __slots__ = ("address", "device", "owner", "shape", "strides", "type")

    owner: object  # Keeps the memory alive.
    address: int
    type: int  # A cuvet_type.
    shape: Sequence[int]
    strides: Sequence[int] | None  # In bytes. None means packed in C order.
    device: int | None  # None means the host.
