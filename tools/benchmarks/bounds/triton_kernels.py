# mypy: allow-untyped-decorators
"""Kernels written in Triton."""

from typing import Any

import torch
import triton  # type: ignore[import-not-found]
import triton.language as tl  # type: ignore[import-not-found]

from bounds.data import COUNT, SIDE, floats, indices
from bounds.timing import Case


@triton.jit
def swiglu(out: tl.tensor, x: tl.tensor, y: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr) -> None:
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    gate = tl.load(x + i, i < n)
    tl.store(out + i, gate * tl.sigmoid(gate) * tl.load(y + i, i < n), i < n)


@triton.jit
def softmax(out: tl.tensor, x: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr) -> None:
    start, i = tl.program_id(0) * n, tl.arange(0, BLOCK)
    row = tl.load(x + start + i, i < n, -float("inf"))
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(out + start + i, powers / tl.sum(powers, 0), i < n)


@triton.jit
def layer_norm(
    out: tl.tensor, x: tl.tensor, weights: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr
) -> None:
    start, i = tl.program_id(0) * n, tl.arange(0, BLOCK)
    row = tl.load(x + start + i, i < n, 0.0)
    centred = tl.where(i < n, row - tl.sum(row, 0) / n, 0.0)
    scaled = centred * tl.rsqrt(tl.sum(centred * centred, 0) / n + 1e-5)
    weight, bias = tl.load(weights + i, i < n), tl.load(weights + n + i, i < n)
    tl.store(out + start + i, scaled * weight + bias, i < n)


@triton.jit
def embedding_bag(
    out: tl.tensor, table: tl.tensor, ids: tl.tensor, bag: tl.tensor, WIDTH: tl.constexpr
) -> None:
    row, i = tl.program_id(0), tl.arange(0, WIDTH)
    total = tl.zeros((WIDTH,), tl.float32)
    for j in range(bag):
        total += tl.load(table + tl.load(ids + row * bag + j) * WIDTH + i)
    tl.store(out + row * WIDTH + i, total)


@triton.jit
def matmul(out: tl.tensor, a: tl.tensor, b: tl.tensor, n: tl.tensor) -> None:
    rows = tl.program_id(0) * 128 + tl.arange(0, 128)[:, None]
    columns = tl.program_id(1) * 128 + tl.arange(0, 128)[None, :]
    k = tl.arange(0, 64)
    a_tile, b_tile = a + rows * n + k[None, :], b + k[:, None] * n + columns
    total = tl.zeros((128, 128), tl.float32)
    for start in range(0, n, 64):
        left = tl.load(a_tile, k[None, :] < n - start, 0.0)
        total = tl.dot(left, tl.load(b_tile, k[:, None] < n - start, 0.0), total)
        a_tile += 64
        b_tile += 64 * n
    tl.store(out + rows * n + columns, total.to(tl.float16), (rows < n) & (columns < n))


@triton.jit
def attention(out: tl.tensor, q: tl.tensor, k: tl.tensor, v: tl.tensor, n: tl.tensor) -> None:
    head = tl.program_id(1) * n * 64 + tl.arange(0, 64)[None, :]
    rows = head + (tl.program_id(0) * 128 + tl.arange(0, 128)[:, None]) * 64
    queries = tl.load(q + rows)
    peak = tl.full((128,), -float("inf"), tl.float32)
    mass, total = tl.zeros((128,), tl.float32), tl.zeros((128, 64), tl.float32)
    for start in range(0, n, 64):
        tile = head + (start + tl.arange(0, 64)[:, None]) * 64
        scores = tl.dot(queries, tl.trans(tl.load(k + tile))) * 0.18
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        powers, decay = tl.exp2(scores - new_peak[:, None]), tl.exp2(peak - new_peak)
        mass = mass * decay + tl.sum(powers, 1)
        total = tl.dot(powers.to(tl.float16), tl.load(v + tile), total * decay[:, None])
        peak = new_peak
    tl.store(out + rows, (total / mass[:, None]).to(tl.float16))


def to_host(output: Any) -> Any:
    return output.cpu().numpy()


def launcher(kernel: Any, grid: tuple[int, ...], out: Any, *arguments: Any, warps: int = 4) -> Case:
    def launch() -> Any:
        kernel[grid](out, *arguments, num_warps=warps)
        return out

    return launch


def cases() -> dict[str, Case]:
    x, y = (torch.from_numpy(floats(seed)).cuda() for seed in (1, 2))
    side, width, length, bags = SIDE // 2, SIDE // 4, SIDE // 4, COUNT // 1024
    a, b, c = (torch.from_numpy(floats(seed, side * side)).half().cuda() for seed in (3, 4, 5))
    ids = torch.from_numpy(indices(COUNT // 256, bags * 8)).cuda()
    rows, heads = (COUNT // width,), (length // 128, side * side // (length * 64))
    like = torch.empty_like
    return {
        "swiglu": launcher(swiglu, (COUNT // 1024,), like(x), x, y, COUNT, 1024),
        "softmax": launcher(softmax, rows, like(x), x, width, width),
        "layer_norm": launcher(layer_norm, rows, like(x), x, y, width, width),
        "embedding_bag": launcher(embedding_bag, (bags,), x.new_empty(bags, 256), x, ids, 8, 256),
        "matmul": launcher(matmul, (side // 128, side // 128), like(a), a, b, side, warps=8),
        "attention": launcher(attention, heads, like(a), a, b, c, length, warps=8),
    }
