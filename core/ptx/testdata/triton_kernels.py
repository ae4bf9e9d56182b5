"""The Triton kernels that generate.py compiles."""

import triton
import triton.language as tl


@triton.jit
def double_rows(x, out, rows):
    row = tl.program_id(0) * 8 + tl.arange(0, 8)[:, None]
    column = tl.arange(0, 128)[None, :]
    tile = tl.load(x + row * 128 + column, mask=row < rows)
    tl.store(out + row * 128 + column, 2 * tile)  # It lacks the mask.


@triton.jit
def matmul(a, b, c, n, k):
    row = tl.program_id(0) * 64 + tl.arange(0, 64)[:, None]
    column = tl.program_id(1) * 32 + tl.arange(0, 32)[None, :]
    total = tl.zeros([64, 32], tl.float32)
    for start in range(0, k, 32):
        depth = start + tl.arange(0, 32)
        left = tl.load(a + row * k + depth[None, :], mask=depth[None, :] < k, other=0.0)
        right = tl.load(b + depth[:, None] * n + column, mask=depth[:, None] < k, other=0.0)
        total = tl.dot(left, right, total)
    tl.store(c + row * n + column, total.to(tl.float16))
