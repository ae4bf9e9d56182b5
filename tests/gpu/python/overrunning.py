"""Programs for test_guard.py that write one element past a tensor, chosen by name."""

import contextlib
import sys


def triton_kernel(count):
    import torch
    import triton
    import triton.language as tl

    globals()["tl"] = tl

    @triton.jit
    def set_ones(out, count):
        lanes = tl.arange(0, 256)
        tl.store(out + lanes, 1.0, mask=lanes <= count)

    out, neighbour = torch.zeros(count, device="cuda"), torch.zeros(count, device="cuda")
    set_ones[(1,)](out, count)  # triton_kernel
    print((out + neighbour).sum().item())


def cupy_kernel(count):
    import cupy as cp

    source = """extern "C" __global__ void set_ones(float* out, int count) {
      if (threadIdx.x <= count) out[threadIdx.x] = 1;
    }"""
    out, neighbour = cp.zeros(count, cp.float32), cp.zeros(count, cp.float32)
    cp.RawKernel(source, "set_ones")((1,), (256,), (out, cp.int32(count)))  # cupy_kernel
    print((out + neighbour).sum().get())


def numpy_upload(count):
    import cupy as cp
    import numpy as np

    host, device = np.ones(count, np.float32), cp.zeros(count + 1, cp.float32)
    device.data.copy_from_host(host.ctypes.data, device.nbytes)  # numpy_upload


if __name__ == "__main__":
    name, count = sys.argv[1].split(":")
    with contextlib.suppress(RuntimeError):
        globals()[name](int(count))
