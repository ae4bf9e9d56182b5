load("//tools/toolchain:unity_library.bzl", "unity_library")

# Not the state, which makes no findings.
package(default_visibility = [
    "//core:__pkg__",
    "//core/checks:__subpackages__",
    "//shim:__subpackages__",
    "//tools:__subpackages__",
])

cc_library(
    name = "finding",
    srcs = ["finding.cc"],
    hdrs = ["finding.h"],
    deps = [
        "//core/options:rule",
        "//core/stack:call_site",
        "//core/stack:trace",
        "//core/state",
        "@conda//:absl",
    ],
)

unity_library(
    name = "report",
    srcs = [
        "failure_notes.cc",
        "json_format.cc",
        "json_writer.cc",
        "log.cc",
        "origin.cc",
        "output.cc",
        "rank.cc",
        "reporter.cc",
        "sink.cc",
        "stack_format.cc",
        "suppressions.cc",
        "text_format.cc",
    ],
    hdrs = [
        "failure_notes.h",
        "json_writer.h",
        "log.h",
        "origin.h",
        "output.h",
        "rank.h",
        "record.h",
        "reporter.h",
        "sink.h",
        "stack_format.h",
        "suppressions.h",
    ],
    deps = [
        ":finding",
        "//core/base:line_reader",
        "//core/base:terminal",
        "//core/base:text",
        "//core/base:threads",
        "//core/base:version",
        "//core/options",
        "//core/stack:call_site",
        "//core/state",
        "@conda//:absl",
        "@conda//:rapidjson",
        "@conda//:utf8",
    ],
)

cc_test(
    name = "report_test",
    size = "small",
    srcs = ["report_test.cc"],
    deps = [
        ":report",
        "@conda//:gtest_main",
    ],
)
