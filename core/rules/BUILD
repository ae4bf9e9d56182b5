load("//tools/toolchain:unity_library.bzl", "unity_library")

package(default_visibility = ["//:product"])

unity_library(
    name = "rules",
    srcs = [
        "access.cc",
        "access.h",
        "allocate.cc",
        "any_call.cc",
        "capture.cc",
        "copy.cc",
        "fill.cc",
        "free.cc",
        "graph.cc",
        "launch.cc",
        "launch_arguments.cc",
        "launch_limits.cc",
        "pointer.cc",
        "prefetch.cc",
        "usage.cc",
    ],
    hdrs = [
        "launch.h",
        "pointer.h",
        "rules.h",
    ],
    deps = [
        "//core/base:text",
        "//core/base:threads",
        "//core/defects",
        "//core/report:finding",
        "//core/state",
        "@conda//:absl",
        "@cuda//:headers",
    ],
)
