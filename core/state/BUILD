# What cuvet knows of a process's use of CUDA. It cannot see findings, so it makes none.

load("//tools/toolchain:unity_library.bzl", "unity_library", "unity_test")

package(default_visibility = ["//:product"])

cc_library(
    name = "heap_block",
    hdrs = ["memory/heap_block.h"],
    deps = ["//core/base:processor"],
)

unity_library(
    name = "state",
    srcs = glob(
        ["**/*.cc"],
        exclude = ["**/*_test.cc"],
    ),
    hdrs = glob(
        ["**/*.h"],
        exclude = [
            "memory/heap_block.h",
        ],
    ),
    deps = [
        ":heap_block",
        "//core/base:host_memory",
        "//core/base:mapped_file",
        "//core/base:mappings",
        "//core/base:processor",
        "//core/base:text",
        "//core/base:threads",
        "//core/elf",
        "//core/operations",
        "//core/ptx:fat_binary",
        "//core/stack:call_site",
        "//core/stack:trace",
        "@conda//:absl",
        "@cuda//:headers",
    ],
)

unity_test(
    name = "state_test",
    size = "small",
    srcs = glob(["**/*_test.cc"]),
    deps = [
        ":state",
        "//tests:silent_driver",
        "@conda//:gtest_main",
    ],
)
