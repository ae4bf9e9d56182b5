load("//tools/toolchain:unity_library.bzl", "unity_library")

package(default_visibility = ["//:product"])

unity_library(
    name = "progress",
    srcs = [
        "channel_counters.cc",
        "driver_layout.cc",
        "driver_memory.cc",
        "marks.cc",
        "tracker.cc",
    ],
    hdrs = [
        "channel_counters.h",
        "driver_layout.h",
        "driver_memory.h",
        "marks.h",
        "progress_driver.h",
        "stage.h",
        "tracker.h",
    ],
    deps = [
        "//core/base:host_memory",
        "//core/base:processor",
        "//core/base:threads",
        "//core/state",
        "@conda//:absl",
        "@cuda//:headers",
    ],
)
