load("//tools/toolchain:unity_library.bzl", "unity_library")

package(default_visibility = ["//:product"])

unity_library(
    name = "repair",
    srcs = [
        "access_grants.cc",
        "copy.cc",
        "fallback_kernels.cc",
        "launch.cc",
        "prefetch.cc",
    ],
    hdrs = [
        "access_grants.h",
        "actions.h",
        "fallback_kernels.h",
        "remedy.h",
        "repairer.h",
    ],
    deps = [
        "//core/base:threads",
        "//core/defects",
        "//core/kernels:request",
        "//core/report",
        "//core/rules",
        "//core/state",
        "@conda//:absl",
    ],
)
