"""The adapter for JAX."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import jax

from . import _dlpack
from ._view import TYPE_NAMES, View, unsupported_type

# It left jax.experimental in JAX 0.8.
_enable_x64 = jax.enable_x64 if hasattr(jax, "enable_x64") else jax.experimental.enable_x64


def view(array: Any, writable: bool) -> View:
    if writable:
        raise TypeError("it is a JAX array, which is immutable")
    if isinstance(array, jax.core.Tracer):
        raise TypeError("it is a JAX tracer; call cuvet outside jit, grad and vmap")
    if str(array.dtype) not in TYPE_NAMES:
        raise unsupported_type(array.dtype)
    if array.is_deleted():
        raise ValueError("it has been deleted or donated")
    devices = len(array.sharding.device_set)
    if devices != 1:
        raise ValueError(f"it is sharded over {devices} devices; pass one shard's data")
    return _dlpack.read(array.block_until_ready().__dlpack__(), array.dtype)


def current_stream(device: int) -> int | None:
    return None


def empty(like: Any, shape: Sequence[int], type: int) -> Any:
    # Filling the array afterwards is safe, as nothing has read it yet.
    (device,) = like.sharding.device_set
    with _enable_x64(True), jax.ensure_compile_time_eval():
        return jax.numpy.zeros(tuple(shape), TYPE_NAMES[type], device=device)
