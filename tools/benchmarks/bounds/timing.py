"""The median seconds of one call. A brief measurement is for compute-sanitizer."""

import ctypes
import functools
import statistics
import time
from collections.abc import Callable
from typing import Any

Case = Callable[[], Any]
ROUNDS = 11
HOLD_MICROSECONDS = 5000


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _call(function: str, *arguments: Any) -> None:
    if status := getattr(_driver(), function)(*arguments):
        raise RuntimeError(f"{function} returned {status}")


def on_device(case: Case, brief: bool) -> float:
    """By events on the default stream, which sleeps until the host has enqueued a whole round."""
    rounds, calls = (2, 1) if brief else (ROUNDS, 8)
    start, end, milliseconds = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_float()
    for event in (start, end):
        _call("cuEventCreate", ctypes.byref(event), 0)
    sleep = ctypes.CDLL(None).usleep
    samples = []
    for _ in range(rounds):
        if not brief:
            _call("cuLaunchHostFunc", None, sleep, ctypes.c_void_p(HOLD_MICROSECONDS))
            case()
        _call("cuEventRecord", start, None)
        for _ in range(calls):
            case()
        _call("cuEventRecord", end, None)
        _call("cuEventSynchronize", end)
        _call("cuEventElapsedTime", ctypes.byref(milliseconds), start, end)
        samples.append(milliseconds.value / 1e3 / calls)
    return statistics.median_low(samples)


def on_host(case: Case, wait: Callable[[Any], object], rounds: int, calls: int) -> float:
    """By the wall clock, around calls that are enqueued back to back."""
    samples = []
    for _ in range(rounds):
        start = time.perf_counter()
        for _ in range(calls - 1):
            case()
        wait(case())
        samples.append((time.perf_counter() - start) / calls)
    return statistics.median_low(samples)
