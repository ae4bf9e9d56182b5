"""A job for torchrun, in which each rank but the second overruns a buffer."""

import ctypes
import os

import torch
import torch.distributed as dist

import driver

dist.init_process_group("gloo")
torch.ones(8, device="cuda").sum().item()
if os.environ["RANK"] != "1":
    data = driver.create("cuMemAlloc_v2", ctypes.c_size_t(64))
    ctypes.CDLL("libcuda.so.1").cuMemsetD8_v2(data, 0, ctypes.c_size_t(65))  # overrun
dist.barrier()
dist.destroy_process_group()
