"""Calls cuvet_reduce_segments, which only the C library offers, on PyTorch's vectors."""

import ctypes
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cuvet

# In the order of cuvet_op and of cuvet_type.
_OPS = ("sum", "prod", "min", "max")
_TYPES = (
    "bool",
    *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
    *("float16", "bfloat16", "float32", "float64"),
)


class _Array(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("type", ctypes.c_int),
        ("ndim", ctypes.c_int),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.c_void_p),
    )


def _array(vector: Any) -> Any:
    number = _TYPES.index(str(vector.dtype).removeprefix("torch."))
    shape = ctypes.pointer(ctypes.c_int64(len(vector)))
    return ctypes.byref(_Array(vector.data_ptr(), number, 1, shape))


def bind(op: str, out: Any, source: Any, offsets: Any) -> Callable[[], Any]:
    """A call that enqueues the reduction on the legacy default stream, and returns `out`."""
    library = ctypes.CDLL(str(Path(cuvet.library_path()).with_name("libcuvet_kernels.so")))
    library.cuvet_last_error.restype = ctypes.c_char_p
    arguments = (_OPS.index(op), _array(out), _array(source), _array(offsets), None)

    def call() -> Any:
        if library.cuvet_reduce_segments(*arguments):
            raise RuntimeError(library.cuvet_last_error().decode())
        return out

    return call
