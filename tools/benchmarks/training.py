"""A workload of compare.py. For each line of input, prints the seconds that one step takes.

A line may say "skip" or "check", to turn cuvet's work off or on first.
"""

import ctypes
import sys
import time
from collections.abc import Callable

import torch

Step = Callable[[], None]
PROBE = torch.ones(1, device="cuda", requires_grad=True)


def trainer(model: torch.nn.Module, loss: Callable[[], torch.Tensor]) -> Step:
    optimizer = torch.optim.AdamW(model.parameters())

    def step() -> None:
        with torch.autocast("cuda", torch.bfloat16):
            value = loss()
        value.backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


# The batches are small, so that the host is the bottleneck and cuvet's cost cannot hide.
def resnet50() -> Step:
    import torchvision

    model = torchvision.models.resnet50()
    images, labels = torch.randn(32, 3, 224, 224), torch.randint(1000, (32,))
    return trainer(model, lambda: torch.nn.functional.cross_entropy(model(images), labels))


def gpt2() -> Step:
    import transformers

    model = transformers.GPT2LMHeadModel(transformers.GPT2Config())
    tokens = torch.randint(50257, (4, 256))
    return trainer(model, lambda: model(tokens, labels=tokens).loss)


def generate() -> Step:
    import transformers

    model = transformers.GPT2LMHeadModel(transformers.GPT2Config()).eval()
    prompt = torch.randint(50257, (1, 16))

    def step() -> None:
        model.generate(prompt, min_new_tokens=8, max_new_tokens=8, pad_token_id=0)

    return step


def tiny_ops() -> Step:
    x, y = torch.ones(32), torch.ones(32)

    def step() -> None:
        for _ in range(1000):
            torch.relu((x + y) * y - x).sum()

    return step


def switch_cuvet(skips: bool) -> None:
    """Tells this thread and autograd's, without making a tensor that would straddle the switch."""
    skip = ctypes.CDLL(None).CuvetSkipThisThread
    view = PROBE.view(1)
    view.register_hook(lambda gradient: (skip(skips), gradient)[1])
    torch.autograd.grad(view, PROBE, PROBE.detach())
    skip(skips)


def main() -> None:
    with torch.device("cuda"):
        step = {make.__name__: make for make in (resnet50, gpt2, generate, tiny_ops)}[sys.argv[1]]()
    for line in sys.stdin:
        if line.strip():
            switch_cuvet(line.startswith("skip"))
        start = time.perf_counter()
        step()
        torch.cuda.synchronize()
        print(time.perf_counter() - start, flush=True)


if __name__ == "__main__":
    main()
