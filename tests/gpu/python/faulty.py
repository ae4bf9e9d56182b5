"""Programs for test_faults.py, chosen by name. Each prints the error that it gets."""

import sys
import time


def triton_kernel():
    import torch
    import triton
    import triton.language as tl

    globals()["tl"] = tl

    @triton.jit
    def gather(table, indices, out):
        lanes = tl.arange(0, 128)
        values = tl.load(table + tl.load(indices + lanes))  # triton on device
        tl.store(out + lanes, values)

    table, out = torch.ones(128, device="cuda"), torch.zeros(128, device="cuda")
    valid = torch.arange(128, device="cuda")
    wild = valid + (1 << 36)
    gather[(1,)](table, valid, out)
    gather[(1,)](table, wild, out)  # triton_kernel
    gather[(1,)](table, valid, out)
    torch.cuda.synchronize()


def nvrtc_kernel():
    import cupy as cp

    source = 'extern "C" __global__ void peek(float* a, long i) {\n a[0] = a[i]; }'
    peek = cp.RawKernel(source, "peek", options=("-lineinfo",))
    data = cp.ones(8, cp.float32)
    peek((1,), (1,), (data, 1))
    peek((1,), (1,), (data, 1 << 38))  # nvrtc_kernel
    peek((1,), (1,), (data, 2))
    data.get()


def embedding():
    import torch

    table = torch.nn.Embedding(100, 64).cuda()
    tokens = torch.arange(64, device="cuda")
    too_large = tokens + 50
    table(tokens)
    table(too_large)  # embedding
    print(table(tokens).sum().item())


def scatter():
    import torch

    x = torch.ones(100, device="cuda")
    too_large = torch.arange(100, device="cuda") + 1000
    x.clone().scatter_add_(0, too_large, x)  # scatter
    print(x.sum().item())


def in_backward():
    import torch

    x = torch.ones(100, device="cuda", requires_grad=True)
    index = torch.arange(100, device="cuda")
    loss = x.gather(0, index).sum()
    index.data.add_(1000)
    loss.backward()
    torch.cuda.synchronize()


def profile():
    import torch

    x = torch.ones(8, device="cuda")
    with torch.profiler.profile():
        x.sum().item()


def after_profiling():
    profile()
    embedding()


def busy_host_function():
    import ctypes

    import torch

    @ctypes.CFUNCTYPE(None, ctypes.c_void_p)
    def spin(_):
        end = time.monotonic() + 7
        while time.monotonic() < end:
            pass

    profile()
    time.sleep(1)
    assert ctypes.CDLL("libcuda.so.1").cuLaunchHostFunc(None, spin, None) == 0
    torch.cuda.synchronize()


if __name__ == "__main__":
    try:
        globals()[sys.argv[1]]()
    except Exception as error:
        print(str(error).splitlines()[0])
