#!/usr/bin/env python3
"""Reduces the last axis of just over 2**31 elements with CuPy 13.6, for each operation and type,
and compares with the two halves, which are small enough for it. Needs 35 GB on the GPU.

Run it under `cuvet run --repair`. Arguments such as sum:int8 pick cases.
"""

import subprocess
import sys

import cupy
import numpy as np

import reference

OPS = ("sum", "prod", "min", "max")
TYPES = ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16")
COLUMNS = 4099
ROWS = 2**31 // COLUMNS + 3000
DRAWN_ROWS = 251
CASES_FAILED, CONTEXT_DIED = 1, 3


def fill(x, block):
    """Repeats `block` by doubling, which needs no kernel to be compiled."""
    x[: len(block)].set(block)
    done = block.nbytes
    while done < x.nbytes:
        count = min(done, x.nbytes - done)
        (x.data + done).copy_from_device(x.data, count)
        done += count


def check(memory, op, dtype):
    rng = np.random.default_rng(list(f"{op}{dtype}".encode()))
    has_nan = op in ("min", "max")
    block = reference.draw(rng, op, dtype, DRAWN_ROWS * COLUMNS, COLUMNS, specials=has_nan)
    x = cupy.ndarray((ROWS, COLUMNS), dtype, memory)
    fill(x, block.reshape(DRAWN_ROWS, COLUMNS))
    # CuPy hands a sum or product to CUB only if it needs no promotion.
    options = {"dtype": dtype} if op in ("sum", "prod") and dtype.kind in "iu" else {}
    parts = (x, x[: ROWS // 2], x[ROWS // 2 :])
    whole, *halves = (getattr(part, op)(axis=-1, **options).get() for part in parts)
    reference.assert_same(whole, np.concatenate(halves))


def run_here(cases):
    memory = cupy.cuda.alloc(ROWS * COLUMNS * max(np.dtype(c[1]).itemsize for c in cases))
    failed = 0
    for op, name in cases:
        try:
            check(memory, op, np.dtype(name))
        except Exception as error:
            failed += 1
            print(f"FAILED {op}:{name}: {error}", flush=True)
            try:
                cupy.cuda.runtime.deviceSynchronize()
            except RuntimeError:
                return CONTEXT_DIED
    print(
        f"{' '.join(sorted({op for op, _ in cases}))}: {len(cases) - failed} of {len(cases)} right"
    )
    return CASES_FAILED if failed else 0


def main():
    if not cupy.__version__.startswith("13.6"):
        sys.exit(f"This is CuPy {cupy.__version__}; put 13.6 on PYTHONPATH.")
    if sys.argv[1:]:
        return run_here([case.split(":") for case in sys.argv[1:]])
    # A launch that is not repaired kills its process's context, so each operation gets its own.
    batches = ([f"{op}:{np.dtype(code).name}" for code in TYPES] for op in OPS)
    statuses = [subprocess.call([sys.executable, __file__, *batch]) for batch in batches]
    return int(any(statuses))


if __name__ == "__main__":
    sys.exit(main())
