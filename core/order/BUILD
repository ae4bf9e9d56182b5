load("//tools/toolchain:unity_library.bzl", "unity_library")

package(default_visibility = ["//:product"])

unity_library(
    name = "order",
    srcs = [
        "access_table.cc",
        "findings.cc",
        "findings.h",
        "happens_before.cc",
        "order_checker.cc",
    ],
    hdrs = [
        "access_table.h",
        "happens_before.h",
        "order_checker.h",
    ],
    deps = [
        "//core/base:text",
        "//core/fault",
        "//core/report:finding",
        "//core/rules",
        "//core/state",
        "@conda//:absl",
    ],
)

cc_test(
    name = "order_test",
    size = "small",
    srcs = ["order_test.cc"],
    deps = [
        ":order",
        "@conda//:gtest_main",
    ],
)
