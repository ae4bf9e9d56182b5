load("//core/checks:check.bzl", "check_library")
load("//tools/toolchain:unity_library.bzl", "unity_library")

check_library(
    name = "rules",
    srcs = ["rules_check.h"],
    deps = [":functions"],
)

# The rules themselves get a const state, and cannot reach the sink or the log.
unity_library(
    name = "functions",
    srcs = glob(["*.cc"]),
    hdrs = glob(
        ["*.h"],
        exclude = ["rules_check.h"],
    ),
    deps = [
        "//core/checks/common",
        "//core/checks/common/defects",
    ],
)
