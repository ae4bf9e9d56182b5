"""Runs the expression that is its argument, in which `ids[41]` is 10 and all else is in range."""

import sys

import torch

torch.set_default_device("cuda")
ids = torch.arange(64) % 10
ids[41] = 10
table = torch.ones(10, 8)
names = {"torch": torch, "F": torch.nn.functional, "ids": ids, "table": table}
eval(sys.argv[1], names).cpu()
