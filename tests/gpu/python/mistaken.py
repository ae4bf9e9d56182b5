"""Programs with one mistake each, as users write them. The argument names the one to run."""

import sys

import torch
import torch.nn.functional as F


def trainer():
    from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments

    model = GPT2LMHeadModel(GPT2Config(vocab_size=1000, n_layer=2, n_embd=64, n_head=2))
    rows = [torch.arange(32) + 1000 * (row == 9) for row in range(16)]
    settings = TrainingArguments("out", report_to=[], save_strategy="no", disable_tqdm=True)
    data = [{"input_ids": ids, "labels": ids % 1000} for ids in rows]
    Trainer(model, settings, train_dataset=data).train()  # trainer


def label():
    torch.distributed.init_process_group("nccl")
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 10).cuda())
    for step in range(20):
        labels = torch.full((16,), step, device="cuda")
        loss = F.cross_entropy(model(torch.ones(16, 8, device="cuda")), labels)  # label
        loss.backward()
        print(loss.item())


def backward():
    table = torch.ones(100, 64, device="cuda", requires_grad=True)
    ids = torch.zeros(8, 64, dtype=torch.long, device="cuda")
    loss = table.gather(0, ids).sum()  # forward
    torch.from_dlpack(ids)[1, 2] = 5000
    loss.backward()  # backward
    print(table.grad.sum().item())


def compiled():
    table = torch.nn.Embedding(100, 16).cuda()
    model = torch.compile(lambda ids: table(ids).relu())  # compiled
    print(model(torch.tensor([1, 100], device="cuda")).sum().item())


def position():
    table = torch.nn.Embedding(512, 6).cuda()
    print(table(torch.arange(500, 513, device="cuda")).sum().item())  # position


def sampling():
    logits = torch.full((2, 8), float("nan"), device="cuda")
    print(torch.multinomial(logits.softmax(-1), 1).tolist())  # sampling


def triton_kernel():
    import triton
    import triton.language as tl

    globals()["tl"] = tl

    @triton.jit
    def spread(out_ptr, stride, scale):
        tl.store(out_ptr + tl.arange(0, 64).to(tl.int64) * stride, scale)

    spread[(1,)](torch.ones(64, device="cuda"), 2_000_000_001, 1.5)  # triton_kernel
    torch.cuda.synchronize()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
