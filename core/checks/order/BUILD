load("//core/checks:check.bzl", "check_library")

check_library(name = "order")

cc_test(
    name = "order_test",
    size = "small",
    srcs = ["order_test.cc"],
    deps = [
        ":order",
        "@conda//:gtest_main",
    ],
)
