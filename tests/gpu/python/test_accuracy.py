"""Float error against a wider reference, beside PyTorch's on the same data."""

import math

import numpy as np
import pytest
import torch

import cuvet

SUM_SHAPES = [
    ((8192, 8), 1),
    ((4096, 200), 1),
    ((512, 4097), 1),
    ((32, 1 << 17), 1),
    ((1, 1 << 20), 1),
    ((200, 4096), 0),
    ((4097, 512), 0),
    ((1 << 19, 5), 0),
]
PRODUCT_SHAPES = [((8192, 8), 1), ((2048, 200), 1), ((200, 2048), 0)]
LEAST_RESULTS = 32


def draw(distribution, shape, dtype):
    values = torch.empty(shape, dtype=torch.float64, device="cuda")
    # Small enough for a float16 sum.
    if distribution == "uniform":
        values.uniform_(0, 1 / 64)
    elif distribution == "normal":
        values.normal_(0, 1 / 64)
    else:
        values.normal_(0, 0.05).exp_()
    return values.to(dtype)


def on_host(tensor):
    values = tensor.double().cpu().numpy()
    return values.astype(np.longdouble) if tensor.dtype == torch.float64 else values


def error_ratio(op, distribution, dtype, shape, axis):
    """Our root-mean-square error over PyTorch's, and the number of results behind it."""
    ours = theirs = count = 0
    while count < LEAST_RESULTS:
        x = draw(distribution, shape, dtype)
        # NumPy adds pairwise only along a packed axis.
        exact = getattr(np, op)(on_host(x.movedim(axis, -1).contiguous()), axis=-1)
        scale = exact if op == "prod" else 1
        ours += np.sum(((on_host(getattr(cuvet, op)(x, axis)) - exact) / scale) ** 2)
        theirs += np.sum(((on_host(getattr(torch, op)(x, axis)) - exact) / scale) ** 2)
        count += exact.size
    return (1.0 if ours == theirs else math.sqrt(ours / theirs)), count


@pytest.mark.parametrize("name", ["float16", "bfloat16", "float32", "float64"])
@pytest.mark.parametrize(
    ("op", "distribution"), [("sum", "uniform"), ("sum", "normal"), ("prod", "near_one")]
)
def test_error_is_no_worse_than_pytorchs(record_property, op, distribution, name):
    torch.manual_seed(0)
    shapes = SUM_SHAPES if op == "sum" else PRODUCT_SHAPES
    found = [error_ratio(op, distribution, getattr(torch, name), *shape) for shape in shapes]
    ratios = " ".join(f"{ratio:.2f}" for ratio, _ in found)
    record_property(f"error over PyTorch's, {op} {distribution} {name}", ratios)
    # Two equally good methods differ by chance, by about one over the root of the count.
    worse = [s for s, (r, n) in zip(shapes, found, strict=True) if not r <= 1 + 3 / math.sqrt(n)]
    assert not worse, f"ratios {ratios}"
