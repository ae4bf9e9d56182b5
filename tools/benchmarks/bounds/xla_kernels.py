"""Kernels that XLA generates for JAX."""

import functools
from typing import Any

import jax
import numpy as np

from bounds import timing
from bounds.data import COUNT, SIDE, floats, indices

jnp = jax.numpy


def adam(weights: Any, gradients: Any) -> Any:
    return weights - 1e-3 * gradients * jax.lax.rsqrt(gradients * gradients + 1e-8)


def log_softmax(x: Any) -> Any:
    return jax.nn.log_softmax(x)


def column_variance(x: Any) -> Any:
    return x.var(0)


def transpose(x: Any) -> Any:
    return jnp.tanh(x).T


def gather_rows(table: Any, ids: Any) -> Any:
    return table[ids] * 2


def to_host(output: Any) -> Any:
    return np.asarray(output)


def seconds(case: timing.Case, brief: bool) -> float:
    """XLA's stream is its own, so the arrays are large enough for the host to stay ahead."""
    rounds, calls = (2, 1) if brief else (7, 24)
    return timing.on_host(case, jax.block_until_ready, rounds, calls)


def cases() -> dict[str, timing.Case]:
    gpu = jax.devices("gpu")[0]
    x, y = (jax.device_put(floats(seed, 2 * COUNT).reshape(-1, SIDE // 4), gpu) for seed in (1, 2))
    ids = jax.device_put(indices(len(x), len(x)), gpu)
    table: list[tuple[Any, list[Any]]] = [
        (adam, [x, y]),
        (log_softmax, [x]),
        (column_variance, [x]),
        (transpose, [x]),
        (gather_rows, [x, ids]),
    ]
    return {f.__name__: functools.partial(jax.jit(f), *arguments) for f, arguments in table}
