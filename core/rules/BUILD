load("//tools/toolchain:core_library.bzl", "core_library")

package(default_visibility = ["//:product"])

core_library(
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
        "launch.cc",
        "launch_arguments.cc",
        "launch_limits.cc",
        "pointer.cc",
        "prefetch.cc",
        "span.cc",
        "usage.cc",
    ],
    hdrs = [
        "launch.h",
        "pointer.h",
        "rules.h",
        "span.h",
    ],
    deps = [
        "//core/base:text",
        "//core/defects",
        "//core/report:finding",
        "//core/state",
        "@conda//:absl",
        "@cuda//:headers",
    ],
)

cc_test(
    name = "span_test",
    size = "small",
    srcs = ["span_test.cc"],
    deps = [
        ":rules",
        "@conda//:gtest_main",
    ],
)
