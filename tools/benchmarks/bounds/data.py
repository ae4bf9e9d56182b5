"""Inputs that are random, and the same in every process."""

from typing import Any

import numpy as np

SIDE = 8192
COUNT = SIDE * SIDE  # As floats, several times any L2 cache.


def floats(seed: int, count: int = COUNT) -> Any:
    values = np.random.default_rng(seed).random(count, np.float32)
    values -= 0.5
    return values


def indices(limit: int, count: int) -> Any:
    return np.random.default_rng(limit).integers(limit, size=count, dtype=np.int32)
