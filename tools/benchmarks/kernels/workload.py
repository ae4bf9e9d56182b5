"""The tensors of a case, and the check of its result."""

import functools
import math
from collections.abc import Iterable
from typing import Any

import torch

from cases import ELEMENT_BYTES, Case, Layout

DEVICE = "cuda"
POISON = 0xFF  # NaN in every float type.
# A sum may be off by this times the square root of its length: loose enough for any order of
# additions, and far below what a missing block of elements would change.
SUM_TOLERANCE = {"float16": 2e-3, "float32": 1e-4, "float64": 1e-12}


def _pool_of(dtype: str) -> str:
    return dtype if dtype.startswith("float") else "uint8"


class Data:
    """Random numbers, drawn once: bytes for all integer types, and a pool for each float type."""

    def __init__(self, cases: Iterable[Case]) -> None:
        sizes: dict[str, int] = {}
        for case in cases:
            pool = _pool_of(case.dtype)
            sizes[pool] = max(sizes.get(pool, 0), case.src.end * ELEMENT_BYTES[case.dtype])
        torch.manual_seed(0)
        self._pools = {}
        for pool, size in sizes.items():
            words = torch.empty(size // 8 + 1, dtype=torch.int64, device=DEVICE)
            if pool == "uint8":
                words.random_(-(2**63), None)
            else:
                words.view(getattr(torch, pool)).uniform_(-1, 1)
            self._pools[pool] = words

    def view(self, dtype: str, layout: Layout) -> Any:
        pool = self._pools[_pool_of(dtype)].view(getattr(torch, dtype))
        return pool.as_strided(layout.shape, layout.strides, layout.offset)


def _result_type(case: Case) -> Any:
    if case.op in ("sum", "prod") and "int" in case.dtype:
        return torch.uint64 if case.dtype.startswith("u") else torch.int64
    return getattr(torch, case.dtype)


def signed(tensor: Any) -> Any:
    """PyTorch has few operations on uint64."""
    return tensor.view(torch.int64) if tensor.dtype == torch.uint64 else tensor


class Workload:
    def __init__(self, case: Case, data: Data) -> None:
        self.case = case
        self.src = data.view(case.dtype, case.src)
        self._buffer = torch.empty(case.dst.end, dtype=_result_type(case), device=DEVICE)
        self.dst = self._buffer.as_strided(case.dst.shape, case.dst.strides)

    def poison(self) -> None:
        self._buffer.view(torch.uint8).fill_(POISON)

    @functools.cached_property
    def _expected(self) -> tuple[Any, Any]:
        """The result, and the error allowed in each element or None."""
        case, src = self.case, self.src
        if case.op == "copy":
            return src, None
        if case.op in ("min", "max"):
            return (src.amin if case.op == "min" else src.amax)(case.axes), None
        wide = torch.float64 if src.is_floating_point() else torch.int64
        if case.op == "sum":
            result = src.sum(case.axes, dtype=wide)
        else:
            result = src.prod(*case.axes, dtype=wide)
        if not src.is_floating_point():
            return result, None
        length = src.numel() // result.numel()
        limits = torch.finfo(src.dtype)
        if case.op == "prod":
            return result, result.abs().mul_(length * limits.eps).add_(limits.tiny)
        slack = SUM_TOLERANCE[case.dtype] * math.sqrt(length)
        return result, result.abs().mul_(limits.eps).add_(slack)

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
        return bool(((result - expected).abs_() <= allowed).all())
