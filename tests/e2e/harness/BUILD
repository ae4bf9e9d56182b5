load("//tools/toolchain:unity_library.bzl", "unity_library")

unity_library(
    name = "harness",
    testonly = True,
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    # It only waits for other processes, and builds much faster so.
    copts = ["-O0"],
    visibility = ["//tests/e2e:__subpackages__"],
    deps = ["@conda//:json"],
)
