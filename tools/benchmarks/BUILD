load("//tools/toolchain:cuda.bzl", "cuda_library")

PORTABLE = [
    "-static-libstdc++",
    "-static-libgcc",
]

cc_binary(
    name = "overhead_main",
    srcs = ["overhead.cc"],
    linkopts = PORTABLE + [
        "-ldl",
        "-pthread",
    ],
    deps = [
        "//core/base:processor",
        "//tests/fake_cuda:driver",
        "@cuda//:headers",
    ],
)

sh_binary(
    name = "overhead",
    srcs = ["overhead.sh"],
    data = [
        ":overhead_main",
        "//shim:libcuvet.so",
        "//tests/fake_cuda:libraries",
    ],
)

cuda_library(
    name = "calls_main",
    src = "calls.cu",
    copts = ["-O2"],
)

cc_binary(
    name = "calls",
    linkopts = PORTABLE,
    deps = [
        ":calls_main",
        "@cuda//:cudart_static",
    ],
)

sh_binary(
    name = "gpu",
    srcs = ["gpu.sh"],
    data = [
        "arrays.py",
        "compare.py",
        "training.py",
        ":calls",
        "//:installed",
        "//shim:libcuvet.so",
        "//tools:install.sh",
    ] + glob([
        "bounds/*.cu",
        "bounds/*.py",
        "kernels/*.cu",
        "kernels/*.py",
        "kernels/*.so",  # If kernels/cub.py has built one.
    ]),
)

sh_binary(
    name = "reading",
    srcs = ["reading.sh"],
    data = [
        "reading.py",
        "//tests/commands:released",
        "//tools/cli:cuvet",
        "@conda//:python",
    ],
)

cc_binary(
    name = "tensors",
    srcs = ["tensors.cc"],
    deps = ["//core/state"],
)
