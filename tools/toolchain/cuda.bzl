"""Compiles .cu files with nvcc."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")

def _nvcc_impl(ctx):
    cc = cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in ctx.attr.deps]).compilation_context
    args = ctx.actions.args()
    args.add_all(["-ccbin", find_cpp_toolchain(ctx).compiler_executable])
    args.add_all(["-std=c++20", "-g", "-lineinfo", "-Werror=all-warnings", "-I."])
    args.add("-Xcompiler=-fPIC,-Wall,-Werror")

    # Plain PTX runs on every GPU from Turing on, and the fake CUDA can read it.
    args.add_all(["-gencode=arch=compute_75,code=compute_75", "-no-compress"])
    args.add_all(depset(transitive = [cc.includes, cc.quote_includes]), format_each = "-I%s")
    args.add_all(cc.system_includes, before_each = "-isystem")
    args.add_all(cc.defines, format_each = "-D%s")
    args.add_all(ctx.attr.copts)
    args.add_all(["-c", ctx.file.src, "-o", ctx.outputs.out])
    ctx.actions.run(
        executable = ctx.file._nvcc,
        arguments = [args],
        inputs = depset([ctx.file.src], transitive = [cc.headers]),
        outputs = [ctx.outputs.out],
        mnemonic = "Nvcc",
        use_default_shell_env = True,
    )

_nvcc = rule(
    _nvcc_impl,
    attrs = {
        "copts": attr.string_list(),
        "deps": attr.label_list(providers = [CcInfo]),
        "out": attr.output(),
        "src": attr.label(allow_single_file = [".cu"]),
        "_nvcc": attr.label(default = "@cuda//:nvcc.sh", allow_single_file = True),
    },
    toolchains = use_cpp_toolchain(),
)

def cuda_library(name, src, copts = [], deps = [], testonly = False, **kwargs):
    """A cc_library of one .cu file. The program that links it chooses the runtime."""
    _nvcc(name = name + "_nvcc", src = src, copts = copts, deps = deps, out = name + ".pic.o", testonly = testonly)
    native.cc_library(name = name, srcs = [name + ".pic.o"], deps = deps, testonly = testonly, alwayslink = True, **kwargs)
