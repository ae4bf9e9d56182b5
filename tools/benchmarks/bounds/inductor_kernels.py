"""Kernels that torch.compile generates."""

import functools
from typing import Any

import torch
import torch._inductor.config
from torch.nn import functional

from bounds.data import COUNT, SIDE, floats, indices
from bounds.timing import Case

# Tuning by timing could give each mode different kernels.
torch._inductor.config.triton.autotune_pointwise = False


def bias_gelu(x: Any, bias: Any) -> Any:
    return functional.gelu(x + bias)


def add_rms_norm(x: Any, residual: Any, weight: Any) -> Any:
    x = x + residual
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-6) * weight


def rotary(x: Any, cos: Any, sin: Any) -> Any:
    first, second = x.chunk(2, -1)
    return x * cos + torch.cat([-second, first], -1) * sin


def cross_entropy(logits: Any, labels: Any) -> Any:
    return functional.cross_entropy(logits, labels, reduction="none")


def max_pool(images: Any) -> Any:
    return functional.max_pool2d(images.relu(), 3, 2, 1)


def to_host(output: Any) -> Any:
    return output.cpu().numpy()


def cases() -> dict[str, Case]:
    width = SIDE // 4
    x, y = (torch.from_numpy(floats(seed)).cuda().view(-1, width) for seed in (1, 2))
    weight = torch.from_numpy(floats(3, width)).cuda()
    cos, sin = torch.from_numpy(floats(4, 2 * width * 128)).cuda().view(2, width, 128)
    labels = torch.from_numpy(indices(SIDE, COUNT // SIDE)).long().cuda()
    table: list[tuple[Any, list[Any]]] = [
        (bias_gelu, [x, weight]),
        (add_rms_norm, [x, y, weight]),
        (rotary, [x.view(-1, width, 128), cos, sin]),
        (cross_entropy, [x.view(-1, SIDE), labels]),
        (max_pool, [x.view(-1, 4, 128, 128)]),
    ]
    return {
        function.__name__: functools.partial(torch.compile(function, fullgraph=True), *arguments)
        for function, arguments in table
    }
