load("//tools/toolchain:cuda.bzl", "nvcc")
load("//tools/toolchain:unity_library.bzl", "unity_library")

package(default_visibility = ["//:product"])

cc_library(
    name = "dump_format",
    hdrs = ["dump_format.h"],
    visibility = ["//tests/fake_cuda:__pkg__"],
)

unity_library(
    name = "fault",
    srcs = [
        "core_dump.cc",
        "driver_remarks.cc",
        "evidence.cc",
        "explain.cc",
        "fault_watch.cc",
        "launch_details.cc",
        "line_table.cc",
        "suspects.cc",
        "suspects.h",
        "watchdog.cc",
    ],
    hdrs = [
        "core_dump.h",
        "driver_remarks.h",
        "evidence.h",
        "explain.h",
        "fault_watch.h",
        "launch_details.h",
        "line_table.h",
        "postmortem.h",
        "watchdog.h",
    ],
    deps = [
        ":dump_format",
        "//core/base:text",
        "//core/base:threads",
        "//core/elf",
        "//core/report:finding",
        "//core/rules",
        "//core/stack:call_site",
        "//core/state",
        "@conda//:absl",
        "@cuda//:headers",
    ],
)

nvcc(
    name = "inlined_load",
    testonly = True,
    src = "inlined_load.cu",
    out = "inlined_load.cubin",
    copts = [
        "-cubin",
        "-arch=sm_90",
        "-lineinfo",
    ],
)

cc_test(
    name = "fault_test",
    size = "small",
    srcs = [
        "core_dump_test.cc",
        "driver_remarks_test.cc",
    ],
    data = ["inlined_load.cubin"],
    deps = [
        ":fault",
        "//tests/fake_cuda:dump_writer",
        "@conda//:gtest_main",
    ],
)
