"""What a case is, and the cases that are the same in each run."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

ELEMENT_BYTES = {
    "bool": 1,
    "int8": 1,
    "uint8": 1,
    "int16": 2,
    "float16": 2,
    "bfloat16": 2,
    "int32": 4,
    "float32": 4,
    "int64": 8,
    "float64": 8,
    "complex64": 8,
}
WORD_TYPES = {8: "int64", 4: "int32", 2: "int16", 1: "uint8"}
SLICE_BYTES = 1 << 30
COPY_BYTES = 512 << 20

Sizes = tuple[int, ...]


@dataclass(frozen=True)
class Layout:
    """A view of a buffer, in elements."""

    shape: Sizes
    strides: Sizes
    offset: int = 0

    @property
    def end(self) -> int:
        steps = zip(self.shape, self.strides, strict=True)
        return self.offset + 1 + sum((length - 1) * stride for length, stride in steps)


def packed(shape: Sizes) -> Layout:
    return Layout(shape, tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape))))


@dataclass(frozen=True)
class Segments:
    length: int
    is_ragged: bool  # If so, `length` is the mean of lengths from 1 to twice as many.
    offset_type: str


@dataclass(frozen=True)
class Case:
    group: str
    name: str
    op: str  # "copy", or a reduction.
    dtype: str
    src: Layout
    dst: Layout
    axes: Sizes = ()
    segments: Segments | None = None

    @property
    def result_type(self) -> str:
        if self.op == "sum" and (self.dtype == "bool" or "int" in self.dtype):
            return "uint64" if self.dtype.startswith("u") else "int64"
        return self.dtype


def label(dtype: str, shape: Sizes) -> str:
    kind = "bf" if dtype == "bfloat16" else dtype[0]
    return f"{kind}{8 * ELEMENT_BYTES[dtype]}:{'x'.join(map(str, shape))}"


def reduction(group: str, op: str, dtype: str, src: Layout, axes: Sizes, name: str = "") -> Case:
    name = f"{op}:{name or label(dtype, src.shape)}@{','.join(map(str, axes))}"
    kept = tuple(length for axis, length in enumerate(src.shape) if axis not in axes)
    return Case(group, name, op, dtype, src, packed(kept), axes)


def shapes() -> Iterator[Case]:
    for shape, axes in (
        ((40000, 400, 200), (2, 1, 0)),
        ((2 * 10**8, 5), (1, 0)),
        ((20000, 50000), (1,)),
    ):
        for axis in axes:
            yield reduction("shapes", "sum", "float32", packed(shape), (axis,))


def _sliced(op: str, dtype: str, width: int, slicing: str, axis: int) -> Case:
    columns, strides, offset = {
        "[:,1:-1]": (width - 2, (width, 1), 1),
        "[:,:half]": (width // 2, (width, 1), 0),
        "[::2]": (width, (2 * width, 1), 0),
        "[:,::2]": (width // 2, (width, 2), 0),
    }[slicing]
    rows = math.ceil(SLICE_BYTES / ELEMENT_BYTES[dtype] / columns)
    name = label(dtype, (rows * strides[0] // width, width)) + slicing
    return reduction("slices", op, dtype, Layout((rows, columns), strides, offset), (axis,), name)


def slices() -> Iterator[Case]:
    others = itertools.cycle(
        [
            ("sum", "float16"),
            ("max", "uint8"),
            ("sum", "float64"),
            ("sum", "int8"),
            ("max", "int32"),
        ]
    )
    for slicing in ("[:,1:-1]", "[:,:half]", "[::2]", "[:,::2]"):
        for axis in (1, 0):
            yield _sliced("sum", "float32", 1000, slicing, axis)
            yield _sliced(*next(others), 34, slicing, axis)
            yield _sliced(*next(others), 4098, slicing, axis)


def _pitched(width: int, pitch: int, dst_pitch: int = 0) -> Case:
    name = f"rows:{width}/{pitch}" + (f"->{dst_pitch}" if dst_pitch else "")
    dst_pitch = dst_pitch or width
    # The array libraries do best with the widest element that fits.
    word = math.gcd(8, width, pitch, dst_pitch)
    shape = (COPY_BYTES // pitch, width // word)
    src, dst = Layout(shape, (pitch // word, 1)), Layout(shape, (dst_pitch // word, 1))
    return Case("copy2d", name, "copy", WORD_TYPES[word], src, dst)


def copy2d() -> Iterator[Case]:
    for width, pitch in (
        (1, 2),
        (2, 6),
        (3, 4),
        (4, 8),
        (7, 16),
        (12, 16),
        (16, 32),
        (33, 64),
        (64, 128),
        (100, 128),
        (255, 257),
        (512, 1024),
        (1001, 1024),
        (4000, 4100),
        (4096, 8192),
        (16385, 16400),
        (65536, 66048),
        (1 << 20, (1 << 20) + 512),
    ):
        yield _pitched(width, pitch)
    yield _pitched(16, 32, 48)
    yield _pitched(100, 100, 128)
    yield _pitched(1001, 1003, 1024)
    yield _pitched(7680, 8192, 8192)


def _permuted(word: int, shape: Sizes, order: Sizes) -> Case:
    dtype, strides = WORD_TYPES[word], packed(shape).strides
    src = Layout(tuple(shape[axis] for axis in order), tuple(strides[axis] for axis in order))
    name = f"perm:{label(dtype, shape)}@{','.join(map(str, order))}"
    return Case("transpose", name, "copy", dtype, src, packed(src.shape))


def transpose() -> Iterator[Case]:
    for word in (1, 2, 4, 8):
        elements = COPY_BYTES // word
        for columns in (16384, 10007):
            yield _permuted(word, (elements // columns | columns % 2, columns), (1, 0))
        for order in list(itertools.permutations(range(3)))[1:]:
            yield _permuted(word, (elements // (512 * 512), 512, 512), order)
            yield _permuted(word, (elements // (411 * 513) | 1, 411, 513), order)
    for word, narrow in ((1, 3), (2, 8), (4, 2), (4, 17), (8, 5)):
        long = COPY_BYTES // word // narrow
        yield _permuted(word, (long, narrow), (1, 0))
        yield _permuted(word, (narrow, long), (1, 0))


GROUPS = {"shapes": shapes, "slices": slices, "copy2d": copy2d, "transpose": transpose}
