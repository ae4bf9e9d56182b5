"""Prints what it costs to recognise a launch's stack among 1,000 sites. It is not a test."""

import ctypes
import statistics
import sys

SITES = 1000
KERNELS = 100
time_one_call = ctypes.CDLL("tests/python/stacks/libstopwatch.so").TimeOneCall


def program(depth):
    """A function that makes a call from each of its lines, under `depth` frames in all."""
    lines = ["def f0(times, *how):"]
    lines += [f"  times.append(time_one_call({site % KERNELS}, *how))" for site in range(SITES)]
    lines += [f"def f{i}(times, *how): f{i - 1}(times, *how)" for i in range(1, depth - 2)]
    names = {"time_one_call": time_one_call}
    exec("\n".join(lines), names)
    return names[f"f{depth - 3}"]


def median(function, cold, recognises, with_python):
    for is_cold in [0] * 10 + [cold]:
        times = []
        function(times, is_cold, recognises, with_python)
    return statistics.median(times)


print(f"Python {sys.version.split()[0]}: median ns a call")
for frames in 0, 3, 30:
    function = program(max(frames, 3))
    clock = median(function, 0, 0, 0)
    warm = median(function, 0, 1, frames) - clock
    cold = median(function, 1, 1, frames) - clock
    print(f"25 native and {frames:2} Python frames: {warm:5.0f} warm, {cold:5.0f} cold")
