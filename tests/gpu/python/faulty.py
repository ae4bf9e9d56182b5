"""Programs for test_faults.py, chosen by name. Each prints the error that it gets."""

import os
import random
import sys


def triton_kernel():
    import torch
    import triton
    import triton.language as tl

    globals()["tl"] = tl

    @triton.jit
    def gather(table, indices, out):
        lanes = tl.arange(0, 128)
        values = tl.load(table + tl.load(indices + lanes))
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


def plant(seed):
    """One fault among 1,000 operations from six lines. Prints the line."""
    import torch

    table = torch.ones(64, 64, device="cuda")
    with torch.profiler.profile():
        table.sum().item()
    valid = torch.arange(64, device="cuda")
    too_large = valid + 1000

    class Unmapped:
        __cuda_array_interface__ = table.__cuda_array_interface__ | {"strides": (1 << 36, 4)}

    wild = torch.as_tensor(Unmapped(), device="cuda")
    operations = [
        lambda is_bad: table.index_select(0, too_large if is_bad else valid),
        lambda is_bad: table.index_select(0, too_large if is_bad else valid),
        lambda is_bad: table[too_large if is_bad else valid],
        lambda is_bad: table[0].gather(0, too_large if is_bad else valid),
        lambda is_bad: (wild if is_bad else table) + 1,
        lambda is_bad: (wild if is_bad else table).fill_(1),
    ]
    choose = random.Random(seed)
    faulty = choose.randrange(1000)
    for step in range(1000):
        operation = choose.choice(operations)
        if step == faulty:
            print(operation.__code__.co_firstlineno, flush=True)
        operation(step == faulty)
    torch.cuda.synchronize()


def planted_after_profiling():
    """Each seed gets a process of its own, one at a time, without importing PyTorch again."""
    import torch._dynamo  # noqa: F401

    for seed in range(50):
        if os.fork() == 0:
            try:
                plant(seed)
            finally:
                os._exit(0)
        os.wait()


if __name__ == "__main__":
    try:
        globals()[sys.argv[1]]()
    except Exception as error:
        print(str(error).splitlines()[0])
