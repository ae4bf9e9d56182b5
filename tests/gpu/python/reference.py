"""Data whose reduction is exact in any order, and NumPy's result for it."""

import numpy as np


def is_integer(dtype):
    return dtype.kind in "biu"


def result_type(op, dtype):
    if op in ("sum", "prod") and is_integer(dtype):
        return np.dtype(np.uint64 if dtype.kind == "u" else np.int64)
    return dtype


def _widened(values):
    if is_integer(values.dtype):
        return values
    return values.astype(np.complex128 if values.dtype.kind == "c" else np.float64)


def _scatter(rng, values, rate, draw):
    count = rng.binomial(values.size, min(rate, 0.5))
    if count:
        values[rng.integers(0, values.size, count)] = draw(count)


def _integers(rng, op, dtype, count, length):
    if dtype.kind == "b":
        if op == "sum":
            return rng.integers(0, 2, count, dtype)
        values = np.full(count, op != "max")
        _scatter(rng, values, 0.7 / length, lambda _: op == "max")
        return values
    limits = np.iinfo(dtype)
    values = rng.integers(limits.min, limits.max, count, dtype, endpoint=True)
    if op == "prod":
        return values | dtype.type(1)  # Even factors would soon wrap to zero.
    if op != "sum":
        # Without rare outliers, every long row would have the same extremes.
        outliers = values
        values = values // dtype.type(4) + dtype.type(limits.min // 2 + limits.max // 2)
        _scatter(rng, values, 3 / length, lambda n: outliers[:n])
    return values


def _floats(rng, op, dtype, count, length, repeats):
    is_complex = dtype.kind == "c"
    if op == "prod":
        units = np.array([1, -1, 1j, -1j] if is_complex else [1, -1], dtype)
        values = units[rng.integers(0, len(units), count, np.uint8)]
        if not repeats:
            _scatter(rng, values, 3 / length, lambda n: rng.choice([2, 0.5], n))
        return values
    values = rng.integers(-3, 4, count, np.int8).astype(np.float32).astype(dtype)
    if is_complex:
        values.imag = rng.integers(-3, 4, count, np.int8)
    if op != "sum":
        _scatter(rng, values, 5 / length, lambda n: rng.normal(0, 100, n))
    return values


def draw(rng, op, dtype, count, length, specials=False, repeats=False):
    """`count` values, to be reduced about `length` at a time. `specials` adds NaN and infinities;
    `repeats` says that a value may be used many times over, by a zero stride."""
    length = max(length, 1)
    if is_integer(dtype):
        return _integers(rng, op, dtype, count, length)
    values = _floats(rng, op, dtype, count, length, repeats)
    if specials:
        # A complex product with an infinity depends on the order.
        only_nan = op == "prod" and dtype.kind == "c"
        choices = [np.nan] if only_nan else [np.nan, np.inf, -np.inf]
        _scatter(rng, values, 0.8 / length, lambda n: rng.choice(choices, n))
    return values


def reduce(op, values, axis, dtype=None, keepdims=False):
    with np.errstate(all="ignore"):
        result = getattr(np, op)(_widened(values), axis=axis, keepdims=keepdims)
        return np.asarray(result).astype(dtype or result_type(op, values.dtype))


def identity(op, dtype):
    if op in ("sum", "prod"):
        return int(op == "prod")
    if dtype.kind == "b":
        return op == "min"
    if is_integer(dtype):
        return np.iinfo(dtype).max if op == "min" else np.iinfo(dtype).min
    infinity = np.inf if op == "min" else -np.inf
    return complex(infinity, infinity) if dtype.kind == "c" else infinity


def assert_same(actual, expected):
    """Any NaN equals any other, and the zeros are equal."""
    assert actual.dtype == expected.dtype, f"{actual.dtype} should be {expected.dtype}"
    assert actual.shape == expected.shape, f"{actual.shape} should be {expected.shape}"
    if actual.dtype.kind == "b":
        actual, expected = actual.view(np.uint8), expected.view(np.uint8)
    with np.errstate(invalid="ignore"):
        actual, expected = _widened(actual).ravel(), _widened(expected).ravel()
        wrong = np.flatnonzero((actual != expected) & ~(np.isnan(actual) & np.isnan(expected)))
    assert not wrong.size, (
        f"{wrong.size} of {actual.size} differ; at {wrong[:3]}, "
        f"{actual[wrong[:3]]} should be {expected[wrong[:3]]}"
    )
