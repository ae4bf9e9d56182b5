load("//core/checks:check.bzl", "check_library")

check_library(name = "fault")

cc_test(
    name = "assertion_test",
    size = "small",
    srcs = ["assertion_test.cc"],
    deps = [
        ":fault",
        "@conda//:gtest_main",
    ],
)
