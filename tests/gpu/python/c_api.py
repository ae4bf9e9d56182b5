"""cuvet/kernels.h through ctypes, written apart from the package's own bindings."""

import ctypes
from ctypes import POINTER, byref, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

import ml_dtypes
import numpy as np

import cuvet

OPS = ("sum", "prod", "min", "max")
TYPES = tuple(
    map(
        np.dtype,
        ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2")
        + (ml_dtypes.bfloat16, "f4", "f8", "c8", "c16"),
    )
)
INVALID_ARGUMENT = 1

_library = ctypes.CDLL(str(Path(cuvet.library_path()).with_name("libcuvet_kernels.so")))
_library.cuvet_last_error.restype = ctypes.c_char_p


class Refused(Exception):
    def __init__(self, status):
        super().__init__(f"status {status}: {_library.cuvet_last_error().decode()}")
        self.status = status


class _Array(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("type", c_int),
        ("ndim", c_int),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
    )


def _check(status):
    if status:
        raise Refused(status)


def _sizes(values):
    return (c_int64 * len(values))(*values)


def array(address, dtype, shape, strides):
    number = TYPES.index(np.dtype(dtype))
    return byref(_Array(address, number, len(shape), _sizes(shape), _sizes(strides)))


def copy(dst, dst_strides, src, src_strides, shape, element_bytes, stream=0):
    views = c_void_p(dst), _sizes(dst_strides), c_void_p(src), _sizes(src_strides)
    extent = _sizes(shape), len(shape), c_size_t(element_bytes)
    _check(_library.cuvet_copy(*views, *extent, c_void_p(stream)))


def reduce(op, out, source, axes, stream=0):
    axes = (c_int * len(axes))(*axes)
    _check(_library.cuvet_reduce(OPS.index(op), out, source, axes, len(axes), c_void_p(stream)))


def reduce_segments(op, out, source, offsets, stream=0):
    _check(_library.cuvet_reduce_segments(OPS.index(op), out, source, offsets, c_void_p(stream)))
