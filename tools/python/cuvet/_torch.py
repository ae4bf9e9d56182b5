"""The adapter for PyTorch."""

from __future__ import annotations

from typing import Any

import torch
from torch.autograd.graph import increment_version
from torch.utils.dlpack import to_dlpack

from ._native import TYPE_NAMES, View, set_torch_shortcut, view_of_capsule


def _public_stream(device: int) -> int:
    stream: int = torch.cuda.current_stream(device).cuda_stream
    return stream


# What torch.compile's generated code calls, where this PyTorch has it. The public ways to get the
# stream and to allocate would together take longer than the launch.
_current_stream = getattr(torch._C, "_cuda_getCurrentRawStream", _public_stream)
try:
    _empty_on_current_device = torch._C._dynamo.guards._empty_strided_cuda
    _current_device = torch._C._cuda_getDevice
except AttributeError:
    _empty_on_current_device = None

_DTYPES = [getattr(torch, name, name) for name in TYPE_NAMES]  # Older versions lack some.


def view(array: Any, writable: bool) -> View:
    if array.requires_grad and torch.is_grad_enabled():
        raise ValueError("it requires grad, and cuvet records none; use detach() or no_grad()")
    if array.is_conj() or array.is_neg():
        if writable:
            raise ValueError("it is a lazily conjugated or negated view, which cannot be written")
        array = array.resolve_conj().resolve_neg()
    try:
        # Unlike Tensor.__dlpack__, this takes tensors of any device, current or not.
        capsule = to_dlpack(array)
    except RuntimeError as error:
        raise TypeError(f"it is not a plain strided tensor: {error}") from None
    result = view_of_capsule(capsule, array, _current_stream)
    if writable and not array.is_inference():
        # So that autograd notices if it had saved the old values.
        increment_version(array)
    return result


def empty(like: Any, shape: tuple[int, ...], steps: tuple[int, ...], type: int) -> tuple[Any, int]:
    is_plain = like.__class__ is torch.Tensor
    if _empty_on_current_device and is_plain and like.get_device() == _current_device():
        array = _empty_on_current_device(shape, steps, _DTYPES[type])
    else:
        array = like.new_empty(shape, dtype=_DTYPES[type])
    return array, array.data_ptr()


_exchange_api = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)
if type(_exchange_api).__name__ == "PyCapsule" and hasattr(torch._C, "_increment_version"):
    set_torch_shortcut(torch.Tensor, _exchange_api, torch._C._increment_version, empty)
