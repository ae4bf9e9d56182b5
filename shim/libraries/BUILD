# The calls of cuBLAS, cuFFT and NCCL.
load("//tools/toolchain:unity_library.bzl", "unity_library")

package(default_visibility = ["//shim:__subpackages__"])

exports_files(["library_points.inc"])

unity_library(
    name = "libraries",
    srcs = glob(
        ["*.cc"],
        exclude = ["matrix_layout*.cc"],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = [
            "library_api.h",
            "matrix_layout.h",
        ],
    ),
    copts = ["-fvisibility=hidden"],
    deps = [
        ":matrix_layout",
        "//shim/intercept",
    ],
    alwayslink = True,
)

cc_library(
    name = "matrix_layout",
    srcs = ["matrix_layout.cc"],
    hdrs = [
        "library_api.h",
        "matrix_layout.h",
    ],
    deps = [
        "//shim/loader:cuda_api",
        "@cuda//:library_headers",
    ],
)

cc_test(
    name = "matrix_layout_test",
    size = "small",
    srcs = ["matrix_layout_test.cc"],
    deps = [
        ":matrix_layout",
        "@conda//:gtest_main",
    ],
)
