# What several checks need in order to describe a mistake. It cannot reach the sink or the log.

load("//tools/toolchain:unity_library.bzl", "unity_library")

unity_library(
    name = "common",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//core/checks:__subpackages__"],
    deps = [
        "//core/report:finding",
        "//core/state",
    ],
)
