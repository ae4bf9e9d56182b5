"""The training step of a compiled transformer, with few layers of a realistic size."""

from typing import Any

import torch
import torch._inductor.config
from torch import nn
from torch.nn import functional

from bounds import timing

LAYERS, WIDTH, HEADS, VOCABULARY = 2, 1024, 16, 8192
BATCH, LENGTH = 16, 1024

# Tuning by timing could give each mode different kernels.
torch._inductor.config.triton.autotune_pointwise = False


def make_layer() -> Any:
    attention = [nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH)]
    mlp = [nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)]
    return nn.ModuleList([nn.Sequential(*attention), nn.Linear(WIDTH, WIDTH), nn.Sequential(*mlp)])


def to_host(loss: Any) -> Any:
    return loss.cpu().numpy()


def seconds(case: timing.Case, brief: bool) -> float:
    return timing.on_host(case, lambda _: torch.cuda.synchronize(), rounds=21, calls=4)


def cases() -> dict[str, timing.Case]:
    torch.manual_seed(0)
    embedding = nn.Embedding(VOCABULARY, WIDTH)
    layers = [make_layer() for _ in range(LAYERS)]
    head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, VOCABULARY, bias=False))
    model = nn.ModuleList([embedding, *layers, head]).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4, fused=True)
    inputs, targets = (torch.randint(VOCABULARY, (BATCH, LENGTH)).cuda() for _ in range(2))

    def forward(tokens: Any, labels: Any) -> Any:
        x = embedding(tokens)
        for project, merge, mlp in layers:
            q, k, v = project(x).view(BATCH, LENGTH, 3, HEADS, -1).permute(2, 0, 3, 1, 4).unbind()
            attended = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
            x = x + merge(attended.transpose(1, 2).flatten(2))
            x = x + mlp(x)
        return functional.cross_entropy(head(x).flatten(0, 1), labels.flatten())

    compiled = torch.compile(forward, fullgraph=True)

    def step() -> Any:
        with torch.autocast("cuda", torch.bfloat16):
            loss = compiled(inputs, targets)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    return {"step": step}
