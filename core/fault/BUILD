load("//tools/toolchain:core_library.bzl", "core_library")

package(default_visibility = ["//:product"])

core_library(
    name = "fault",
    srcs = ["explain.cc"],
    hdrs = ["explain.h"],
    deps = [
        "//core/base:text",
        "//core/report:finding",
        "//core/rules",
        "//core/state",
        "@conda//:absl",
        "@cuda//:headers",
    ],
)
