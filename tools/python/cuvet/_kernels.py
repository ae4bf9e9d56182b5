"""Calls libcuvet_kernels.so, as cuvet/kernels.h declares it."""

from __future__ import annotations

import ctypes
import functools
import struct
from collections.abc import Sequence
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_void_p

from ._prefix import installed
from ._view import TYPE_BYTES, View

SUM, PROD, MIN, MAX = range(4)
_ERRORS = {1: ValueError, 2: MemoryError}


class _Array(ctypes.Structure):
    # Shapes and strides go as bytes, which are several times quicker to make than ctypes arrays.
    _fields_ = (
        ("data", c_void_p),
        ("type", c_int),
        ("ndim", c_int),
        ("shape", c_char_p),
        ("strides", c_char_p),
    )


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(installed("lib/libcuvet_kernels.so"))
    view = (c_void_p, c_char_p)
    library.cuvet_copy.argtypes = (*view, *view, c_char_p, c_int, c_size_t, c_void_p)
    array = POINTER(_Array)
    library.cuvet_reduce.argtypes = (c_int, array, array, c_char_p, c_int, c_void_p)
    library.cuvet_last_error.restype = c_char_p
    return library


def _check(status: int) -> None:
    if status:
        message = _library().cuvet_last_error().decode(errors="replace")
        raise _ERRORS.get(status, RuntimeError)(message)


def _pack(sizes: Sequence[int] | None) -> bytes | None:
    return None if sizes is None else struct.pack(f"{len(sizes)}q", *sizes)


def _array(view: View) -> _Array:
    return _Array(view.address, view.type, len(view.shape), _pack(view.shape), _pack(view.strides))


@functools.cache
def result_type(op: int, type: int) -> int:
    result = c_int()
    _check(_library().cuvet_result_type(op, type, ctypes.byref(result)))
    return result.value


def reduce(op: int, out: View, x: View, axes: Sequence[int], stream: int) -> None:
    packed_axes = struct.pack(f"{len(axes)}i", *axes)
    _check(_library().cuvet_reduce(op, _array(out), _array(x), packed_axes, len(axes), stream))


def copy(dst: View, src: View, src_strides: Sequence[int] | None, stream: int) -> None:
    views = (dst.address, _pack(dst.strides), src.address, _pack(src_strides))
    size = TYPE_BYTES[dst.type]
    _check(_library().cuvet_copy(*views, _pack(dst.shape), len(dst.shape), size, stream))


def load() -> None:
    _check(_library().cuvet_load_kernels())
