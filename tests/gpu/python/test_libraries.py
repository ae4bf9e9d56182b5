"""The Python API with real PyTorch, CuPy and JAX arrays."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import cupy
import jax
import numpy as np
import pytest
import torch

import cuvet
import driver
import reference
from c_api import OPS, TYPES
from libraries import ARRAY_TYPES, MUTABLE, NAMES, get, put
from reference import assert_same


def floats(rng, *shape):
    return rng.integers(-3, 4, shape).astype(np.float32)


@pytest.mark.parametrize("dtype", TYPES, ids=str)
@pytest.mark.parametrize("library", NAMES)
def test_reductions_return_numpys_result_in_the_same_library(rng, library, dtype):
    for op in OPS:
        values = reference.draw(rng, op, dtype, 6 * 70 * 5, 2100).reshape(6, 70, 5)
        x = put(library, values)
        for axis, keepdims in ((None, False), (-2, False), ((2, 0), True)):
            result = getattr(cuvet, op)(x, axis, keepdims=keepdims)
            assert isinstance(result, ARRAY_TYPES[library])
            assert_same(get(result), reference.reduce(op, values, axis, keepdims=keepdims))


@pytest.mark.parametrize("library", NAMES)
def test_scalars_and_empty_arrays(library):
    scalar, empty = put(library, np.array(7, np.int32)), put(library, np.empty((0, 3), np.float32))
    first, second = cuvet.sum(scalar), cuvet.sum(put(library, np.array(8, np.int32)))
    assert_same(get(first), np.array(7, np.int64))
    assert_same(get(second), np.array(8, np.int64))
    assert_same(get(cuvet.prod(empty, 0)), np.ones(3, np.float32))
    assert_same(get(cuvet.max(empty, 1)), np.empty(0, np.float32))
    with pytest.raises(ValueError):
        cuvet.max(empty, 0)


@pytest.mark.parametrize("dtype", ["i1", "f2", "f4", "c16"])
def test_cupy_views_with_negative_strides(rng, dtype):
    values = floats(rng, 50, 64).astype(dtype)
    x, dst = put("cupy", values), put("cupy", values)
    assert_same(get(cuvet.sum(x[::-1, ::-3], 1)), reference.reduce("sum", values[::-1, ::-3], 1))
    cuvet.copyto(dst[:, ::-1], x[::-1])
    assert_same(get(dst), values[::-1, ::-1])


def test_cupy_managed_memory(rng):
    values = floats(rng, 40, 30)
    x = cupy.ndarray(values.shape, values.dtype, cupy.cuda.malloc_managed(values.nbytes))
    cuvet.copyto(x, values)
    assert_same(get(cuvet.sum(x, 0)), values.sum(0))


@pytest.mark.parametrize("src_library", [*NAMES, "numpy"])
@pytest.mark.parametrize("dst_library", [*MUTABLE, "numpy"])
def test_copyto_broadcasts_between_libraries(rng, dst_library, src_library):
    for dtype in TYPES:
        values = floats(rng, 1, 33, 1).astype(dtype)
        zeros = np.zeros((33, 20), dtype)
        src = values if src_library == "numpy" else put(src_library, values)
        dst = zeros if dst_library == "numpy" else put(dst_library, zeros)
        cuvet.copyto(dst, src)
        assert_same(get(dst), np.broadcast_to(values[0], zeros.shape))


@pytest.mark.parametrize("pinned", [False, True])
def test_a_copy_to_the_host_is_complete_on_return(rng, pinned):
    values, stream, spinner = floats(rng, 300, 200), torch.cuda.Stream(), driver.Spinner()
    x, host = put("torch", values), torch.zeros(200, 300, pin_memory=pinned)
    cuvet.load_kernels(0)
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        spinner.launch(stream.cuda_stream)
        cuvet.copyto(host, x.T)
    assert_same(host.numpy(), values.T)


def test_jax_input_that_is_still_being_computed():
    x = jax.numpy.ones((2048, 2048), "float32")
    for _ in range(20):
        x = x @ x / 2048
    assert float(cuvet.sum(x) + 1) == 2048**2 + 1


def test_refusals(rng):
    values = floats(rng, 4, 3)
    tensor, immutable = put("torch", values), put("jax", values)
    with pytest.raises(TypeError, match="immutable"):
        cuvet.copyto(immutable, tensor)
    with pytest.raises(TypeError, match="tracer"):
        jax.jit(cuvet.sum)(immutable)
    with pytest.raises(TypeError, match="float64.*float32"):
        cuvet.copyto(tensor.double(), tensor)
    with pytest.raises(ValueError, match="requires grad"):
        cuvet.sum(tensor.clone().requires_grad_())
    with pytest.raises(ValueError):
        cuvet.copyto(tensor[:1].expand(4, 3), immutable)
    assert_same(get(tensor), values)


def test_torch_lazy_views_and_autograd(rng):
    values = (floats(rng, 9, 8) + 1j * floats(rng, 9, 8)).astype(np.complex64)
    x = put("torch", values)
    assert_same(get(cuvet.sum(x.conj(), 0)), values.conj().sum(0))
    assert_same(get(cuvet.max(x.conj().imag, 1)), (-values.imag).max(1))
    weight = torch.ones(3, device="cuda", requires_grad=True)
    loss = (weight * weight).sum()
    with torch.no_grad():
        cuvet.copyto(weight, np.float32(2))
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


@contextlib.contextmanager
def on_new_stream(library):
    if library == "torch":
        with torch.cuda.stream(stream := torch.cuda.Stream()):
            yield stream.cuda_stream
    else:
        with cupy.cuda.Stream(non_blocking=True) as stream:
            yield stream.ptr


@pytest.mark.parametrize("x_library", MUTABLE)
@pytest.mark.parametrize("out_library", MUTABLE)
@pytest.mark.parametrize("slow", ["x", "out"])
def test_current_streams_are_ordered_both_ways(rng, x_library, out_library, slow):
    values, spinner = floats(rng, 500, 300), driver.Spinner()
    fresh, blank, x = (put(x_library, v) for v in (values, values * 0, values * 0))
    out, seen = (put(out_library, np.zeros(500, np.float32)) for _ in range(2))
    cuvet.load_kernels(0)
    driver.synchronize()
    with contextlib.ExitStack() as stack:
        streams = {name: stack.enter_context(on_new_stream(name)) for name in MUTABLE}
        spinner.launch(streams[x_library if slow == "x" else out_library])
        cuvet.copyto(x, fresh)
        cuvet.sum(x, 1, out)
        cuvet.copyto(x, blank)
        cuvet.copyto(seen, out)
        driver.synchronize(streams[out_library])
        assert_same(get(seen), values.sum(1))
        driver.synchronize()


@pytest.mark.parametrize("shape", [(300, 200), (2, 1_000_003)])
def test_torch_graph(rng, shape):
    x, graph = torch.zeros(shape, device="cuda"), torch.cuda.CUDAGraph()
    host = torch.zeros(shape[0], pin_memory=True)
    other = put("cupy", np.zeros(shape[0], np.float32))
    with torch.cuda.graph(graph):
        result = cuvet.sum(x, 1)
        cuvet.copyto(host, result)
        cuvet.copyto(other, result)
    for _ in range(2):
        values = floats(rng, *shape)
        x.copy_(torch.from_numpy(values))
        graph.replay()
        torch.cuda.synchronize()
        for copy in (result, host, other):
            assert_same(get(copy), values.sum(1))


@pytest.mark.parametrize("non_blocking", [False, True])
def test_cupy_capture(rng, non_blocking):
    x = put("cupy", np.zeros((3, 500_001), np.float32))
    other, stream = torch.zeros(3, device="cuda"), cupy.cuda.Stream(non_blocking=non_blocking)
    with stream:
        stream.begin_capture()
        try:
            result = cuvet.sum(x, 1)
            cuvet.copyto(other, result)
        finally:
            graph = stream.end_capture()
    for _ in range(2):
        values = floats(rng, *x.shape)
        cuvet.copyto(x, values)
        graph.launch(stream)
        stream.synchronize()
        assert_same(get(result), values.sum(1))
        assert_same(get(other), values.sum(1))


def test_memory_that_the_graph_allocates(rng):
    values = floats(rng, 3, 500_001)
    x, out = put("cupy", values), put("cupy", np.zeros(3, np.float32))
    stream = cupy.cuda.Stream(non_blocking=True)
    with stream, cupy.cuda.using_allocator(cupy.cuda.malloc_async):
        stream.begin_capture()
        try:
            turned = cupy.empty(x.shape[::-1], x.dtype)
            cuvet.copyto(turned, x.T)
            cuvet.copyto(out, cuvet.sum(turned, 0))
            del turned
        finally:
            graph = stream.end_capture()
    graph.launch(stream)
    stream.synchronize()
    assert_same(get(out), values.sum(1))


def test_the_callers_context_is_left_alone(rng):
    values = floats(rng, 30, 20)
    x, out = put("torch", values), torch.zeros(30, device="cuda")
    with driver.in_second_context():
        context = driver.current_context()
        cuvet.sum(x, 1, out)
        assert driver.current_context() == context
    assert_same(get(out), values.sum(1))


@pytest.mark.parametrize("library", NAMES)
def test_a_new_thread_needs_no_context(rng, library):
    values = floats(rng, 30, 20)
    with ThreadPoolExecutor(1) as pool:
        assert_same(get(pool.submit(cuvet.sum, put(library, values), 1).result()), values.sum(1))
