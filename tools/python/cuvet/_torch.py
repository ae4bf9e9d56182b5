"""The adapter for PyTorch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch.autograd.graph import increment_version
from torch.utils.dlpack import to_dlpack

from . import _dlpack
from ._view import TYPE_NAMES, View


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
    result = _dlpack.read(capsule, array.dtype)
    if writable and not array.is_inference():
        # So that autograd notices if it had saved the old values.
        increment_version(array)
    return result


def current_stream(device: int) -> int | None:
    # torch.cuda.current_stream takes longer than a launch.
    stream: int = torch._C._cuda_getCurrentRawStream(device)
    return stream


def empty(like: Any, shape: Sequence[int], type: int) -> Any:
    return like.new_empty(shape, dtype=getattr(torch, TYPE_NAMES[type]))
