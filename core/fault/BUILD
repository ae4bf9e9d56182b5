load("//tools/toolchain:unity_library.bzl", "unity_library")

package(default_visibility = ["//:product"])

unity_library(
    name = "fault",
    srcs = [
        "assertion.cc",
        "evidence.cc",
        "explain.cc",
        "fault_watch.cc",
        "in_flight.cc",
        "launch_details.cc",
        "suspects.cc",
        "suspects.h",
        "watchdog.cc",
    ],
    hdrs = [
        "assertion.h",
        "evidence.h",
        "explain.h",
        "fault_watch.h",
        "in_flight.h",
        "launch_details.h",
        "postmortem.h",
        "watchdog.h",
    ],
    deps = [
        "//core/base:text",
        "//core/base:threads",
        "//core/progress",
        "//core/report:finding",
        "//core/rules",
        "//core/stack:call_site",
        "//core/state",
        "@conda//:absl",
        "@cuda//:headers",
    ],
)

cc_test(
    name = "fault_test",
    size = "small",
    srcs = ["assertion_test.cc"],
    deps = [
        ":fault",
        "@conda//:gtest_main",
    ],
)
