load("//core/checks:check.bzl", "check_library")

check_library(name = "fault")

cc_test(
    name = "fault_test",
    size = "small",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":fault",
        "@conda//:gtest_main",
    ],
)
