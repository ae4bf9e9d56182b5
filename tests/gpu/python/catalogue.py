"""One problem for each way in which work reaches a stream: a launch, several passes, scratch
memory or staging."""

import numpy as np

import reference
from layouts import packed, strided
from problems import Copy, Reduce, Segments


def packed_reduction(op, dtype, shape, axes, kinds=("device", "device")):
    dtype = np.dtype(dtype)
    kept = [length for axis, length in enumerate(shape) if axis not in axes]
    dst = packed(kept, reference.result_type(op, dtype).itemsize)
    return Reduce(op, dtype, dst, packed(shape, dtype.itemsize), axes, kinds)


def _segments(length, count, pattern):
    dst, src, offsets = packed((count,), 4), packed((length,), 4), packed((count + 1,), 8)
    return Segments("sum", "f4", dst, src, offsets, "i8", pattern)


def _strided_copy(dst_kind, src_kind):
    src = strided((300, 211), (8, -2404), 4)
    return Copy(4, strided(src.shape, (2540, 12), 4), src, (dst_kind, src_kind))


_LINE = packed((500_003,), 1)
_SQUARE = packed((301, 301), 4)

ON_DEVICE = {
    "rows": lambda: packed_reduction("sum", "f4", (700, 200), (1,)),
    "columns": lambda: packed_reduction("max", "i2", (40, 3001), (0,)),
    "split_flat": lambda: packed_reduction("sum", "f4", (1_000_003,), (0,)),
    "split_rows": lambda: packed_reduction("sum", "i1", (3, 400_001), (1,)),
    "split_columns": lambda: packed_reduction("sum", "f2", (200_001, 5), (0,)),
    "two_axes": lambda: packed_reduction("min", "f8", (301, 7, 129), (0, 2)),
    "reduce_in_place": lambda: packed_reduction("sum", "f4", (301, 301), (1,), "device"),
    "short_segments": lambda: _segments(50_000, 2000, "random"),
    "skewed_segments": lambda: _segments(600_000, 40, "skewed"),
    "flat_copy": lambda: Copy(1, _LINE, _LINE.padded(3, 0)),
    "strided_copy": lambda: _strided_copy("device", "device"),
    "transposition": lambda: Copy(4, _SQUARE, _SQUARE.transposed()),
    "shift_up": lambda: Copy(1, _LINE.padded(5, 0), _LINE, "device"),
    "shift_down": lambda: Copy(1, _LINE, _LINE.padded(5, 0), "device"),
    "reversal_in_place": lambda: Copy(1, _LINE, _LINE.flipped(0), "device"),
    "transposition_in_place": lambda: Copy(4, _SQUARE, _SQUARE.transposed(), "device"),
}
WITH_HOST = {
    "to_pinned": lambda: _strided_copy("pinned", "device"),
    "from_pinned": lambda: _strided_copy("device", "pinned"),
    "to_pageable": lambda: _strided_copy("pageable", "device"),
    "from_pageable": lambda: _strided_copy("device", "pageable"),
    "flat_from_pageable": lambda: Copy(1, _LINE, _LINE, ("device", "pageable")),
    "pinned_to_pageable": lambda: _strided_copy("pageable", "pinned"),
}
WITH_SECOND_CONTEXT = {
    "to_second_context": lambda: _strided_copy("second_context", "device"),
    "from_second_context": lambda: _strided_copy("device", "second_context"),
}
ALL = ON_DEVICE | WITH_HOST | WITH_SECOND_CONTEXT
