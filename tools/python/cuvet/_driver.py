"""The few calls of the CUDA driver that contexts and streams need."""

from __future__ import annotations

import ctypes
import functools
from ctypes import byref, c_char_p, c_int, c_void_p

_OUT_OF_MEMORY = 2
_STREAM_CAPTURE_IMPLICIT = 906
_EVENT_DISABLE_TIMING = 2

_primary_contexts: dict[int, c_void_p] = {}


@functools.cache
def _cuda() -> ctypes.CDLL:
    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise RuntimeError(f"cuvet needs an NVIDIA driver: {error}") from None
    status = cuda.cuInit(0)
    if status:
        raise RuntimeError(f"the NVIDIA driver cannot start: cuInit returned {status}")
    return cuda


def _check(status: int, purpose: str) -> None:
    if status:
        name = c_char_p()
        _cuda().cuGetErrorName(status, byref(name))
        kind = MemoryError if status == _OUT_OF_MEMORY else RuntimeError
        raise kind(f"cannot {purpose}: {name.value.decode() if name.value else status}")


def retain_primary_context(device: int) -> c_void_p:
    """Starts the context, also after a reset, and holds it for good so that kernels stay loaded."""
    count, handle, context = c_int(), c_int(), c_void_p()
    _check(_cuda().cuDeviceGetCount(byref(count)), "count the devices")
    if not 0 <= device < count.value:
        raise ValueError(f"there is no device {device}; the last is {count.value - 1}")
    _check(_cuda().cuDeviceGet(byref(handle), device), "find the device")
    _check(_cuda().cuDevicePrimaryCtxRetain(byref(context), handle), "start the device's context")
    _primary_contexts[device] = context
    return context


class PrimaryContext:
    """Makes a device's primary context current inside a `with` statement."""

    __slots__ = ("_context",)

    def __init__(self, device: int) -> None:
        self._context = _primary_contexts.get(device) or retain_primary_context(device)

    def __enter__(self) -> None:
        _check(_cuda().cuCtxPushCurrent_v2(self._context), "enter the device's context")

    def __exit__(self, *exception: object) -> None:
        _check(_cuda().cuCtxPopCurrent_v2(byref(c_void_p())), "leave the device's context")


def current_device() -> int:
    """The device of the current context, or 0 if there is none."""
    device = c_int()
    return 0 if _cuda().cuCtxGetDevice(byref(device)) else device.value


def is_capturing(device: int, stream: int) -> bool:
    state = c_int()
    with PrimaryContext(device):
        status = _cuda().cuStreamIsCapturing(c_void_p(stream), byref(state))
    # The legacy stream's answer while a blocking stream captures.
    if status == _STREAM_CAPTURE_IMPLICIT:
        return False
    _check(status, "query the stream")
    return state.value != 0


def order(first: tuple[int, int], then: tuple[int, int]) -> None:
    """Makes one (device, stream) wait for the work that another has so far."""
    cuda, event = _cuda(), c_void_p()
    with PrimaryContext(first[0]):
        _check(cuda.cuEventCreate(byref(event), _EVENT_DISABLE_TIMING), "create an event")
        try:
            _check(cuda.cuEventRecord(event, c_void_p(first[1])), "record an event")
            with PrimaryContext(then[0]):
                _check(cuda.cuStreamWaitEvent(c_void_p(then[1]), event, 0), "order two streams")
        finally:
            cuda.cuEventDestroy_v2(event)


def synchronize(device: int, stream: int) -> None:
    with PrimaryContext(device):
        _check(_cuda().cuStreamSynchronize(c_void_p(stream)), "wait for the stream")
