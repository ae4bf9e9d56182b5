"""Moves NumPy arrays into and out of each library, bit for bit."""

import cupy
import jax
import numpy as np
import torch

NAMES = ("torch", "cupy", "jax")
MUTABLE = ("torch", "cupy")
ARRAY_TYPES = {"torch": torch.Tensor, "cupy": cupy.ndarray, "jax": jax.Array}


def put(library, values):
    values = values.copy(order="C")
    if library == "cupy":
        return cupy.asarray(values)
    if library == "jax":
        with jax.enable_x64(True):
            return jax.device_put(values)
    dtype = getattr(torch, values.dtype.name)
    if not values.size:
        return torch.empty(values.shape, dtype=dtype, device="cuda")
    raw = torch.from_numpy(values.reshape(-1).view(np.uint8))
    return raw.cuda().view(dtype).reshape(values.shape)


def get(array):
    if isinstance(array, cupy.ndarray):
        return array.get()
    if not isinstance(array, torch.Tensor):
        return np.asarray(array)
    dtype = np.dtype(str(array.dtype).removeprefix("torch."))
    if not array.numel():
        return np.empty(array.shape, dtype)
    raw = array.cpu().reshape(-1).contiguous().view(torch.uint8)
    return raw.numpy().view(dtype).reshape(array.shape)
