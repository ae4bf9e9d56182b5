"""Times and checks one contender on one workload."""

import itertools
import statistics
import time
from typing import Any

import torch

from contenders import CONTENDERS, Call
from workload import Workload

BATCH_MS = 2.5
SLOW_MS = 4
SINGLE_CALLS = 15
ONCE_MS = 20  # A peer this slow is timed by one call.

Outcome = float | str  # Milliseconds, or why there are none.


def _mark() -> Any:
    event = torch.cuda.Event(enable_timing=True)
    event.record()
    return event


def _once(call: Call) -> tuple[Any, float, float]:
    """The result, and the milliseconds on the device and on the host."""
    start, host_start = _mark(), time.perf_counter()
    result = call()
    host_ms, end = (time.perf_counter() - host_start) * 1e3, _mark()
    end.synchronize()
    return result, start.elapsed_time(end), host_ms


def _median_ms(call: Call, estimate_ms: float) -> float:
    calls = max(1, min(20, round(BATCH_MS / estimate_ms)))
    call()  # Keeps the device busy while the first batch is enqueued.
    marks = [_mark()]
    for _ in range(3 if estimate_ms > SLOW_MS else 5):
        for _ in range(calls):
            call()
        marks.append(_mark())
    marks[-1].synchronize()
    return float(statistics.median(a.elapsed_time(b) for a, b in itertools.pairwise(marks)) / calls)


def _median_alone_ms(call: Call) -> float:
    """Each call starts on an idle device, so the host's time counts too."""
    return statistics.median(_once(call)[1] for _ in range(SINGLE_CALLS))


def measure(contender: str, work: Workload) -> Outcome | None:
    """None if the contender has no way to do this work."""
    try:
        call = CONTENDERS[contender](work)
        if call is None:
            return None
        work.poison()
        result, ms, host_ms = _once(call)
        if not work.is_right(result if torch.is_tensor(result) else torch.from_dlpack(result)):
            return "WRONG"
        del result
        if host_ms > ms / 20:
            # The device was waiting while the host compiled, loaded or allocated.
            ms = _once(call)[1]
        if ms > ONCE_MS and contender != "cuvet":
            return ms
        return _median_alone_ms(call) if work.case.group == "odd" else _median_ms(call, ms)
    except Exception as error:
        return f"FAILED {type(error).__name__}: {error}"
