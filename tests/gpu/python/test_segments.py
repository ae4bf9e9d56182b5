import pytest

import generators
from c_api import OPS, TYPES
from generators import pick
from layouts import packed
from problems import OFFSET_PATTERNS, OFFSET_TYPES, Segments, assert_all_right


@pytest.mark.parametrize("pattern", OFFSET_PATTERNS)
@pytest.mark.parametrize("offset_type", OFFSET_TYPES, ids=str)
def test_each_kind_of_offsets(rng, offset_type, pattern):
    sizes = [(0, 8)] * 4 + [(8, 16)] * 5 + [(17, 21)] * 2
    problems = (
        generators.segments(rng, pick(rng, OPS), pick(rng, TYPES), bits, offset_type, pattern)
        for bits in sizes
    )
    assert_all_right(rng, problems)


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_each_type_and_operation(rng, dtype):
    problems = (
        generators.segments(rng, op, dtype, (6, 17), pick(rng, OFFSET_TYPES), pattern)
        for op in OPS
        for pattern in ("random", "skewed", "empty")
    )
    assert_all_right(rng, problems)


@pytest.mark.parametrize(("length", "count"), [(0, 5), (100, 0), (0, 0), (150_000, 70_000)])
def test_no_input_no_segments_and_very_many(rng, length, count):
    layouts = packed((count,), 8), packed((length,), 4), packed((count + 1,), 4)
    Segments("sum", "i4", *layouts, "i4", "random").run(rng)
