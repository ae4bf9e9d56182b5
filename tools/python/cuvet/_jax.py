"""The adapter for JAX."""

from __future__ import annotations

from typing import Any

import jax

from ._native import TYPE_NAMES, View, type_named, view_of_capsule

# It left jax.experimental in JAX 0.8.
_enable_x64 = jax.enable_x64 if hasattr(jax, "enable_x64") else jax.experimental.enable_x64


def view(array: Any, writable: bool) -> View:
    if writable:
        raise TypeError("it is a JAX array, which is immutable")
    if isinstance(array, jax.core.Tracer):
        raise TypeError("it is a JAX tracer; call cuvet outside jit, grad and vmap")
    type_named(str(array.dtype), array.dtype)  # Some types have no DLPack export to refuse.
    if array.is_deleted():
        raise ValueError("it has been deleted or donated")
    devices = len(array.sharding.device_set)
    if devices != 1:
        raise ValueError(f"it is sharded over {devices} devices; pass one shard's data")
    return view_of_capsule(array.block_until_ready().__dlpack__(), array, None)


def empty(like: Any, shape: tuple[int, ...], steps: tuple[int, ...], type: int) -> tuple[Any, int]:
    # Filling the array afterwards is safe, as nothing has read it yet.
    (device,) = like.sharding.device_set
    with _enable_x64(True), jax.ensure_compile_time_eval():
        array = jax.numpy.zeros(shape, TYPE_NAMES[type], device=device)
    return array, view(array, False).address
