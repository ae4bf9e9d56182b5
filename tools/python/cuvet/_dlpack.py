"""Reads DLPack capsules."""

from __future__ import annotations

import ctypes

from ._view import TYPE_BYTES, TYPE_NAMES, View, unsupported_type

_HOST_DEVICES = (1, 3)  # kDLCPU, kDLCUDAHost
_CUDA_DEVICES = (2, 13)  # kDLCUDA, kDLCUDAManaged
_TYPE_CODES = {"int": 0, "uint": 1, "float": 2, "bfloat": 4, "complex": 5, "bool": 6}
_TYPES = {
    (_TYPE_CODES[name.rstrip("0123456789")], 8 * TYPE_BYTES[number], 1): number
    for number, name in enumerate(TYPE_NAMES)
}


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_size_t),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


# A prototype of our own, as the whole process shares those of ctypes.pythonapi.
_get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def read(capsule: object, dtype: object) -> View:
    """Borrows the tensor in a capsule, which still frees it. `dtype` is only for messages."""
    tensor = _Tensor.from_address(_get_pointer(capsule, b"dltensor"))
    number = _TYPES.get((tensor.code, tensor.bits, tensor.lanes))
    if number is None:
        raise unsupported_type(dtype)
    if tensor.device_type in _CUDA_DEVICES:
        device = tensor.device_id
    elif tensor.device_type in _HOST_DEVICES:
        device = None
    else:
        raise TypeError(f"its device, of DLPack type {tensor.device_type}, is not CUDA or the host")
    ndim, steps, size = tensor.ndim, tensor.strides, TYPE_BYTES[number]
    strides = [step * size for step in steps[:ndim]] if steps else None
    shape = tensor.shape[:ndim]
    return View(capsule, tensor.data + tensor.byte_offset, number, shape, strides, device)
