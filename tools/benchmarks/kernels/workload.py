"""The tensors of a case, and the check of its result."""

import functools
import math
from collections.abc import Iterable
from typing import Any

import torch

from cases import ELEMENT_BYTES, Case, Layout, Segments

DEVICE = "cuda"
POISON = 0xFF  # NaN in every float type.
# A sum may be off by this times the square root of its length: loose enough for any order of
# additions, and far below what a missing block of elements would change.
SUM_TOLERANCE = {
    "float16": 2e-3,
    "bfloat16": 2e-2,
    "float32": 1e-4,
    "float64": 1e-12,
    "complex64": 1e-4,
}


def _pool_of(dtype: str) -> str:
    return "uint8" if "int" in dtype else "float32" if dtype == "complex64" else dtype


class Data:
    """Random numbers, drawn once: bytes for all integer types, and a pool for each other type."""

    def __init__(self, cases: Iterable[Case], seed: int) -> None:
        sizes: dict[str, int] = {}
        for case in cases:
            pool = _pool_of(case.dtype)
            sizes[pool] = max(sizes.get(pool, 0), case.src.end * ELEMENT_BYTES[case.dtype])
        torch.manual_seed(seed)
        self._pools = {}
        for pool, size in sizes.items():
            words = torch.empty(size // 8 + 1, dtype=torch.int64, device=DEVICE)
            if pool == "uint8":
                words.random_(-(2**63), None)
            elif pool == "bool":
                words.view(torch.uint8).random_(0, 2)
            else:
                words.view(getattr(torch, pool)).uniform_(-1, 1)
            self._pools[pool] = words

    def view(self, dtype: str, layout: Layout) -> Any:
        pool = self._pools[_pool_of(dtype)].view(getattr(torch, dtype))
        return pool.as_strided(layout.shape, layout.strides, layout.offset)


def _offsets(segments: Segments, count: int) -> Any:
    offsets = torch.arange(count + 1, device=DEVICE) * segments.length
    if segments.is_ragged:
        offsets[1:-1] += torch.randint(segments.length, (count - 1,), device=DEVICE)
    return offsets.to(getattr(torch, segments.offset_type))


def signed(tensor: Any) -> Any:
    """PyTorch has few operations on uint64."""
    return tensor.view(torch.int64) if tensor.dtype == torch.uint64 else tensor


class Workload:
    def __init__(self, case: Case, data: Data) -> None:
        self.case = case
        self.src = data.view(case.dtype, case.src)
        self._buffer = torch.empty(
            case.dst.end, dtype=getattr(torch, case.result_type), device=DEVICE
        )
        self.dst = self._buffer.as_strided(case.dst.shape, case.dst.strides)
        self.offsets = _offsets(case.segments, case.dst.end) if case.segments else None

    def poison(self) -> None:
        self._buffer.view(torch.uint8).fill_(POISON)

    def _reduced(self, sum_type: Any) -> Any:
        op, axes = self.case.op, self.case.axes
        if self.offsets is None:
            if op == "sum":
                return self.src.sum(axes, dtype=sum_type)
            return self.src.amin(axes) if op == "min" else self.src.amax(axes)
        owners = torch.repeat_interleave(self.offsets.diff().long())
        result = torch.empty(self.dst.shape, dtype=sum_type, device=DEVICE)
        name = op if op == "sum" else f"a{op}"
        result.scatter_reduce_(0, owners, self.src.to(sum_type), name, include_self=False)
        return result if op == "sum" else result.to(self.src.dtype)

    @functools.cached_property
    def _expected(self) -> tuple[Any, Any]:
        """The result, and the error allowed in each element or None."""
        case, src = self.case, self.src
        if case.op == "copy":
            return src, None
        if case.dtype not in SUM_TOLERANCE:
            return self._reduced(torch.int64), None
        result = self._reduced(torch.promote_types(src.dtype, torch.float64))
        if case.op != "sum":
            return result, None
        slack = SUM_TOLERANCE[case.dtype] * math.sqrt(src.numel() // result.numel())
        return result, result.abs().mul_(torch.finfo(src.dtype).eps).add_(slack)

    def _gaps_are_poison(self) -> bool:
        if self.dst.is_contiguous():
            return True
        rows, width = self.dst.shape
        pitch = self.dst.stride(0)
        gaps = self._buffer.as_strided((rows - 1, pitch - width), (pitch, 1), width)
        return bool((gaps.view(torch.uint8) == POISON).all())

    def is_right(self, result: Any) -> bool:
        expected, allowed = self._expected
        if result.shape != expected.shape:
            return False
        if allowed is None:
            return bool(torch.equal(signed(result), expected)) and self._gaps_are_poison()
        return bool(((result - expected).abs() <= allowed).all())
