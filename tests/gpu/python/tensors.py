"""Programs for test_tensors.py, chosen by name. Comments name the lines."""

import sys


def hugging_face():
    import torch
    import transformers as hf

    sizes = {"vocab_size": 999, "num_hidden_layers": 2, "num_attention_heads": 4, "hidden_size": 64}
    data = [{"input_ids": ids, "labels": ids} for ids in torch.randint(999, (32, 24))]
    for config in hf.GPT2Config(**sizes), hf.LlamaConfig(intermediate_size=96, **sizes):
        model = hf.AutoModelForCausalLM.from_config(config)
        settings = hf.TrainingArguments(
            ".",
            max_steps=6,
            bf16=True,
            report_to=[],
            save_strategy="no",
            gradient_checkpointing=True,
        )
        hf.Trainer(model, settings, train_dataset=data).train()
        prompt = data[0]["input_ids"][None].cuda()
        for way in {"do_sample": True}, {"num_beams": 3}:
            model.eval().generate(prompt, max_new_tokens=8, pad_token_id=0, **way)


def steps(model, count=4):
    import torch

    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(count):
        model(torch.randn(8, 16, 64, device="cuda")).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()


def encoder():
    import torch

    layers = [torch.nn.TransformerEncoderLayer(64, 4, 96, batch_first=True) for _ in range(3)]
    return torch.nn.Sequential(*layers).cuda()


def distributed():
    import torch
    import torch.distributed as dist
    from torch.distributed import fsdp

    torch.cuda.set_device(0)
    dist.init_process_group("nccl", store=dist.HashStore(), rank=0, world_size=1)
    steps(torch.nn.parallel.DistributedDataParallel(encoder(), bucket_cap_mb=0.05))
    steps(fsdp.FullyShardedDataParallel(encoder()))
    for policy in fsdp.OffloadPolicy(), fsdp.CPUOffloadPolicy():
        model = encoder()
        for module in *model, model:
            fsdp.fully_shard(module, offload_policy=policy)
        steps(model)
    dist.destroy_process_group()


def offloading():
    import torch

    main, side = torch.cuda.current_stream(), torch.cuda.Stream()

    def pack(tensor):
        side.wait_stream(main)
        with torch.cuda.stream(side):
            on_host = torch.empty_like(tensor, device="cpu", pin_memory=True)
            on_host.copy_(tensor, non_blocking=True)
        tensor.record_stream(side)
        return on_host

    def unpack(on_host):
        with torch.cuda.stream(side):
            tensor = on_host.to("cuda", non_blocking=True)
        main.wait_stream(side)
        tensor.record_stream(main)
        return tensor

    layers = [layer for _ in range(4) for layer in (torch.nn.Linear(64, 64), torch.nn.GELU())]
    with torch.autograd.graph.saved_tensors_hooks(pack, unpack):
        steps(torch.nn.Sequential(*layers).cuda())
    with torch.autograd.graph.save_on_cpu(pin_memory=True):
        steps(encoder())
    sample = torch.randn(8, 16, 64, device="cuda")
    steps(torch.cuda.make_graphed_callables(encoder(), (sample,)))


def cupy_arrays():
    import cupy as cp

    x = cp.random.default_rng(0).random((33, 33)) + 33 * cp.eye(33)
    assert cp.allclose(cp.linalg.inv(x) @ x, cp.eye(33))
    with cp.cuda.Stream():
        assert cp.allclose(cp.fft.irfft2(cp.fft.rfft2(x), x.shape), x)
    assert cp.sort(x.ravel())[-1] == x.max()


def jax_arrays():
    import jax
    import jax.numpy as jnp

    loss = jax.jit(jax.value_and_grad(lambda w, x: jnp.abs(jnp.fft.fft(jnp.tanh(x @ w))).sum()))
    weights = jnp.eye(64)
    for step in range(20):
        value, gradient = loss(weights, jax.device_put(jax.device_get(jnp.ones((8, 64)) * step)))
        weights -= 1e-4 * gradient
    assert jnp.isfinite(value + jnp.linalg.inv(weights).sum())


def overrun(pointer, size):
    import ctypes

    ctypes.CDLL("libcuda.so.1").cuMemsetD8_v2(
        ctypes.c_uint64(pointer), 0, ctypes.c_size_t(size + 1)
    )


def past_torch():
    import torch

    tensor = torch.empty(100, device="cuda")  # past_torch
    overrun(tensor.data_ptr(), 400)


def past_cupy():
    import cupy as cp

    array = cp.empty(100, cp.float32)  # past_cupy
    overrun(array.data.ptr, 400)


def past_jax():
    import jax.numpy as jnp

    array = jnp.ones(100).block_until_ready()  # past_jax
    overrun(array.unsafe_buffer_pointer(), 400)


def missing_wait():
    import torch

    side = torch.cuda.Stream()
    left = torch.ones(256, 256, device="cuda")
    left @ left
    torch.cuda.synchronize()
    product = left @ left  # first
    with torch.cuda.stream(side):
        product.relu()  # second


def out_of_memory():
    import torch

    kept = [torch.empty(1 << 20, device="cuda") for _ in range(10)]  # kept
    del kept[::2]
    torch.empty(1 << 40, device="cuda")


if __name__ == "__main__":
    globals()[sys.argv[1]]()
