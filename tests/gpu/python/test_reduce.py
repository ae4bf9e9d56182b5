import numpy as np
import pytest

import c_api
import driver
import generators
import reference
from c_api import OPS, TYPES
from catalogue import packed_reduction
from layouts import packed
from problems import Reduce, assert_all_right

FLOATS = [dtype for dtype in TYPES if not reference.is_integer(dtype)]


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_random_views_agree_with_numpy(rng, op, dtype):
    sizes = [(0, 8)] * 8 + [(8, 15)] * 14 + [(15, 19)] * 5 + [(19, 22)] * 2
    assert_all_right(rng, (generators.reduction(rng, op, dtype, bits) for bits in sizes))


@pytest.mark.parametrize("op", ["sum", "max"])
@pytest.mark.parametrize("dtype", [np.dtype(code) for code in ("i1", "u2", "f4", "f8")], ids=str)
def test_views_too_large_for_the_cache_have_plans_of_their_own(rng, op, dtype):
    bits = 25 - dtype.itemsize.bit_length()
    assert_all_right(
        rng, (generators.reduction(rng, op, dtype, (bits, bits + 1)) for _ in range(4))
    )


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_nan_and_infinities_agree_with_numpy(rng, op, dtype):
    sizes = [(2, 14)] * 10 + [(16, 20)] * 2
    assert_all_right(rng, (generators.reduction(rng, op, dtype, bits, True) for bits in sizes))


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("dtype", ["i1", "f2", "f4", "i8"])
def test_packed_matrices_of_each_width(rng, dtype, axis):
    widths = (2, 3, 4, 5, 8, 17, 32, 33, 100, 200, 255, 256, 1000, 4097, 100_003)
    shapes = [((1 << 19) // width, width) for width in widths]
    ops = (generators.pick(rng, ("sum", "sum", "max")) for _ in shapes)
    cases = zip(ops, shapes, strict=True)
    assert_all_right(rng, (packed_reduction(op, dtype, shape, (axis,)) for op, shape in cases))


@pytest.mark.parametrize("op", ["sum", "prod"])
def test_empty_input_gives_the_identity(rng, op):
    shapes = [(0,), (0, 5), (70, 0), (3, 0, 4), (0, 0)]
    problems = (generators.reduction(rng, op, t, None, shape=s) for t in TYPES for s in shapes)
    assert_all_right(rng, problems)


@pytest.mark.parametrize("op", ["min", "max"])
def test_extreme_of_an_empty_axis_is_refused_and_writes_nothing(rng, op):
    packed_reduction(op, "f4", (0, 5), (1,)).run(rng)
    problem = packed_reduction(op, "f4", (0, 5), (0,))
    before = problem.draw(rng)
    problem.write(before)
    with pytest.raises(c_api.Refused) as refusal:
        problem.enqueue(0)
    assert refusal.value.status == c_api.INVALID_ARGUMENT
    assert np.array_equal(problem.read()[-1], before[-1])


@pytest.mark.parametrize("kind", ["device", "managed", "pinned"])
def test_output_may_overlap_the_input(rng, kind):
    sizes = [(2, 16)] * 12
    problems = (
        generators.reduction(rng, generators.pick(rng, OPS), np.dtype("i8"), bits, kinds=kind)
        for bits in sizes
    )
    assert_all_right(rng, problems)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize(
    ("shape", "axis"), [((1, 2_000_003), 1), ((300_001, 5), 0), ((2001, 500), 0), ((500, 2001), 1)]
)
def test_repeats_are_bit_identical(rng, dtype, shape, axis):
    dst = packed((shape[1 - axis],), dtype.itemsize)
    problem = Reduce("sum", dtype, dst, packed(shape, dtype.itemsize), (axis,))
    values = rng.standard_normal(shape, np.float32).astype(dtype)
    if dtype.itemsize >= 8:
        values /= 3  # Fills the mantissa, so that the order of additions shows.
    problem.memories[0].write(values)
    results = set()
    for stream in (0, driver.new_stream()) * 4:
        problem.memories[-1].write(np.full(problem.dst.size, 0xFF, np.uint8))
        problem.enqueue(stream)
        driver.synchronize(stream)
        result = problem.dst.view(problem.memories[-1].read(), dtype)
        assert not np.isnan(result).any()
        results.add(result.tobytes())
    assert len(results) == 1
