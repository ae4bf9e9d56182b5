"""Inputs past 2**31 and 2**32 elements. They are random bytes, so a wrapped index reads others,
and PyTorch gives the reference piece by piece. No test holds more than 10 GB."""

import itertools
import math

import pytest
import torch

import c_api
import cuvet

PIECE = 1 << 26
past_32_bits = pytest.mark.parametrize("least", [2**31, 2**32], ids=["2^31", "2^32"])


@pytest.fixture(autouse=True)
def seed_and_free(rng):
    torch.manual_seed(int(rng.integers(2**31)))
    yield
    torch.cuda.empty_cache()


def random_bytes(*shape):
    count = math.prod(shape)
    words = torch.empty(count // 8 + 1, dtype=torch.int64, device="cuda").random_(-(2**63), None)
    return words.view(torch.uint8)[:count].view(shape)


def just_past(least, shape):
    """Sets the length given as -1."""
    free = (least + (1 << 20)) // -math.prod(shape) + 1
    return tuple(free if length < 0 else length for length in shape)


def pieces(shape):
    """The longest axis, and ranges of it."""
    axis = shape.index(max(shape))
    step = max(1, PIECE * shape[axis] // math.prod(shape))
    return axis, [(start, min(step, shape[axis] - start)) for start in range(0, shape[axis], step)]


def assert_equal(actual, expected):
    axis, ranges = pieces(actual.shape)
    wrong = torch.stack(
        [(actual.narrow(axis, *r) != expected.narrow(axis, *r)).any() for r in ranges]
    )
    assert not wrong.any().item(), f"first in {ranges[wrong.tolist().index(True)]} of axis {axis}"


def assert_reduced(op, result, x, axis):
    reduce = torch.sum if op == "sum" else torch.amax
    cut, ranges = pieces(x.shape)
    partials = (reduce(x.narrow(cut, *piece), axis, keepdim=True) for piece in ranges)
    if cut == axis:
        expected = reduce(torch.cat(list(partials), axis), axis, keepdim=True).to(result.dtype)
    else:
        expected = torch.empty_like(result)
        for piece, partial in zip(ranges, partials, strict=True):
            expected.narrow(cut, *piece).copy_(partial)
    assert_equal(result, expected)


def as_array(tensor, dtype):
    strides = [stride * tensor.element_size() for stride in tensor.stride()]
    return c_api.array(tensor.data_ptr(), dtype, tensor.shape, strides)


@past_32_bits
@pytest.mark.parametrize(
    "shape", [(-1,), (-1, 1001), (-1, 1024), (-1, 37, 129), (-1, 2), (2, -1)], ids=str
)
def test_sum_and_max_over_each_axis(least, shape):
    x = random_bytes(*just_past(least, shape)).view(torch.int8)
    for axis, length in enumerate(x.shape):
        # A sum that wraps into bytes keeps the output of a short axis small.
        kept = [1 if other == axis else n for other, n in enumerate(x.shape)]
        out = torch.full(kept, 77, dtype=torch.int8 if length == 2 else torch.int64, device="cuda")
        assert_reduced("sum", cuvet.sum(x, axis, out, keepdims=True), x, axis)
        del out
    x &= 63
    x.view(-1)[-1] = 100
    for axis in range(x.ndim):
        assert_reduced("max", cuvet.max(x, axis, keepdims=True), x, axis)


@past_32_bits
def test_sum_of_sliced_and_reversed_views(least):
    x = random_bytes(*just_past(least, (-1, 1001))).view(torch.int8)
    for view, axis in itertools.product((x[:, 1:-1], x[::3], x[:, ::2]), (0, 1)):
        assert_reduced("sum", cuvet.sum(view, axis, keepdims=True), view, axis)
    out = torch.zeros(len(x), dtype=torch.int64, device="cuda")
    backwards = c_api.array(x.data_ptr() + x.numel() - 1, "i1", x.shape, (-1001, -1))
    c_api.reduce("sum", as_array(out, "i8"), backwards, (1,))
    assert_reduced("sum", out.flip(0)[:, None], x, 1)


@pytest.mark.parametrize(
    ("offset_type", "offsets"),
    [
        ("i4", [0, 5, 2**31 - 1000, 2**31 - 1]),
        ("u4", [7, 2**31 - 3, 2**31 + 9, 2**32 - 70, 2**32 - 1]),
        ("i8", [1, 2**32 + 5, 2**32 + 5, 2**32 + 300, 2**40]),
        ("u8", [2**31 - 1, 2**32 - 1, 2**32 + 1, 2**32 + 70_000, 2**63 - 1]),
    ],
)
def test_segments(offset_type, offsets):
    x = random_bytes(2**32 + 100_003).view(torch.int8)
    bounds = torch.tensor(offsets, device="cuda").to(
        torch.int32 if offset_type.endswith("4") else torch.int64
    )
    out = torch.full((len(offsets) - 1,), 77, dtype=torch.int64, device="cuda")
    arrays = as_array(out, "i8"), as_array(x, "i1"), as_array(bounds, offset_type)
    c_api.reduce_segments("sum", *arrays)
    segments = (x[begin : min(end, len(x))] for begin, end in itertools.pairwise(offsets))
    assert out.tolist() == [int(sum(p.sum() for p in s.split(PIECE))) for s in segments]


@past_32_bits
@pytest.mark.parametrize("kind", ["flat", "rows", "stepped", "transposed", "broadcast"])
def test_copies(least, kind):
    x = random_bytes(*just_past(least, (-1, 65_539)))
    src = {
        "flat": x.view(-1)[1:],
        "rows": x[:, 3:],
        "stepped": x[:, ::2],
        "transposed": x.T,
        "broadcast": x[:, :1].expand(x.shape),
    }[kind]
    dst = random_bytes(*src.shape)
    cuvet.copyto(dst, src)
    assert_equal(dst, src)


@past_32_bits
def test_reversing_copy(least):
    count = least + 12_345
    dst, src = random_bytes(count), random_bytes(count)
    c_api.copy(dst.data_ptr(), (1,), src.data_ptr() + count - 1, (-1,), (count,), 1)
    for start, length in pieces(dst.shape)[1]:
        mirrored = src.narrow(0, count - start - length, length).flip(0)
        assert torch.equal(dst.narrow(0, start, length), mirrored)


@pytest.mark.parametrize("kind", ["up", "down", "transposed"])
def test_overlap_of_over_a_gigabyte(kind):
    x = random_bytes(36_001, 36_001)
    line = x.view(-1)
    dst, src = {
        "up": (line[3:], line[:-3]),
        "down": (line[:-4099], line[4099:]),
        "transposed": (x, x.T),
    }[kind]
    expected = src.clone()
    cuvet.copyto(dst, src)
    assert_equal(dst, expected)
