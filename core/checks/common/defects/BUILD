load("//tools/toolchain:unity_library.bzl", "unity_library")

package(default_visibility = ["//core/checks:__subpackages__"])

unity_library(
    name = "defects",
    srcs = [
        "cupy_row_reduction.cc",
        "known_defects.cc",
    ],
    hdrs = ["known_defects.h"],
    deps = [
        "//core/base:text",
        "//core/kernels:request",
        "//core/report:finding",
        "//core/state",
        "@conda//:absl",
    ],
)

cc_test(
    name = "defects_test",
    size = "small",
    srcs = ["defects_test.cc"],
    data = ["cupy_13_6_kernels.txt"],
    deps = [
        ":defects",
        "@conda//:gtest_main",
    ],
)
