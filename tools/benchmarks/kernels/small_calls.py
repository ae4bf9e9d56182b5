"""Times one call from Python on a small array, where the host's time is all that counts."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

import cuvet
from workload import DEVICE

CALLS = 1000
BATCHES = 15


@dataclass
class SmallCall:
    name: str
    cuvet_us: float
    torch_us: float


def _batch_us(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    for _ in range(CALLS):
        call()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) * 1e6 / CALLS


def _compare(name: str, ours: Callable[[], Any], theirs: Callable[[], Any]) -> SmallCall:
    # In turns, so that a change in the host's speed meets both.
    batches = [(_batch_us(ours), _batch_us(theirs)) for _ in range(BATCHES)]
    return SmallCall(name, *map(statistics.median, zip(*batches, strict=True)))


def measure() -> list[SmallCall]:
    x = torch.rand(32, 100, device=DEVICE)
    out, copy, turned = x.new_empty(32), x.new_empty(100, 32), x.T
    torch.testing.assert_close(cuvet.sum(x, 1), x.sum(1))
    return [
        _compare("sum(x)", lambda: cuvet.sum(x), lambda: torch.sum(x)),
        _compare("sum(x, 1)", lambda: cuvet.sum(x, 1), lambda: torch.sum(x, 1)),
        _compare("sum(x, 1, out)", lambda: cuvet.sum(x, 1, out), lambda: torch.sum(x, 1, out=out)),
        _compare("max(x, 0)", lambda: cuvet.max(x, 0), lambda: torch.amax(x, 0)),
        _compare("copyto(y, x.T)", lambda: cuvet.copyto(copy, turned), lambda: copy.copy_(turned)),
    ]
