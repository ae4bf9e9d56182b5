# The calls of cuBLAS, cuFFT and NCCL.
load("//tools/toolchain:unity_library.bzl", "unity_library")

package(default_visibility = ["//shim:__subpackages__"])

exports_files(["library_points.inc"])

unity_library(
    name = "libraries",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    copts = ["-fvisibility=hidden"],
    deps = [
        "//shim/intercept",
        "@cuda//:library_headers",
    ],
    alwayslink = True,
)
