"""Random problems. `bits` is the range of the base-2 logarithm of their number of elements."""

import math

import numpy as np

import reference
from layouts import packed, random_layout, random_shape
from problems import Copy, Reduce, Segments

ELEMENT_SIZES = (1, 2, 3, 4, 5, 7, 8, 12, 16, 17, 24, 32, 100)


def _typed_layout(rng, shape, dtype, may_broadcast=False):
    return random_layout(rng, shape, dtype.itemsize, dtype.itemsize, may_broadcast)


def reduction(rng, op, dtype, bits, specials=False, kinds=("device", "device"), shape=None):
    shape = shape or random_shape(rng, *bits, max_ndim=pick(rng, (2, 3, 4, 8)))
    ndim = len(shape)
    axes = [int(axis) for axis in rng.permutation(ndim) if rng.random() < 0.5]
    if ndim and not axes and rng.random() < 0.9:
        axes = [int(rng.integers(ndim))]
    if rng.random() < 0.3:
        kept = [1 if axis in axes else length for axis, length in enumerate(shape)]
    else:
        kept = [length for axis, length in enumerate(shape) if axis not in axes]
    wraps = dtype.kind in "iu" and rng.random() < 0.2
    out_type = dtype if wraps else reference.result_type(op, dtype)
    dst, src = _typed_layout(rng, kept, out_type), _typed_layout(rng, shape, dtype, True)
    axes = [axis - ndim if rng.random() < 0.3 else axis for axis in axes]
    return Reduce(op, dtype, dst, src, axes, kinds, specials, out_type)


def segments(rng, op, dtype, bits, offset_type, pattern):
    length = int(2 ** rng.uniform(*bits))
    # Unordered segments overlap, so each costs the reference a pass over the input.
    most = 30 if pattern == "unordered" else min(2 * length, 5000)
    count = round(most ** rng.random())
    dst = _typed_layout(rng, (count,), reference.result_type(op, dtype))
    src = _typed_layout(rng, (length,), dtype, True)
    offsets = _typed_layout(rng, (count + 1,), offset_type)
    return Segments(op, dtype, dst, src, offsets, offset_type, pattern, rng.random() < 0.2)


def _copy_layouts(rng, element_bytes, bits):
    """`bits` counts bytes here."""
    low, high = (max(0, bound - math.log2(element_bytes)) for bound in bits)
    shape = random_shape(rng, low, high, max_ndim=pick(rng, (2, 3, 4, 8)))
    alignment = 1 if rng.random() < 0.4 else element_bytes
    return (
        random_layout(rng, shape, element_bytes, alignment),
        random_layout(rng, shape, element_bytes, alignment, may_broadcast=True),
    )


def copy(rng, element_bytes, bits, kinds=("device", "device")):
    return Copy(element_bytes, *_copy_layouts(rng, element_bytes, bits), kinds)


def overlapping_copy(rng, element_bytes, bits, kind="device"):
    return Copy(element_bytes, *_copy_layouts(rng, element_bytes, bits), kind)


def transposition(rng, element_bytes, bits):
    shape = random_shape(rng, max(bits[0], 1), bits[1], max_ndim=3)
    src = packed(shape, element_bytes).transposed()
    return Copy(element_bytes, packed(src.shape, element_bytes), src)


def pick(rng, choices):
    """Unlike Generator.choice, leaves the element's type alone."""
    return choices[rng.integers(len(choices))]


def seeded(name):
    return np.random.default_rng(list(name.encode()))
