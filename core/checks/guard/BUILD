load("//core/checks:check.bzl", "check_library")

check_library(name = "guard")

cc_test(
    name = "heap_test",
    size = "small",
    srcs = ["heap_test.cc"],
    deps = [
        ":guard",
        "@conda//:gtest_main",
    ],
)
