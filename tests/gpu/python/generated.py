"""Correct programs whose kernels a compiler generates. Each prints a hash of every result."""

import hashlib
import os
import sys


def show(label, *arrays):
    for array in arrays:
        if hasattr(array, "detach"):
            array = array.detach().double().cpu().numpy()
        print(label, hashlib.sha1(array.tobytes()).hexdigest())


def show_with_gradients(function, *inputs):
    import torch

    result = function(*inputs)
    floats = [tensor for tensor in inputs if tensor.requires_grad]
    show(function.__name__, result, *torch.autograd.grad(result.sum(), floats))


def seeded_torch():
    import torch

    torch.manual_seed(0)
    torch.set_default_device("cuda")
    return torch, torch.nn.functional


def dynamic_shapes():
    torch, F = seeded_torch()

    @torch.compile(dynamic=True)
    def block(x, weight, labels):
        y = F.layer_norm(F.gelu(x @ weight), weight.shape[1:]).softmax(-1)
        y = torch.cat([F.pad(y, (1, 2)), x.cumsum(-1).flip(0), x[:, ::2].roll(3, 1)], -1)
        return F.cross_entropy(y, labels) + y.var(0).amax() + y.t().contiguous()[1:].tanh().mean()

    for rows, inner, columns in (37, 65, 129), (5, 1031, 7), (4099, 33, 255), (2, 3, 5):
        x = torch.randn(rows, inner, requires_grad=True)
        weight = torch.randn(inner, columns, requires_grad=True)
        show_with_gradients(block, x, weight, torch.randint(columns, (rows,)))


def convolutions():
    torch, F = seeded_torch()
    options = {"max_autotune": True, "max_autotune_conv_backends": "TRITON"}

    @torch.compile(options=options)
    def convolve(x, wide, strided):
        x = F.conv2d(x, wide, padding=1).relu()
        return F.conv2d(F.max_pool2d(x, 3, 2, 1), strided, stride=2, padding=2, groups=2)

    @torch.compile
    def resample(x):
        pooled = F.group_norm(F.avg_pool2d(x, 3, 2, 1), 5).sin()
        # These have no gradient here, as theirs add with atomics, in any order.
        larger = F.interpolate(F.max_pool2d(x.detach(), 3, 2, 1), scale_factor=2)
        return pooled * F.adaptive_avg_pool2d(larger, pooled.shape[2:])

    x = torch.randn(3, 5, 31, 29, requires_grad=True)
    with torch.no_grad():
        show("convolve", convolve(x, torch.randn(18, 5, 3, 3), torch.randn(14, 9, 5, 5)))
    show_with_gradients(resample, x)


def scatters():
    torch, F = seeded_torch()

    @torch.compile(dynamic=True)
    def scatter(table, ids, columns):
        rows = F.embedding(ids, table)
        sums = torch.zeros_like(table).index_add(0, ids, rows).index_put((ids,), rows, True)
        return sums.scatter_add(1, columns, table.gather(1, columns))[ids[::2], 1:]

    @torch.compile
    def search(values, edges):
        return torch.bucketize(values, edges) + values.sort().indices + F.one_hot(values, 9).sum(-1)

    # Small whole numbers, so that the order of the atomics does not matter.
    for rows, width, count in (101, 33, 257), (7, 130, 1000):
        table = torch.randint(4, (rows, width)).float().requires_grad_()
        ids, columns = torch.randint(rows, (count,)), torch.randint(width, (rows, 5))
        show_with_gradients(scatter, table, ids, columns)
    show("search", search(torch.randint(9, (33, 100)), torch.arange(0, 9, 2)))


def matmul_templates():
    torch, _ = seeded_torch()
    from torch.nn.attention.flex_attention import create_block_mask, flex_attention

    @torch.compile(options={"max_autotune": True, "max_autotune_gemm_backends": "TRITON"})
    def multiply(a, b, bias, batch):
        return torch.addmm(bias, a, b).relu(), batch @ batch.mT

    shapes = (257, 136), (136, 1000), (1000,), (3, 67, 45)
    show("multiply", *multiply(*(torch.randn(shape, dtype=torch.bfloat16) for shape in shapes)))
    q, k, v = torch.randn(3, 2, 4, 300, 64, dtype=torch.float16)
    causal = create_block_mask(lambda b, h, row, column: row >= column, None, None, 300, 300)
    show("attend", torch.compile(flex_attention)(q, k, v, block_mask=causal))


def replayed_graphs():
    torch, F = seeded_torch()

    @torch.compile(mode="reduce-overhead")
    def block(x, weight):
        return F.layer_norm((x @ weight).sin(), (77,)).softmax(0) * x.sum(1, keepdim=True)

    weight = torch.randn(33, 77, requires_grad=True)
    for rows in [19] * 4 + [1025] * 4:
        show_with_gradients(block, torch.randn(rows, 33), weight)


def xla():
    os.environ["XLA_FLAGS"] = "--xla_gpu_autotune_level=0"  # The same kernels in each run.
    import jax
    import jax.numpy as jnp

    def loss(table, ids):
        x = jax.nn.softmax(table[ids].cumsum(1)).T
        x = jnp.concatenate([jnp.pad(x, ((1, 1), (0, 0))), jnp.sort(x, 1)[::-1]])
        return jax.lax.scan(lambda sum, row: (jnp.tanh(sum + row), 0), x[0], x)[0].sum()

    table = jax.random.normal(jax.random.key(0), (101, 37))
    ids = jnp.arange(0, 101, 3)
    for _ in range(3):
        show("loss", *jax.jit(jax.value_and_grad(loss))(table, ids))
    show("rows", jnp.zeros((9, 8)).at[ids[:6] // 3].add(table[:6, :8]))
    counts = jnp.zeros(7, jnp.int8).at[ids % 9].add(1)
    show("others", counts, jax.lax.top_k(table, 5)[1], jnp.argmax(table, 0), table > 0)


def cupy_kernels():
    import cupy as cp
    from cupyx.scipy import ndimage

    x = cp.random.default_rng(0).random((131, 67), cp.float32)
    ids = cp.arange(0, 131, 3)
    results = [x[::-1, 1::2] * 2, x.std(0), x.T.argmax(1), x[ids], x[x > 0.5], x.cumsum(1)]
    results += [cp.concatenate([x] * 9, 1), cp.pad(x, 2, "reflect"), ndimage.median_filter(x, 3)]
    show("cupy", *(result.get() for result in results))


if __name__ == "__main__":
    globals()[sys.argv[1]]()
