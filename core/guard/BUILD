load("//tools/toolchain:unity_library.bzl", "unity_library")

package(default_visibility = ["//:product"])

unity_library(
    name = "guard",
    srcs = [
        "blame.cc",
        "blame.h",
        "block_table.cc",
        "canaries.cc",
        "departures.cc",
        "guard.cc",
        "heap.cc",
        "inspector.cc",
        "quarantine.cc",
        "shared_pages.cc",
    ],
    hdrs = [
        "block.h",
        "block_table.h",
        "canaries.h",
        "departures.h",
        "guard.h",
        "guard_driver.h",
        "heap.h",
        "inspector.h",
        "memory_query.h",
        "quarantine.h",
        "shared_pages.h",
    ],
    deps = [
        "//core/base:text",
        "//core/base:threads",
        "//core/fault",
        "//core/report",
        "//core/state",
        "@conda//:absl",
    ],
)

cc_test(
    name = "heap_test",
    size = "small",
    srcs = ["heap_test.cc"],
    deps = [
        ":guard",
        "@conda//:gtest_main",
    ],
)
