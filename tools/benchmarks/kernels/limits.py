"""The time in which a case's bytes could move, at the bandwidths measured in this run."""

import math
from collections import Counter
from collections.abc import Sequence

import torch

from cases import ELEMENT_BYTES, Case, Layout, packed, reduction
from timing import measure
from workload import Data, Workload

SECTOR = 32


def sector_bytes(layout: Layout, element_bytes: int) -> int:
    """The size of the sectors that hold an element."""
    run = element_bytes
    starts = Counter({layout.offset * element_bytes % SECTOR: 1})
    for stride, length in sorted(zip(layout.strides, layout.shape, strict=True)):
        step = stride * element_bytes
        if step - run < SECTOR and starts.total() == 1:
            # No sector fits in so small a gap.
            run += (length - 1) * step
            continue
        spread: Counter[int] = Counter()
        for start, count in starts.items():
            for index in range(min(length, SECTOR)):
                spread[(start + index * step) % SECTOR] += count * len(range(index, length, SECTOR))
        starts = spread
    return SECTOR * sum(
        count * math.ceil((start + run) / SECTOR) for start, count in starts.items()
    )


def _traffic(case: Case) -> tuple[int, int]:
    read = sector_bytes(case.src, ELEMENT_BYTES[case.dtype])
    if case.segments:
        read += case.dst.end * ELEMENT_BYTES[case.segments.offset_type]
    return read, sector_bytes(case.dst, getattr(torch, case.result_type).itemsize)


def flat_cases(case: Case) -> tuple[Case, Case]:
    """A flat read and a flat copy that each move about as many bytes as `case`."""
    total = sum(_traffic(case))
    unit = 1 << (total.bit_length() - 3)
    elements = round(total / unit) * unit // 4
    half = packed((elements // 2,))
    return (
        reduction("flat", "sum", "float32", packed((elements,)), (0,)),
        Case("flat", f"copy:f32:{elements // 2}", "copy", "float32", half, half),
    )


class Limits:
    def __init__(self, data: Data, contenders: Sequence[str]) -> None:
        self._data = data
        self._contenders = contenders
        self.bandwidths: dict[str, dict[str, float]] = {}  # Bytes a millisecond.

    def _best(self, flat: Case) -> float:
        if flat.name not in self.bandwidths:
            work = Workload(flat, self._data)
            times = {name: measure(name, work) for name in self._contenders}
            self.bandwidths[flat.name] = {
                name: sum(_traffic(flat)) / ms
                for name, ms in times.items()
                if isinstance(ms, float)
            }
        return max(self.bandwidths[flat.name].values(), default=math.nan)

    def milliseconds(self, case: Case) -> float:
        read, written = _traffic(case)
        flat_read, flat_copy = flat_cases(case)
        paired, rest = 2 * min(read, written), abs(read - written)
        return paired / self._best(flat_copy) + rest / self._best(flat_read)
