"""Compiles .cu files with nvcc."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")

def _run_nvcc(ctx, flags, out):
    cc = cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in ctx.attr.deps]).compilation_context
    args = ctx.actions.args()
    args.add_all(["-ccbin", find_cpp_toolchain(ctx).compiler_executable])
    args.add_all(["-std=c++20", "-Werror=all-warnings", "-I."])
    args.add_all(depset(transitive = [cc.includes, cc.quote_includes]), format_each = "-I%s")
    args.add_all(cc.system_includes, before_each = "-isystem")
    args.add_all(cc.defines, format_each = "-D%s")
    args.add_all(flags + [ctx.file.src, "-o", out])
    ctx.actions.run(
        executable = ctx.file._nvcc,
        arguments = [args],
        inputs = depset([ctx.file.src], transitive = [cc.headers]),
        outputs = [out],
        mnemonic = "Nvcc",
        use_default_shell_env = True,
    )

def _nvcc_impl(ctx):
    _run_nvcc(ctx, ctx.attr.copts, ctx.outputs.out)

nvcc = rule(
    _nvcc_impl,
    doc = "One run of nvcc.",
    attrs = {
        "copts": attr.string_list(),
        "deps": attr.label_list(providers = [CcInfo]),
        "out": attr.output(),
        "src": attr.label(allow_single_file = [".cu"]),
        "_nvcc": attr.label(default = "@cuda//:nvcc.sh", allow_single_file = True),
    },
    toolchains = use_cpp_toolchain(),
)

# Plain PTX runs on every GPU from Turing on, and the fake CUDA can read it.
_OBJECT_FLAGS = [
    "-gencode=arch=compute_75,code=compute_75",
    "-no-compress",
    "-c",
    "-g",
    "-lineinfo",
    "-Xcompiler=-fPIC,-Wall,-Werror",
]

def cuda_library(name, src, copts = [], deps = [], testonly = False, **kwargs):
    """A cc_library of one .cu file. The program that links it chooses the runtime."""
    nvcc(name = name + "_nvcc", src = src, copts = _OBJECT_FLAGS + copts, deps = deps, out = name + ".pic.o", testonly = testonly)
    native.cc_library(name = name, srcs = [name + ".pic.o"], deps = deps, testonly = testonly, alwayslink = True, **kwargs)

# By the value of --define=gpus. A GPU runs the machine code of its own major version. Any later GPU
# compiles the PTX.
_CODE_FROM_AMPERE_ON = {
    "all": "sm_80,sm_90,sm_100,sm_120,compute_80",
    "oldest_and_newest": "sm_120,compute_80",
}

_FATBIN_FLAGS = [
    "-fatbin",
    "-gencode=arch=compute_70,code=sm_70",
    "-Wno-deprecated-gpu-targets",
    # Drivers before 550 cannot unpack the other modes.
    "--compress-mode=speed",
    "-Xfatbin=-compress-all",
]

def _cuda_fatbin_impl(ctx):
    out = ctx.actions.declare_file(ctx.label.name + ".fatbin")
    code = _CODE_FROM_AMPERE_ON[ctx.var.get("gpus", "all")]
    _run_nvcc(ctx, _FATBIN_FLAGS + ["-gencode=arch=compute_80,code=[%s]" % code], out)

    return [DefaultInfo(files = depset([out]))]

cuda_fatbin = rule(
    _cuda_fatbin_impl,
    doc = "A fat binary from CUDA 12's nvcc, which drivers from 525 on can load.",
    attrs = {
        "deps": attr.label_list(providers = [CcInfo]),
        "src": attr.label(allow_single_file = [".cu"]),
        "_nvcc": attr.label(default = "@cuda//:nvcc12.sh", allow_single_file = True),
    },
    toolchains = use_cpp_toolchain(),
)
