"""Each library's way to do a workload: a call that returns the result, or None if it has none."""

import contextlib
import dataclasses
import functools
import importlib
import math
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch

import cub
import cuvet
import segments
from cases import Case, Layout, packed
from workload import DEVICE, Data, Workload, signed

Call = Callable[[], Any]
_DEVICE_TO_DEVICE = 3


def _cupy() -> Any:
    # A run without peers is spared the import.
    return importlib.import_module("cupy")


def _into(dst: Any, function: Callable[..., Any], *arguments: Any) -> Call:
    def call() -> Any:
        function(*arguments)
        return dst

    return call


def with_cuvet(work: Workload) -> Call | None:
    if work.case.op == "copy":
        return _into(work.dst, cuvet.copyto, work.dst, work.src)
    if work.case.segments:
        return segments.bind(work.case.op, work.dst, work.src, work.offsets)
    return functools.partial(getattr(cuvet, work.case.op), work.src, work.case.axes, work.dst)


def with_torch(work: Workload) -> Call | None:
    op, axes = work.case.op, work.case.axes
    if op == "copy":
        return functools.partial(work.dst.copy_, work.src)
    function = {"sum": torch.sum, "min": torch.amin, "max": torch.amax}[op]
    return functools.partial(function, work.src, axes, out=signed(work.dst))


def with_cupy(work: Workload) -> Call | None:
    if work.case.dtype == "bfloat16":
        return None
    src = _cupy().from_dlpack(work.src)
    if work.case.op == "copy":
        return _into(work.dst, _cupy().copyto, _cupy().from_dlpack(work.dst), src)
    # Given `out`, CuPy would add a copy to some reductions.
    return functools.partial(getattr(src, work.case.op), axis=work.case.axes)


def with_cub(work: Workload) -> Call | None:
    case, library = work.case, cub.library()
    kept = len(case.dst.shape)
    trailing = case.axes == tuple(range(kept, len(case.src.shape)))
    if library is None or case.op not in ("sum", "max") or case.dtype not in cub.TYPES:
        return None
    if not trailing:
        return None
    count, length = math.prod(case.dst.shape), math.prod(case.src.shape[kept:])
    if work.src.is_contiguous():
        pitch = length
    elif case.src.strides[1:] == (1,):
        pitch = case.src.strides[0]
    else:
        return None
    scratch = torch.empty(1 << 20, dtype=torch.uint8, device=DEVICE)
    pointers = (work.src.data_ptr(), work.dst.data_ptr())

    def call() -> Any:
        rows = cub.Rows(*pointers, count, length, pitch, scratch.data_ptr(), len(scratch))
        status = library.reduce_rows(case.op == "sum", case.dtype.encode(), rows)
        if status:
            raise RuntimeError(f"CUDA error {status}")
        return work.dst

    return call


def with_memcpy2d(work: Workload) -> Call | None:
    if work.case.group != "copy2d":
        return None
    dst, src, word = work.dst, work.src, work.src.element_size()
    views = (dst.data_ptr(), dst.stride(0) * word, src.data_ptr(), src.stride(0) * word)
    extent = (src.shape[1] * word, src.shape[0])
    return _into(dst, _cupy().cuda.runtime.memcpy2DAsync, *views, *extent, _DEVICE_TO_DEVICE, 0)


CONTENDERS = {
    "cuvet": with_cuvet,
    "torch": with_torch,
    "cupy": with_cupy,
    "cub": with_cub,
    "memcpy2d": with_memcpy2d,
}


def _shrunk(layout: Layout) -> Layout:
    shape = tuple(min(length, 40) for length in layout.shape)
    if layout == packed(layout.shape):
        return packed(shape)
    return dataclasses.replace(layout, shape=shape)


def compile_cupy_kernels(cases: Iterable[Case], data: Data) -> None:
    """Runs each kind of case small, on all cores. One by one, compiling would outlast the rest."""
    kinds = {
        (case.op, case.dtype, case.axes, len(case.src.shape), case.src == packed(case.src.shape)): (
            dataclasses.replace(case, src=_shrunk(case.src), dst=_shrunk(case.dst))
        )
        for case in cases
        if not case.segments
    }

    def run(call: Call | None) -> None:
        # The measurement will meet the same failure, and report it.
        with contextlib.suppress(Exception):
            if call:
                call()

    with contextlib.suppress(Exception), ThreadPoolExecutor(os.cpu_count()) as pool:
        pool.map(run, [with_cupy(Workload(case, data)) for case in kinds.values()])
