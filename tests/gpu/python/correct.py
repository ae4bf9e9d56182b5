"""Correct programs for test_guard.py, chosen by name."""

import os
import sys


def train(compile_model):
    import torch

    torch.manual_seed(0)
    layers = [torch.nn.Conv2d(3, 8, 3), torch.nn.BatchNorm2d(8), torch.nn.ReLU()]
    model = torch.nn.Sequential(*layers, torch.nn.Flatten(), torch.nn.Linear(1568, 10)).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    forward = compile_model(model)
    data = torch.utils.data.TensorDataset(torch.randn(256, 3, 16, 16), torch.randint(10, (256,)))
    loader = torch.utils.data.DataLoader(data, batch_size=32, num_workers=2, pin_memory=True)
    main, uploads, downloads = torch.cuda.current_stream(), torch.cuda.Stream(), torch.cuda.Stream()
    losses = torch.zeros(2, len(loader), pin_memory=True)
    for epoch in range(2):
        for index, batch in enumerate(loader):
            with torch.cuda.stream(uploads):
                images, labels = (part.cuda(non_blocking=True) for part in batch)
            main.wait_stream(uploads)
            images.record_stream(main)
            labels.record_stream(main)
            loss = torch.nn.functional.cross_entropy(forward(images), labels)
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            downloads.wait_stream(main)
            with torch.cuda.stream(downloads):
                losses[epoch, index].copy_(loss.detach(), non_blocking=True)
            loss.record_stream(downloads)
    torch.cuda.synchronize()
    assert losses[1].mean() < losses[0].mean()


def compiled_training():
    import torch

    train(torch.compile)


def graphed_training():
    import torch

    train(lambda model: torch.compile(model, mode="reduce-overhead"))


def eager_training():
    train(lambda model: model)


def attention():
    import torch

    layer = torch.nn.TransformerEncoderLayer(96, 4, 200, batch_first=True).cuda()
    for dtype in (torch.float32, torch.bfloat16):
        for length in (1, 17, 128):
            x = torch.randn(3, length, 96, device="cuda", dtype=dtype)
            out = layer.to(dtype)(x)
            out.sum().backward()
            assert out.flatten().sort().values.cumsum(0).isfinite().all()


def nccl():
    import torch
    import torch.distributed as dist

    dist.init_process_group("nccl", store=dist.HashStore(), rank=0, world_size=1)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(64, 64).cuda())
    x = torch.ones(8, 64, device="cuda")
    for _ in range(3):
        model(x).sum().backward()
        dist.all_reduce(x, dist.ReduceOp.AVG)
    gathered = torch.empty_like(x)
    dist.all_gather_into_tensor(gathered, x)
    assert gathered.sum().item() == x.numel()
    dist.destroy_process_group()


def cupy_libraries():
    import cupy as cp

    x = cp.random.default_rng(0).random((33, 33)) + 33 * cp.eye(33)
    assert cp.allclose(cp.linalg.inv(x) @ x, cp.eye(33))
    assert cp.allclose(cp.fft.ifft2(cp.fft.fft2(x)).real, x)
    assert cp.sort(x.ravel())[-1] == x.max()
    assert cp.get_default_memory_pool().total_bytes() == 0


def jax_gradient():
    import jax
    import jax.numpy as jnp

    assert os.environ["XLA_PYTHON_CLIENT_ALLOCATOR"] == "platform"
    gradient = jax.jit(jax.grad(lambda w: jnp.tanh(w @ w).sum()))
    assert jnp.isfinite(gradient(jnp.eye(37))).all()


def frees_beside_a_spinning_kernel():
    from ctypes import c_size_t, c_uint64, c_void_p

    import driver

    driver.start()
    spinner, spinning, idle = driver.Spinner(), driver.new_stream(), driver.new_stream()
    sizes = (1000, 1000, 4 << 20, 100 << 20)
    blocks = [driver.create("cuMemAlloc_v2", c_size_t(size)) for size in sizes * 2]
    spinner.launch(spinning, seconds=5)
    for index, block in enumerate(blocks):
        stream = spinning if index < len(sizes) else idle
        driver.call("cuMemFreeAsync", c_uint64(block.value), c_void_p(stream))
    driver.synchronize(idle)
    driver.create("cuMemAlloc_v2", c_size_t(1000))
    spinner.release()
    driver.synchronize()
    assert spinner.was_released_in_time


def add_one(tensor):
    tensor.add_(1).sum().item()


def shared_tensor():
    import torch

    tensors = [torch.zeros(count, device="cuda") for count in (100, 5_000_000)]
    torch.cuda.synchronize()
    for tensor in tensors:
        child = torch.multiprocessing.get_context("spawn").Process(target=add_one, args=(tensor,))
        child.start()
        child.join()
        assert tensor.min().item() == 1


if __name__ == "__main__":
    globals()[sys.argv[1]]()
