"""Writes the PTX files in this folder again, with each producer's own compiler. Needs no GPU.

Usage: generate.py [triton] [inductor] [cupy] [numba] [xla]

The files are from Triton 3.6, PyTorch 2.11, CuPy 14.3, numba-cuda 0.30 and JAX 0.10, all for sm_90.
"""

import os
import re
import sys
import tempfile
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent


def save(name: str, ptx: str, shared_bytes: int = 0, keeps_lines: bool = False) -> None:
    """Leaves out comments and debug sections, which are most of the text."""
    ptx = re.sub(r"//.*", "", ptx.split("\t.section")[0])
    ptx = re.sub(r'(\.file\s+\d+ ")[^"]*/', r"\1", ptx)
    ptx = re.sub(r"(assertFile_\d+)\[.*", r"\1[1];", ptx)
    if not keeps_lines:
        ptx = re.sub(r"^\s*(\.loc\s|\.file\s|\$L__(tmp|func_)\w+:).*", "", ptx, flags=re.M)
    lines = [" ".join(line.split()) for line in ptx.splitlines() if line.strip()]
    head = f"// Written by generate.py. Dynamic shared memory: {shared_bytes}"
    (FOLDER / f"{name}.ptx").write_text("\n".join([head, *lines]) + "\n")


def save_triton(name: str, source: Any, keeps_lines: bool = False, **options: Any) -> None:
    import triton
    from triton.backends.compiler import GPUTarget

    kernel = triton.compile(source, target=GPUTarget("cuda", 90, 32), options=options)
    save(name, kernel.asm["ptx"], kernel.metadata.shared, keeps_lines)


def from_triton() -> None:
    import triton_kernels
    from triton.compiler import ASTSource

    for kernel, signature in [
        (triton_kernels.double_rows, ["*fp32", "*fp32", "i32"]),
        (triton_kernels.matmul, ["*fp16"] * 3 + ["i32"] * 2),
    ]:
        aligned = {(i,): [["tt.divisibility", 16]] for i in range(len(signature))}
        source = ASTSource(kernel, dict(zip(kernel.arg_names, signature, strict=True)), {}, aligned)
        keeps_lines = kernel is triton_kernels.double_rows
        save_triton(f"triton_{kernel.__name__}", source, keeps_lines)


def pretend_to_have_a_gpu() -> None:
    """Tells Inductor of an H100, and has it take a template without timing it."""
    import torch
    import torch.utils._triton

    gpu = types.SimpleNamespace(
        name="NVIDIA H100",
        gcnArchName="",
        major=9,
        minor=0,
        multi_processor_count=132,
        regs_per_multiprocessor=65536,
        max_threads_per_multi_processor=2048,
        warp_size=32,
        shared_memory_per_block_optin=232448,
    )
    torch.cuda.get_device_properties = lambda *_: gpu
    torch.cuda.get_device_capability = lambda *_: (9, 0)
    torch.cuda.current_device = lambda: 0
    torch.cuda.device_count = lambda: 1
    torch.utils._triton.has_triton = lambda: True
    torch.utils._triton.triton_hash_with_backend = lambda: ""

    from torch._dynamo.device_interface import CudaInterface
    from torch._inductor import config, select_algorithm
    from torch._inductor.runtime import triton_helpers

    CudaInterface.get_device_properties = staticmethod(lambda *_: gpu)
    CudaInterface.Worker.get_device_properties = staticmethod(lambda *_: gpu)
    CudaInterface.get_compute_capability = staticmethod(lambda *_: 90)
    triton_helpers.set_driver_to_gpu = lambda: None
    config.compile_threads = 1
    config.max_autotune_gemm = True
    config.max_autotune_gemm_backends = config.max_autotune_conv_backends = "TRITON"
    select_algorithm.AlgorithmSelectorCache.__call__ = lambda _, __, choices, *args, **kwargs: (
        choices[0].output_node()
    )


def save_inductor(name: str, function: Callable[..., Any], *examples: Any, static: bool) -> None:
    """Saves the last kernel that Inductor makes for the function."""
    import torch
    from torch._inductor.codecache import PyCodeCache
    from torch._inductor.debug import DebugContext
    from torch._inductor.decomposition import select_decomp_table
    from torch._inductor.graph import GraphLowering
    from torch._inductor.virtualized import V
    from torch._subclasses.fake_tensor import FakeTensorMode
    from torch.fx.experimental.proxy_tensor import make_fx
    from torch.fx.experimental.symbolic_shapes import ShapeEnv
    from triton.compiler import ASTSource

    mode = FakeTensorMode(shape_env=ShapeEnv())
    shaped = [mode.from_tensor(example, static_shapes=static) for example in examples]
    sizes = list({str(n): n for x in shaped for n in x.shape if not isinstance(n, int)}.values())
    with mode:
        inputs = sizes + [torch.empty(x.shape, dtype=x.dtype, device="cuda:0") for x in shaped]
        trace = make_fx(lambda *all: (function(*all[len(sizes) :]),), select_decomp_table())
        module = trace(*inputs)
    with V.set_fake_mode(mode), V.set_debug_handler(DebugContext()), torch.no_grad():
        graph = GraphLowering(module, inputs, shape_env=mode.shape_env, is_inference=True)
        with V.set_graph_handler(graph), V.set_extern_kernel_nodes([]):
            graph.run(*inputs)
            code = graph.codegen()[0].value
    entry, text = re.findall(r"async_compile.triton\('(\w+)', '''(.*?)'''", code, re.S)[-1]
    kernel = getattr(PyCodeCache.load(text), entry)
    meta, choice = kernel.triton_meta, kernel.configs[0]
    constants = meta["constants"] | choice.kwargs
    source = ASTSource(kernel.fn, meta["signature"], constants, meta["configs"][0])
    options = {"num_warps": choice.num_warps, "num_stages": choice.num_stages}
    save_triton(f"inductor_{name}", source, debug=True, sanitize_overflow=False, **options)


def from_inductor() -> None:
    import torch

    pretend_to_have_a_gpu()

    def halves(*shape: int) -> Any:
        return torch.empty(shape, dtype=torch.float16)

    def convolve(x: Any, weights: Any) -> Any:
        one = [1, 1]
        return torch.ops.aten.convolution(x, weights, None, one, one, one, False, [0, 0], 1)

    rows, indexes = torch.empty(300, 64), torch.empty(300, 64, dtype=torch.int64)
    scatter = torch.ops.aten.scatter_add
    table = torch.empty(100, 64)
    save_inductor(
        "scatter", lambda x, i, y: scatter(x, 0, i, y), table, indexes, rows, static=False
    )
    save_inductor(
        "cat", lambda *both: torch.cat(both, 1), table, torch.empty(100, 48), static=False
    )
    save_inductor("matmul", torch.mm, halves(1000, 520), halves(520, 770), static=False)
    save_inductor("convolution", convolve, halves(2, 16, 8, 8), halves(16, 16, 3, 3), static=True)


def from_cupy() -> None:
    import importlib.util

    from cuda.bindings import nvrtc

    source = b"""
    #include <cupy/carray.cuh>
    extern "C" __global__ void take(const CArray<float, 2, false, true> x,
                                    const CArray<long long, 1, true, true> at,
                                    CArray<float, 1, true, true> y, CIndexer<1, true> indexer) {
      #pragma unroll 1
      CUPY_FOR(i, indexer.size()) { y[i] = x[at[i]]; }
    }"""
    packages = Path(str(importlib.util.find_spec("cupy").origin)).parent.parent
    headers = "cupy/_core/include"
    folders = [headers, f"{headers}/cupy/_cccl/libcudacxx", "nvidia/cu13/include"]
    options = [b"-arch=compute_90", b"-default-device"]
    options += [f"-I{packages / folder}".encode() for folder in folders]
    _, program = nvrtc.nvrtcCreateProgram(source, b"take.cu", 0, [], [])
    nvrtc.nvrtcCompileProgram(program, len(options), options)
    ptx = bytearray(nvrtc.nvrtcGetPTXSize(program)[1])
    nvrtc.nvrtcGetPTX(program, ptx)
    save("cupy_take", ptx.rstrip(b"\0").decode())


def from_numba() -> None:
    from numba import cuda, int32, int64, void

    def bump(values: Any, step: Any) -> None:
        values[cuda.grid(1)] += step

    def count(keys: Any, bins: Any) -> None:
        staged = cuda.shared.array(64, int32)
        staged[cuda.threadIdx.x] = keys[cuda.blockIdx.x, cuda.threadIdx.x]
        cuda.syncthreads()
        cuda.atomic.add(bins, staged[63 - cuda.threadIdx.x], 1)

    for kernel, signature in [(bump, (int64[::1], int64)), (count, (int32[:, :], int32[:]))]:
        ptx, _ = cuda.compile_ptx(kernel, void(*signature), cc=(9, 0))
        mangled = re.findall(r"\.entry (\w+)", ptx)[0]
        save(f"numba_{kernel.__name__}", ptx.replace(mangled, kernel.__name__))


def from_xla() -> None:
    dumps = Path(tempfile.mkdtemp())
    os.environ["XLA_FLAGS"] = f"--xla_dump_to={dumps} --xla_gpu_autotune_level=0"
    os.environ["JAX_PLATFORMS"] = "cpu"
    os.environ["JAX_SKIP_CUDA_CONSTRAINTS_CHECK"] = "1"
    import jax
    from jax.experimental import topologies

    gpu = """gpu_device_info {
      threads_per_block_limit: 1024 threads_per_warp: 32 threads_per_core_limit: 2048
      shared_memory_per_block: 49152 shared_memory_per_block_optin: 232448 core_count: 132
      fpus_per_core: 128 block_dim_limit_x: 2147483647 block_dim_limit_y: 65535
      block_dim_limit_z: 65535 memory_bandwidth: 3352320000000 clock_rate_ghz: 1.98
      registers_per_core_limit: 65536 registers_per_block_limit: 65536
      cuda_compute_capability { major: 9 }
    } platform_name: "CUDA" """
    jax.devices()  # Loads the plug-in.
    device = topologies.get_topology_desc("", "cuda", target_config=gpu, topology="1x1x1").devices[
        0
    ]

    def array(dtype: str, *shape: int) -> Any:
        return jax.ShapeDtypeStruct(
            shape, dtype, sharding=jax.sharding.SingleDeviceSharding(device)
        )

    table, rows = array("float32", 1024, 64), array("float32", 300, 64)
    for name, function, arguments in [
        ("scatter", lambda x, i, y: x.at[i].add(y), (table, array("int32", 300), rows)),
        ("transpose", lambda x: 2 * x.T, (table,)),
    ]:
        jax.jit(function).lower(*arguments).compile()
        files = list(dumps.glob("*.ptx"))
        save(f"xla_{name}", max((file.read_text() for file in files), key=len))
        for file in files:
            file.unlink()


PRODUCERS = {
    "triton": from_triton,
    "inductor": from_inductor,
    "cupy": from_cupy,
    "numba": from_numba,
    "xla": from_xla,
}

if __name__ == "__main__":
    for producer in sys.argv[1:] or PRODUCERS:
        PRODUCERS[producer]()
