"""Cases that are drawn anew in each run, so that nothing can be tuned to a list."""

import dataclasses
import math
from collections.abc import Iterator
from random import Random

from cases import ELEMENT_BYTES, Case, Segments, Sizes, label, packed, reduction

FEWEST_BYTES = 1 << 30
REDUCTIONS = 150
SEGMENT_LENGTHS = (4, 8, 16, 40, 100, 300, 1000)


def _length(random: Random, least: float, most: float) -> int:
    """Each order of magnitude is as likely as any other."""
    return round(math.exp(random.uniform(math.log(least), math.log(most))))


def _elements(random: Random, dtype: str) -> int:
    return math.ceil(FEWEST_BYTES * random.uniform(1, 2) / ELEMENT_BYTES[dtype])


def _shape(random: Random, rank: int, elements: int) -> Sizes:
    """A quarter of the lengths are powers of two. One length makes up the number of elements."""
    lengths: list[int] = []
    for later in range(rank - 1, 0, -1):
        most = elements / math.prod(lengths) / 2**later
        length = _length(random, 2, max(2, most ** (2 / (later + 1))))
        lengths.append(1 << length.bit_length() - 1 if random.random() < 0.25 else length)
    lengths.append(math.ceil(elements / math.prod(lengths)))
    random.shuffle(lengths)
    return tuple(lengths)


def _op(random: Random, dtype: str) -> str:
    return "sum" if dtype == "complex64" else random.choice(("sum", "sum", "min", "max"))


def reductions(random: Random) -> Iterator[Case]:
    for _ in range(REDUCTIONS):
        dtype = random.choice(list(ELEMENT_BYTES))
        rank = random.choice((1, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4))
        shape = _shape(random, rank, _elements(random, dtype))
        axes = tuple(sorted(random.sample(range(rank), random.randint(1, max(1, rank - 1)))))
        yield reduction("drawn", _op(random, dtype), dtype, packed(shape), axes)


def odd_shapes(random: Random) -> Iterator[Case]:
    """Two families of 4 GB that few of the other draws fall into. They are timed call by call."""
    elements = FEWEST_BYTES
    for _ in range(4):
        rows = _length(random, 2, 200)
        yield reduction("odd", "sum", "float32", packed((rows, elements // rows | 1)), (1,))
    for least, most in ((9, 30), (30, 100), (100, 300), (300, 1000), (1000, 3000)):
        middle, inner = _length(random, 30, 3000) | 1, _length(random, least, most) | 1
        shape = (elements // (middle * inner) | 1, middle, inner)
        yield reduction("odd", "sum", "float32", packed(shape), (0, 2))


def _segmented(random: Random, op: str, dtype: str, length: int, is_ragged: bool) -> Case:
    count = math.ceil(_elements(random, dtype) / length)
    fits_32_bits = count * length < 2**31
    offset_type = random.choice(("int32", "int64")) if fits_32_bits else "int64"
    case = reduction("segments", op, dtype, packed((count * length,)), (0,))
    name = f"{op}:{label(dtype, (count,))}x{'~' * is_ragged}{length}/{offset_type}"
    segments = Segments(length, is_ragged, offset_type)
    return dataclasses.replace(case, name=name, dst=packed((count,)), segments=segments)


def segments(random: Random) -> Iterator[Case]:
    others = [dtype for dtype in ELEMENT_BYTES if dtype not in ("bool", "complex64", "float32")]
    for length in SEGMENT_LENGTHS:
        for is_ragged in (False, True):
            yield _segmented(random, "sum", "float32", length, is_ragged)
        dtype = random.choice(others)
        yield _segmented(random, _op(random, dtype), dtype, length, True)


GROUPS = {"drawn": reductions, "odd": odd_shapes, "segments": segments}
