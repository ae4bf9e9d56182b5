"""Strided views of a buffer, plain and random."""

import dataclasses
import math

import numpy as np


@dataclasses.dataclass(frozen=True)
class Layout:
    shape: tuple
    strides: tuple  # In bytes.
    offset: int
    size: int  # Of the buffer.

    def view(self, image, dtype):
        if 0 in self.shape:
            return np.empty(self.shape, dtype)
        return np.ndarray(self.shape, dtype, image, self.offset, self.strides)

    def padded(self, before, after):
        return Layout(self.shape, self.strides, self.offset + before, before + self.size + after)

    def flipped(self, axis):
        strides = list(self.strides)
        offset = self.offset + max(self.shape[axis] - 1, 0) * strides[axis]
        strides[axis] = -strides[axis]
        return Layout(self.shape, tuple(strides), offset, self.size)

    def transposed(self):
        return Layout(self.shape[::-1], self.strides[::-1], self.offset, self.size)


def strided(shape, strides, element_bytes):
    """A view that touches the first and the last byte of its buffer."""
    if 0 in shape:
        return Layout(tuple(shape), tuple(strides), 0, 0)
    reaches = [(length - 1) * stride for length, stride in zip(shape, strides, strict=True)]
    offset = -sum(reach for reach in reaches if reach < 0)
    return Layout(tuple(shape), tuple(strides), offset, sum(map(abs, reaches)) + element_bytes)


def packed(shape, element_bytes):
    strides = [element_bytes * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    return strided(shape, strides, element_bytes)


def random_shape(rng, low, high, max_ndim):
    """Has about 2**low to 2**high elements, with many lengths at or beside a power of two."""
    ndim = int(rng.integers(0 if low == 0 else 1, max_ndim + 1))
    if ndim == 0:
        return ()
    bits = rng.uniform(low, high)
    shape = []
    for share in sorted(rng.dirichlet([0.7] * ndim))[:-1]:
        length = round(2 ** (bits * share))
        if rng.random() < 0.5:
            length = 2 ** round(bits * share) + int(rng.choice([-1, 0, 0, 0, 1]))
        shape.append(max(length, 1))
    last = max(1, int(2**bits) // math.prod(shape))
    shape.append(last - last % 16 if last > 16 and rng.random() < 0.4 else last)
    return tuple(int(length) for length in rng.permutation(shape))


def _random_strides(rng, shape, element_bytes, alignment, may_broadcast):
    ndim = len(shape)
    order = rng.permutation(ndim) if rng.random() < 0.5 else reversed(range(ndim))
    strides, stride = [0] * ndim, element_bytes
    for axis in order:
        if may_broadcast and rng.random() < 0.08:
            continue
        if rng.random() < 0.15:
            stride *= int(rng.integers(2, 4))
        if rng.random() < 0.2:
            stride += alignment * int(rng.integers(1, 6))
        strides[axis] = -stride if rng.random() < 0.2 else stride
        stride *= max(shape[axis], 1)
    return strides


def random_layout(rng, shape, element_bytes, alignment, may_broadcast=False):
    """Permuted, stepped, padded, reversed and misaligned at random. No two elements overlap,
    except by a zero stride."""
    layout = packed(shape, element_bytes)
    if rng.random() < 0.75:
        largest = 4 * layout.size + (1 << 16)
        while True:
            strides = _random_strides(rng, shape, element_bytes, alignment, may_broadcast)
            layout = strided(shape, strides, element_bytes)
            if layout.size <= largest:
                break
    return layout.padded(alignment * int(rng.integers(1, 18)) if rng.random() < 0.5 else 0, 0)
